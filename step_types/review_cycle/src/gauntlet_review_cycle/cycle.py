"""The rounds of a review cycle. All work is committed before each agent reads it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, TypeVar

from gauntlet import Changes, Done, StepContext, one_line
from gauntlet.findings import LedgerEntry, ReproductionResult, Triage, write_ledger
from gauntlet_review_cycle import ReviewSettings
from gauntlet_review_cycle.confirmer import ask_confirmer, set_verdicts
from gauntlet_review_cycle.duplicates import ReportedFinding, as_on_record
from gauntlet_review_cycle.mutations import MutationGuard
from gauntlet_review_cycle.outcome import outcome
from gauntlet_review_cycle.prompts import Prompts
from gauntlet_review_cycle.records import dismissals, fix_message, load_ledger, save_reports
from gauntlet_review_cycle.replies import Confirm
from gauntlet_review_cycle.reproductions import Reproductions
from gauntlet_review_cycle.reviewers import ReviewResult, review_fix, run_reviewers
from gauntlet_review_cycle.threads import add_feedback, set_answers
from gauntlet_review_cycle.triage import triage_findings
from gauntlet_review_cycle.work import Work

if TYPE_CHECKING:
    from gauntlet_review_cycle.step import ReviewCycle

T = TypeVar("T")

_MUST_FIX = Triage(
    verdict="legitimate",
    action="fix_now",
    confidence="high",
    reasoning="It comes from a person or a check, not from a model.",
)


class Cycle:
    """One execution of the step. A resume runs it again, and durable calls rebuild the ledger."""

    def __init__(self, step: ReviewCycle, ctx: StepContext) -> None:
        settings = ctx.config.get(ReviewSettings)
        self._step = step
        self._ctx = ctx
        self._ledger = ledger = load_ledger(ctx, step.starts_from)
        self._label = _label(step, ctx)
        self._work = Work(step, ctx)
        self._prompts = Prompts(step, ctx, ledger, self._work)
        self._convergence = step.convergence or settings.cycle_convergence
        policy = step.reviewer_mutation or settings.reviewer_mutation
        self._guard = MutationGuard(ctx, ledger, policy, self._label)
        self._first_reviewer = step.members[0]
        self._confirmer = step.confirmer or self._first_reviewer.profile
        self._earlier = [entry for entry in ledger.entries.values() if entry.round == 0]

    def run(self) -> Done:
        ledger, fixer = self._ledger, self._step.fixer
        ledger.rounds += 1
        self._add_requests()
        from_steps = self._add_findings_from_outside()
        has_new_work = self._has_new_work("new-work")
        self._follow_up()
        if has_new_work:
            self._review(None)
        if from_steps:
            self._check_findings("steps", from_steps)
        for entry in from_steps:
            # The builder may have fixed it already, when the step that found it sent the work back.
            if not entry.triage and entry.before and entry.before.outcome == "passed":
                entry.status = "noted"
        if fixer:
            self._converge(fixer)
            # What was asked for may be a change of any size, so it gets a whole review.
            if self._step.requests and not has_new_work and self._has_new_work("after-requests"):
                ledger.rounds += 1
                self._review(None)
                self._converge(fixer)
        else:
            self._triage()
        write_ledger(self._ctx.folder, ledger)
        return outcome(ledger, is_verified=bool(self._step.verifier))

    def _converge(self, fixer: str) -> None:
        ledger = self._ledger
        last_round = ledger.rounds + self._step.max_rounds - 1
        unresolved_before: list[str] = []
        while True:
            if contested := self._triage():
                reasons = [f"Triage of {e.id}: {e.triage.reasoning}" for e in contested if e.triage]
                self._ask_whether_to_fix("contested", "triage cannot settle", contested, reasons)
            if not ledger.open:
                return
            fix, remarks = self._fix(fixer)
            if fix:
                self._confirm(fix)
                remaining = [e for e in ledger.open if self._needs_another_round(e)]
            else:
                remaining = [entry for entry in ledger.open if not entry.ruled]
            if not remaining:
                return
            unresolved = [entry.id for entry in remaining if entry.verdict == "unresolved"]
            if not fix:
                problem = f"{fixer} changed nothing for"
            elif ledger.rounds >= last_round:
                problem = f"round {ledger.rounds} was the last, and it leaves open"
            elif len(unresolved) == len(remaining) and unresolved == unresolved_before:
                problem = "two fixes in a row have made no progress on"
            else:
                ledger.rounds, unresolved_before = ledger.rounds + 1, unresolved
                self._review(fix)
                continue
            if not self._ask_whether_to_fix("stuck", problem, remaining, remarks):
                return
            ledger.rounds += 1

    def _needs_another_round(self, entry: LedgerEntry) -> bool:
        if entry.status != "open" or entry.ruled:
            return False
        half_done = entry.verdict in ("partially_resolved", "regression_introduced")
        blocks = self._convergence == "strict" or entry.finding.severity == "blocking"
        return blocks or half_done or entry.still_reproduces or entry.id in self._step.requested

    def _key(self, name: str) -> str:
        return f"r{self._ledger.rounds}-{name}"

    def _has_new_work(self, name: str) -> bool:
        """Only after an earlier review, or with requests, may there be nothing to review."""
        step, base = self._step, self._step.review_base
        if not base or not (step.starts_from or step.requests):
            return True
        return self._has_changed(name, base)

    def _has_changed(self, name: str, since: str) -> bool:
        return self._ctx.once(self._key(name), lambda: self._work.has_changed_since(since))

    def _add_requests(self) -> None:
        for request in self._step.requests:
            if request.finding.id.upper() not in self._ledger.entries:
                entry = self._ledger.add(request.finding, [request.source])
                entry.commit = self._step.review_base
                if request.binding:
                    entry.set_triage(_MUST_FIX)

    def _follow_up(self) -> None:
        """Close the findings of an earlier review that the author has fixed since."""
        pending = [entry for entry in self._earlier if entry.status in ("open", "deferred")]
        proven = [entry for entry in pending if entry.proven]
        for entry, result in zip(proven, self._reproduce("follow-up-proof", proven), strict=True):
            entry.after = result
            if result.outcome == "passed":
                entry.status = "fixed"
        unsettled = [e for e in pending if e.status != "fixed" and not e.still_reproduces]
        # Code that is only being read again, as for another intent, has fixed nothing.
        since = self._ledger.checked_at or self._step.review_base
        if unsettled and since and self._has_changed("follow-up/changed", since):
            set_verdicts(unsettled, self._ask_confirmer("follow-up", unsettled, since))

    def _add_findings_from_outside(self) -> list[LedgerEntry]:
        """Add the findings that steps failed with, and return those whose check is still due.

        A rejection or a failure that was sent to this step must be fixed, so it skips triage.
        """
        ctx, feedback = self._ctx, self._ctx.feedback
        required = list[LedgerEntry]()
        # Findings are about code, unless a step has sent them to this document's review.
        is_wanted = not self._step.document or (feedback and feedback.kind == "failure")
        for key, findings in (ctx.take_findings("findings") if is_wanted else {}).items():
            source = ctx.run.state.step(key).id
            entries = self._add_findings([ReportedFinding(each, [source]) for each in findings])
            if feedback and (feedback.kind, feedback.source) == ("failure", source):
                required += entries
        required = required or list(add_feedback(ctx, self._ledger))
        for entry in required:
            entry.status = "open"
            entry.set_triage(_MUST_FIX)
        # This includes those of an earlier attempt that was restarted before it checked them.
        step_ids = {step.id for step in ctx.run.state.steps}
        unchecked = [
            entry
            for entry in self._ledger.open
            if entry.commit is None
            and step_ids.intersection(entry.sources)
            and not entry.id.startswith("FAILURE-")
        ]
        if unchecked or required:
            write_ledger(ctx.folder, self._ledger)
        return unchecked

    def _run_reader(self, name: str, profile: str, call: Callable[[], T]) -> T:
        """Commit any uncommitted work, and make an agent call that must not change files."""
        ctx, key, document = self._ctx, self._key(name), self._step.document
        author = self._step.fixer or "builder"
        if document and not ctx.artifacts.is_document(document):
            message = f"{self._label}: Author {document}\n\nThe baseline for its review."
            ctx.commit_document(document, ctx.artifacts.read(document), message, author=author)
        if ctx.once(f"{key}/loose", lambda: ctx.git.revision().dirty):
            message = f"{self._label} wip: Commit loose work\n\nA review needs a clean tree."
            base = ctx.git.head()
            ctx.commit(f"{key}/hand-over", message, author=author, phase=self._label, base=base)
        self._work.refresh(key)
        return self._guard.run(key, profile, call)

    def _review(self, last_fix: Changes | None) -> None:
        """In the first round all reviewers see all the work. Later, the first one sees each fix."""
        prompts, ledger, first = self._prompts, self._ledger, self._first_reviewer

        def call_reviewers() -> ReviewResult:
            if last_fix is None:
                if diff := self._work.diff():
                    ledger.files, ledger.left_out = [f.path for f in diff.files], diff.left_out
                    ledger.new_and_unread = diff.new_and_unread
                return run_reviewers(self._step, self._ctx, prompts, ledger.rounds)
            fix = self._work.diff_of_fix(last_fix)
            return review_fix(self._ctx, prompts, self._key("review"), first.profile, fix)

        result = self._run_reader("review", first.profile, call_reviewers)
        entries = self._add_findings(result.raised)
        self._check_findings("review", [entry for entry in entries if not entry.triage])
        ledger.questions = list(dict.fromkeys([*ledger.questions, *result.questions]))
        ledger.reviewers_say, ledger.seats = result.summary, ledger.seats | result.seats
        write_ledger(self._ctx.folder, ledger)

    def _add_findings(
        self, raised: Sequence[ReportedFinding], *, only_serious: bool = False
    ) -> list[LedgerEntry]:
        entries = {}
        for each in raised:
            finding = self._work.files.relative(each.finding)
            finding = as_on_record(finding, self._earlier, self._step.dedup_jaccard_threshold)
            is_open = finding.is_serious or not only_serious
            entry = self._ledger.add(finding, each.sources, "open" if is_open else "noted")
            entries[entry.id] = entry
        return list(entries.values())

    def _check_findings(self, name: str, new: Sequence[LedgerEntry]) -> None:
        """Check that each finding's location exists, and run its reproduction."""
        ctx, key = self._ctx, self._key(name)
        commits = self._work.commits if new else []

        def look_up() -> list[tuple[str, str | None]]:
            return [(commits[0], self._work.files.location_error(e.finding, commits)) for e in new]

        for entry, found in zip(new, ctx.once(f"{key}/places", look_up), strict=True):
            entry.commit, entry.misplaced = found
        claimed = [e for e in new if e.finding.reproduction and not self._step.document]
        for entry, result in zip(claimed, self._reproduce(f"{name}-proof", claimed), strict=True):
            entry.before = result

    def _reproduce(self, name: str, entries: Sequence[LedgerEntry]) -> list[ReproductionResult]:
        if not entries:
            return []
        reproductions = Reproductions(
            ctx=self._ctx,
            base=self._work.commits[-1],
            author=self._first_reviewer.profile,
            timeout_s=self._step.reproduction_timeout_s,
        )
        return reproductions.run(self._key(name), entries)

    def _triage(self) -> list[LedgerEntry]:
        new = [entry for entry in self._ledger.open if not entry.triage and not entry.ruled]
        contested = triage_findings(self._step, self._ctx, self._prompts, self._key("triage"), new)
        # A contested finding stays open until a person decides, also in the stored ledger.
        for entry in contested:
            entry.status = "open"
        save_reports(self._ctx, self._ledger)
        return contested

    def _fix(self, fixer: str) -> tuple[Changes, list[str]]:
        """Run the fixer. Return its changes, including its own commits, and its reply."""
        ctx, key, accepted = self._ctx, self._key("fix"), self._ledger.open
        # An unconfirmed fix from an earlier attempt is confirmed together with this one.
        base = self._ledger.unconfirmed_since or ctx.once(f"{key}/base", ctx.git.head)
        head = self._ledger.unconfirmed_since = base
        write_ledger(ctx.folder, self._ledger)
        reply = ctx.agent(key, fixer, self._prompts.fix(accepted), access="write")
        set_answers(accepted, reply)
        if ctx.once(f"{key}/changed", lambda: bool(ctx.changes(base, documents=True))):
            message = fix_message(self._label, self._ledger, accepted)
            head = ctx.commit(key, message, author=fixer, phase=self._label, base=base, empty=True)
            for entry in accepted:
                entry.fixed_in.append(self._ledger.rounds)
        else:
            self._ledger.unconfirmed_since = None
        return ctx.changes(base, head, documents=True), [f"{fixer} says: {reply}"]

    def _confirm(self, fix: Changes) -> None:
        ledger, ctx = self._ledger, self._ctx
        self._reproduce_again("fix-proof")
        accepted = ledger.open
        confirm = self._ask_confirmer("confirm", accepted, fix)
        ledger.unconfirmed_since = None
        if ctx.once(self._key("confirm/edited"), lambda: bool(ctx.changes(fix.head))):
            self._reproduce_again("edit-proof")
        set_verdicts(accepted, confirm)
        new = [ReportedFinding(finding, [self._confirmer]) for finding in confirm.new_findings]
        entries = self._add_findings(new, only_serious=True)
        self._check_findings("confirm", [entry for entry in entries if not entry.triage])
        save_reports(ctx, ledger, confirm)

    def _ask_confirmer(
        self, name: str, entries: Sequence[LedgerEntry], fix: Changes | str
    ) -> Confirm:
        """If `fix` is a commit, the confirmer reads what the author has done since then."""
        work, key, cited = self._work, self._key(name), {entry.place.path for entry in entries}
        if key not in self._ledger.confirmations:
            self._ledger.confirmations.append(key)

        def ask() -> Confirm:
            diff = (
                work.diff_of_update(fix, cited)
                if isinstance(fix, str)
                else work.diff_of_fix(fix, cited)
            )
            return ask_confirmer(
                self._ctx, self._prompts, key, self._confirmer, entries=entries, fix=diff
            )

        return self._run_reader(name, self._confirmer, ask)

    def _reproduce_again(self, name: str) -> None:
        """Fixed findings are run too, because a later change can bring a defect back."""
        entries = self._ledger.entries.values()
        proven = [entry for entry in entries if entry.proven and entry.status in ("open", "fixed")]
        for entry, result in zip(proven, self._reproduce(name, proven), strict=True):
            entry.after = result
            entry.status = "open" if entry.still_reproduces else entry.status

    def _ask_whether_to_fix(
        self, name: str, problem: str, entries: Sequence[LedgerEntry], remarks: Sequence[str]
    ) -> bool:
        """Park for a decision. A response goes to the fixer; acceptance waives the findings."""
        question = f"{problem} {', '.join(entry.id for entry in entries)}"
        details = [line for entry in entries for line in entry.details()]
        details += (one_line(remark, 600) for remark in remarks)
        ctx, key = self._ctx, self._key(name)
        self._ledger.asked = [entry.id for entry in entries]
        write_ledger(ctx.folder, self._ledger)
        decision = ctx.ask(key, f"{self._label}: {question}", details)
        wants_a_fix = decision.kind == "respond"
        for entry in entries:
            entry.ruled, entry.status = True, "open" if wants_a_fix else "waived"
        for finding_id, notes in ctx.once(f"{key}/dismissed", lambda: dismissals(ctx)).items():
            self._ledger.entries[finding_id].dismiss(notes)
        return wants_a_fix


def _label(step: ReviewCycle, ctx: StepContext) -> str:
    """Return the prefix of the cycle's commit subjects, such as `P1`."""
    if step.phase:
        return step.phase
    if step.document:
        return PurePosixPath(step.document).stem.upper()
    commits = ctx.run.state.commits
    return ctx.once("label", lambda: commits[-1].phase if commits else ctx.state.label or "REVIEW")
