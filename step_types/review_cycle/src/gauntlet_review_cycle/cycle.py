"""The rounds of a review cycle. The tree is clean and committed at every hand-over."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, TypeVar

from gauntlet import Changes, Done, StepContext, one_line
from gauntlet_review_cycle import ReviewSettings
from gauntlet_review_cycle.briefs import Briefs
from gauntlet_review_cycle.ledger import Entry
from gauntlet_review_cycle.records import fix_message, load_ledger, save_ledger, save_reports
from gauntlet_review_cycle.replies import Confirm, Confirmation, Finding, Review, Triage
from gauntlet_review_cycle.triage import triage_new_findings
from gauntlet_review_cycle.watch import Watch

if TYPE_CHECKING:
    from gauntlet_review_cycle.step import ReviewCycle

T = TypeVar("T")


class Cycle:
    """Straight-line code: on a resume it runs again, and the durable calls rebuild the ledger."""

    def __init__(self, step: ReviewCycle, ctx: StepContext) -> None:
        settings = ctx.config.get(ReviewSettings)
        self._step = step
        self._ctx = ctx
        self._ledger = ledger = load_ledger(ctx)
        self._label = _label(step, ctx)
        self._briefs = Briefs(step, ctx, ledger)
        self._convergence = step.convergence or settings.cycle_convergence
        policy = step.reviewer_mutation or settings.reviewer_mutation
        self._watch = Watch(ctx, ledger, policy, self._label)

    def run(self) -> Done:
        ledger = self._ledger
        last_round = ledger.rounds + self._step.max_rounds
        ledger.rounds += 1
        self._enter_feedback()
        review = self._review(None)
        while True:
            self._triage(review)
            if not ledger.open:
                break
            fix, remarks = self._fix()
            if fix:
                self._confirm(review, fix)
                pressing = [e for e in ledger.open if e.demands_another_round(self._convergence)]
            else:
                pressing = [entry for entry in ledger.open if not entry.ruled]
            if not pressing:
                break
            if fix and ledger.rounds < last_round:
                ledger.rounds += 1
                review = self._review(fix)
            elif self._person_wants_a_fix("stuck", self._impasse(fix), pressing, remarks):
                ledger.rounds += 1
                review = Review(findings=[], summary="A person asked for this round.")
            else:
                break
        save_ledger(self._ctx, ledger)
        return Done(ledger.summary(), ledger.details())

    def _key(self, name: str) -> str:
        return f"r{self._ledger.rounds}-{name}"

    def _enter_feedback(self) -> None:
        """A rejection or a failed check is a finding that no triage may decline."""
        feedback, number = self._ctx.feedback, self._ledger.rounds
        if feedback is None or feedback.kind == "response":
            return
        what = "rejected the work" if feedback.kind == "rejection" else "failed"
        finding = Finding(
            id=f"{feedback.kind}-{number}",
            severity="blocking",
            location=f"before round {number}",
            claim=f"{feedback.source} {what}: {one_line(feedback.text)}",
            evidence="The full text is further down.",
        )
        reason = "It comes from a person or a check, not from a model."
        self._ledger.add(finding).settle(
            Triage(verdict="legitimate", action="fix_now", confidence="high", reasoning=reason)
        )

    def _hand_over(self, key: str) -> None:
        """Commit whatever is loose, so that the reviewer sees what will be kept."""
        ctx, step, name = self._ctx, self._step, self._step.document
        if name and not ctx.artifacts.is_document(name):
            message = f"{self._label}: Author {name}\n\nThe baseline for its review."
            ctx.commit_document(name, ctx.artifacts.read(name), message, author=step.fixer)
        if ctx.once(f"{key}/loose", lambda: ctx.git.revision().dirty):
            message = f"{self._label} wip: Commit loose work\n\nA review needs a clean tree."
            ctx.commit(key, message, author=step.fixer, phase=self._label, base=ctx.git.head())

    def _inspect(
        self,
        name: str,
        profile: str,
        prompt: Callable[[], str],
        returns: type[T],
        validate: Callable[[T], None] | None = None,
    ) -> T:
        ctx, key = self._ctx, self._key(name)
        self._hand_over(f"{key}/hand-over")
        return self._watch.over(
            key,
            profile,
            lambda: ctx.agent(
                key, profile, prompt(), access="read", returns=returns, validate=validate
            ),
        )

    def _review(self, last_fix: Changes | None) -> Review:
        briefs, ledger = self._briefs, self._ledger
        prompt = (lambda: briefs.rereview(last_fix)) if last_fix else briefs.review
        review = self._inspect("review", self._step.reviewer, prompt, Review)
        for finding in review.findings:
            ledger.add(finding)
        asked = (open_question.question for open_question in review.open_questions)
        ledger.questions = list(dict.fromkeys([*ledger.questions, *asked]))
        save_ledger(self._ctx, ledger)
        return review

    def _triage(self, review: Review) -> None:
        contested = triage_new_findings(self._step, self._ctx, self._ledger, self._briefs)
        # Until a person has spoken, a contested finding is open, also in the stored ledger.
        for entry in contested:
            entry.status = "open"
        save_reports(self._ctx, self._ledger, review)
        if contested:
            reasons = [
                f"Triage of {e.id}: {one_line(e.triage.reasoning)}" for e in contested if e.triage
            ]
            self._person_wants_a_fix("contested", "triage cannot settle", contested, reasons)

    def _fix(self) -> tuple[Changes, list[str]]:
        """What the fixer changed, its own commits included, and what it said."""
        ctx, fixer, key = self._ctx, self._step.fixer, self._key("fix")
        accepted = self._ledger.open
        base = ctx.once(f"{key}/base", ctx.git.head)
        reply = ctx.agent(key, fixer, self._briefs.fix(accepted), access="write")
        head = base
        if ctx.once(f"{key}/changed", lambda: bool(ctx.changes(base, documents=True))):
            message = fix_message(self._label, self._ledger, accepted)
            head = ctx.commit(key, message, author=fixer, phase=self._label, base=base, empty=True)
        return ctx.changes(base, head, documents=True), [f"{fixer} says: {one_line(reply, 600)}"]

    def _confirm(self, review: Review, fix: Changes) -> None:
        accepted, confirmer = self._ledger.open, self._step.confirmer or self._step.reviewer

        def covers_all(reply: Confirm) -> None:
            judged = {verdict.finding_id.upper() for verdict in reply.verdicts}
            if missing := [entry.id for entry in accepted if entry.id not in judged]:
                raise ValueError(f"there is no verdict on {', '.join(missing)}")

        def prompt() -> str:
            return self._briefs.confirm(accepted, fix, confirmer)

        confirm = self._inspect("confirm", confirmer, prompt, Confirm, covers_all)
        # Of two verdicts on one finding, the one that keeps it open stands.
        by_doubt = sorted(confirm.verdicts, key=lambda verdict: verdict.verdict != "resolved")
        verdicts = {verdict.finding_id.upper(): verdict for verdict in by_doubt}
        for entry in accepted:
            silence = Confirmation(finding_id=entry.id, verdict="unresolved", notes="no verdict")
            entry.confirm(verdicts.get(entry.id, silence))
        for finding in confirm.new_findings:
            serious = finding.severity in ("blocking", "major")
            self._ledger.add(finding, "open" if serious else "noted")
        save_reports(self._ctx, self._ledger, review, confirm)

    def _impasse(self, fix: Changes) -> str:
        if fix:
            return f"round {self._ledger.rounds} was the last, and it leaves open"
        return f"{self._step.fixer} changed nothing for"

    def _person_wants_a_fix(
        self, name: str, problem: str, entries: Sequence[Entry], remarks: Sequence[str]
    ) -> bool:
        """Park on the findings. Words go to the fixer; accepting the work waives the findings."""
        question = f"{problem} {', '.join(entry.id for entry in entries)}"
        details = [*(entry.describe() for entry in entries), *remarks]
        decision = self._ctx.ask(self._key(name), f"{self._label}: {question}", details)
        wants_a_fix = decision.kind == "respond"
        for entry in entries:
            entry.ruled, entry.status = True, "open" if wants_a_fix else "waived"
        return wants_a_fix


def _label(step: ReviewCycle, ctx: StepContext) -> str:
    """What the cycle's commit subjects start with."""
    if step.phase:
        return step.phase
    if step.document:
        return PurePosixPath(step.document).stem.upper()
    commits = ctx.run.state.commits
    return ctx.once("label", lambda: commits[-1].phase if commits else ctx.state.label or "REVIEW")
