"""The prompts of a cycle: an asset's instructions, and then the material, fenced as data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from gauntlet import Changes, Fail, Halt, StepContext, fenced, unstructure
from gauntlet_review_cycle.ledger import Entry, Ledger
from gauntlet_review_cycle.records import as_json

if TYPE_CHECKING:
    from gauntlet_review_cycle.step import ReviewCycle


class Briefs:
    def __init__(self, step: ReviewCycle, ctx: StepContext, ledger: Ledger) -> None:
        self._step = step
        self._ctx = ctx
        self._ledger = ledger

    def work(self) -> str:
        """The whole of what is under review, as it is now."""
        ctx, name = self._ctx, self._step.document
        if name:
            return fenced(
                f"Under review: {ctx.artifacts.repo_path(name)}", ctx.artifacts.read(name)
            )
        return self._code().section("Under review: this change")

    def review(self) -> str:
        step = self._step
        work = self.work() if step.document else self._readable(self._code(), step.reviewer)
        return self._compose(step.review_prompt, *self._yardsticks(), work, self._history())

    def rereview(self, fix: Changes) -> str:
        last_fix = self._readable(fix, self._step.reviewer, "The last fix")
        return self._compose(self._step.rereview_prompt, self._scope(), last_fix, self._history())

    def triage(self, entry: Entry, work: str) -> str:
        approved = ", ".join(self._ctx.run.state.approved) or "(none)"
        return self._compose(
            self._step.triage_prompt,
            *self._yardsticks(),
            fenced("Approved documents", approved),
            work,
            fenced("The finding", as_json(entry.finding)),
        )

    def fix(self, accepted: Sequence[Entry]) -> str:
        return self._compose(self._step.fix_prompt, self._scope(), _listed(accepted))

    def confirm(self, accepted: Sequence[Entry], fix: Changes, confirmer: str) -> str:
        diff = self._readable(fix, confirmer, "The fix")
        return self._compose(self._step.confirm_prompt, _listed(accepted), diff)

    def _compose(self, asset: str, *sections: str) -> str:
        instructions = self._ctx.assets.read(asset).strip()
        return "\n\n".join(filter(None, (instructions, *sections, *self._ctx.guidance())))

    def _code(self) -> Changes:
        ctx, wanted = self._ctx, self._step.review_base
        if wanted and not ctx.git.resolve(wanted):
            raise Halt("precondition", f"review_base {wanted!r} names no commit; create it")
        # A cycle in a stage of its own reviews all that the run has done.
        bases = [wanted] if wanted else [ctx.base_commit, ctx.run.state.start.base_commit]
        for base in bases:
            if changes := ctx.changes(base):
                return changes
        raise Fail("no code has changed, so there is nothing to review", reason="precondition")

    def _readable(
        self, changes: Changes, profile: str, title: str = "Under review: this change"
    ) -> str:
        if changes.diff is None and not self._ctx.config.profile(profile).uses_tools:
            raise Halt(
                "precondition",
                f"the diff is too large for a prompt and {profile} cannot read files; "
                "give that profile an agent CLI and resume",
            )
        return changes.section(title)

    def _yardsticks(self) -> Iterable[str]:
        """What the work is to be measured against."""
        ctx, against = self._ctx, self._step.review_against
        if against:
            yield fenced(f"The work must satisfy {against}", ctx.artifacts.read(against))
        if isinstance(ctx.item, Mapping):
            phase = dict(ctx.item)
            if section := phase.pop("section", None):
                yield fenced("The plan for this phase", section)
            yield fenced("The current item", as_json(phase))

    def _scope(self) -> str:
        artifacts, name = self._ctx.artifacts, self._step.document
        if name:
            subject = f"The document `{artifacts.repo_path(name)}`. No other file is concerned."
        else:
            subject = f"The code of {self._ctx.state.label or 'this run'}, on the current branch."
        others = [
            f"`{artifacts.repo_path(other)}`" for other in artifacts.documents if other != name
        ]
        background = f" For background, read {' and '.join(others)}." if others else ""
        return f"## The work\n\n{subject}{background}"

    def _history(self) -> str:
        lines = [entry.describe() for entry in self._ledger.entries.values()]
        return fenced("Findings already on record", "\n".join(lines)) if lines else ""


def _listed(entries: Sequence[Entry]) -> str:
    listing = [
        unstructure(entry.finding)
        | ({"triage": entry.triage.reasoning} if entry.triage else {})
        | ({"last_check": entry.confirmation} if entry.confirmation else {})
        for entry in entries
    ]
    return fenced("The findings", as_json(listing))
