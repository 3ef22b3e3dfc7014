"""A person's answer to a stop: checked, journalled, and kept in the branch's history."""

import os
from typing import Literal

import attrs

from gauntlet import events
from gauntlet._drive.session import Session
from gauntlet._errors import GauntletError
from gauntlet._record.recorder import Recorder
from gauntlet._record.transitions import rework_for
from gauntlet._text import digest, printable
from gauntlet._workspace.git import Git, Identity, Revision

Kind = Literal["approve", "reject", "respond", "accept_artifacts"]


def draft_decision(recorder: Recorder, kind: Kind, text: str) -> events.Decided:
    """The answer to the current stop, made while the run is still as the person saw it."""
    state = recorder.run.state
    stop = state.stop
    if stop is None or stop.step is None:
        raise GauntletError("no step is waiting for a decision")
    if kind != "approve" and not text.strip():
        raise GauntletError("the text is empty; say what should happen")
    git = Git(recorder.run.root)
    user = os.environ.get("GAUNTLET_USER_EMAIL") or git.query("config", "user.email")
    if not user:
        raise GauntletError(
            "decisions are recorded by name; set git's user.email or GAUNTLET_USER_EMAIL"
        )
    if kind == "reject":
        redo = [step.key for step in rework_for(state)]
    else:
        redo = [] if kind == "approve" or stop.question else [stop.step]
    earlier = sum(decision.step == stop.step for decision in state.decisions)
    return events.Decided(
        id=f"{stop.step}-resp-{earlier + 1}",
        step=stop.step,
        kind=kind,
        user=user,
        text=printable(recorder.redactor.text(text)),
        asked=stop.message,
        revision=stop.revision or Revision(state.last_commit),
        documents=dict.fromkeys(stop.documents, ""),
        question=stop.question,
        redo=redo,
    )


def record_decision(session: Session, draft: events.Decided) -> None:
    """By now the person's own edits are on the branch, and the decision covers them."""
    artifacts, approved = session.artifacts, session.run.state.approved
    names = list(draft.documents) if draft.kind == "approve" else artifacts.documents
    decision = attrs.evolve(draft, documents={n: digest(artifacts.read(n)) for n in names})
    if decision.kind == "approve":
        session.documents.seal(names)
    else:
        _commit(session, decision)
    if decision.kind == "accept_artifacts":
        for name, now in decision.documents.items():
            if approved.get(name, now) != now:
                session.recorder.warn(
                    f"{name} DIFFERS from the text that was approved, and is accepted with no "
                    f"review: it was {approved[name]}, and is {now}"
                )
    session.recorder.record(attrs.evolve(decision, revision=session.worktree.git.revision()))


def reopen_amended(session: Session) -> None:
    """Send each approved document that a person has changed back through its review and gate."""
    state = session.run.state
    for name, approved in list(state.approved.items()):
        approvals = [d for d in state.decisions if d.kind == "approve" and name in d.documents]
        if approvals and session.documents.sealed_hash(name) != approved:
            *earlier, gate = state.leading_to(state.step(approvals[-1].step))
            own = [s for s in earlier if name in (*s.planned.reviews, *s.planned.rechecks)]
            redo = [step.key for step in (*own, gate)]
            session.recorder.record(events.Amended(name=name, redo=redo))


def _commit(session: Session, decision: events.Decided) -> None:
    """An empty commit, which leaves a step's loose work alone."""
    git = session.worktree.git
    hashes = "".join(f"\n{name}: {text_hash}" for name, text_hash in decision.documents.items())
    message = (
        f"gauntlet: response {decision.id} consumed\n\nAsked: {decision.asked}\n\n"
        f"{decision.user} chose to {decision.kind.replace('_', ' ')}:\n\n{decision.text}\n{hashes}"
    )
    known = git.user
    author = known if known and known.email == decision.user else None
    author = author or Identity(name=decision.user, email=decision.user)
    git.mark(session.config.commit_message(message), author)
