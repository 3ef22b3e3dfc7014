"""The user's answer to a stop. It is validated, stored in the journal, and committed."""

import os
from typing import Literal

import attrs

from gauntlet import events
from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.identity import Identity
from gauntlet._contracts.results import Revision
from gauntlet._contracts.text import digest, printable
from gauntlet._drive.documents import DocumentSync
from gauntlet._project.config import Config
from gauntlet._record.recorder import Recorder
from gauntlet._record.store import RunStore
from gauntlet._record.transitions import rework_for
from gauntlet._workspace.git import Git

Kind = Literal["approve", "reject", "respond", "accept_artifacts"]


def draft_decision(recorder: Recorder, kind: Kind, text: str) -> events.Decided:
    """Return the answer to the current stop, before the user's edits have been committed."""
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


def record_decision(
    draft: events.Decided, recorder: Recorder, documents: DocumentSync, git: Git, config: Config
) -> None:
    """Store the decision. The user's edits are on the branch by now, so it covers them."""
    artifacts, approved = documents.artifacts, recorder.run.state.approved
    names = list(draft.documents) if draft.kind == "approve" else artifacts.documents
    decision = attrs.evolve(draft, documents={n: digest(artifacts.read(n)) for n in names})
    if decision.kind == "approve":
        documents.keep_approved(names)
    elif not RunStore(config.root, config.core.run_root).is_private(recorder.run.slug):
        # A private run, such as a review, leaves nothing of its own on the person's branch.
        _commit(decision, git, config)
    if decision.kind == "accept_artifacts":
        for name, now in decision.documents.items():
            if approved.get(name, now) != now:
                recorder.warn(
                    f"{name} DIFFERS from the text that was approved, and is accepted with no "
                    f"review: it was {approved[name]}, and is {now}"
                )
    recorder.record(attrs.evolve(decision, revision=git.revision()))


def reopen_amended(recorder: Recorder, documents: DocumentSync) -> None:
    """Send each approved document that a person has changed back through its review and gate."""
    state = recorder.run.state
    for name, approved in list(state.approved.items()):
        approvals = [d for d in state.decisions if d.kind == "approve" and name in d.documents]
        if approvals and documents.approved_hash(name) != approved:
            *earlier, gate = state.leading_to(state.step(approvals[-1].step))
            own = [s for s in earlier if name in (*s.planned.reviews, *s.planned.rechecks)]
            redo = [step.key for step in (*own, gate)]
            recorder.record(events.Amended(name=name, redo=redo))


def _commit(decision: events.Decided, git: Git, config: Config) -> None:
    """Record the decision in an empty commit, which leaves uncommitted work alone."""
    hashes = "".join(f"\n{name}: {text_hash}" for name, text_hash in decision.documents.items())
    message = (
        f"gauntlet: response {decision.id} consumed\n\nAsked: {decision.asked}\n\n"
        f"{decision.user} chose to {decision.kind.replace('_', ' ')}:\n\n{decision.text}\n{hashes}"
    )
    known = git.user
    author = known if known and known.email == decision.user else None
    author = author or Identity(name=decision.user, email=decision.user)
    git.mark(config.commit_message(message), author)
