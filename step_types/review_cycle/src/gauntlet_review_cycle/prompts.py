"""The prompts of a cycle: instructions from an asset, followed by fenced data."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import attrs

from gauntlet import Changes, Fail, Halt, StepContext, fenced, unstructure
from gauntlet.findings import Ledger, LedgerEntry
from gauntlet_review_cycle.records import as_json
from gauntlet_review_cycle.tool_use import has_read_diff

if TYPE_CHECKING:
    from gauntlet_review_cycle.reviewers import Reviewer
    from gauntlet_review_cycle.step import ReviewCycle

T = TypeVar("T")


@attrs.frozen
class Prompt:
    """A prompt. `omitted_diff` holds changes whose diff is too large to be included."""

    _ctx: StepContext
    text: str
    omitted_diff: Changes | None

    def ask(
        self, key: str, profile: str, returns: type[T], validate: Callable[[T], None] | None = None
    ) -> T:
        """Call a read-only agent. The step fails if the agent did not read an omitted diff."""
        ctx, omitted_diff = self._ctx, self.omitted_diff
        if omitted_diff and not ctx.config.profile(profile).uses_tools:
            raise Halt(
                "precondition",
                f"the diff is too large for a prompt and {profile} cannot read files; "
                "give that profile an agent CLI and resume",
            )
        reply = ctx.agent(
            key, profile, self.text, access="read", returns=returns, validate=validate
        )
        # The answer is stored, because the tree has changed by the time a resume gets here.
        if not ctx.once(
            f"{key}/read",
            lambda: not omitted_diff or has_read_diff(omitted_diff, ctx, key, profile),
        ):
            raise Fail(f"{profile} judged a large diff without reading it; resume to ask again")
        return reply


class Prompts:
    def __init__(self, step: ReviewCycle, ctx: StepContext, ledger: Ledger) -> None:
        self._step = step
        self._ctx = ctx
        self._ledger = ledger
        self._code: Changes | None = None
        self._work = ""

    def refresh(self) -> None:
        """Read the work under review again, for the prompts that follow."""
        ctx, name = self._ctx, self._step.document
        if name:
            title = f"Under review: {ctx.artifacts.repo_path(name)}"
            self._work = fenced(title, ctx.artifacts.read(name))
        else:
            self._code = self._changes()
            self._work = self._code.section("Under review: this change")

    @property
    def commits(self) -> list[str]:
        """The commits that a finding's location may refer to: HEAD, and the base of the change."""
        return [self._ctx.git.head(), *([self._code.base] if self._code else [])]

    def review(self, member: Reviewer) -> Prompt:
        lens = self._ctx.assets.read(member.lens_asset).strip() if member.lens_asset else ""
        material = (lens, self._only_the_new(), *self._requirements(), self._work, self._history())
        return self._prompt(self._step.review_prompt, *material, changes=self._code)

    def verify(self) -> Prompt:
        stat = fenced("The files that changed", self._code.stat) if self._code else ""
        return self._prompt(self._step.verify_prompt, *self._requirements(), stat, self._history())

    def rereview(self, fix: Changes) -> Prompt:
        material = (self._scope(), fix.section("The last fix"), self._history())
        return self._prompt(self._step.rereview_prompt, *material, changes=fix)

    def triage(
        self, entry: LedgerEntry, precedents: Sequence[str], examples: Sequence[str]
    ) -> Prompt:
        """The text that all findings share comes first, so that a provider can cache it."""
        approved = ", ".join(self._ctx.run.state.approved) or "(none)"
        standard = "How this project's people ruled on other findings; hold to the same standard"
        advice = "Findings like it that were declined before; advice, which does not bind you"
        return self._prompt(
            self._step.triage_prompt,
            *self._requirements(),
            fenced("Approved documents", approved),
            self._work,
            fenced(standard, "\n".join(examples)) if examples else "",
            fenced(advice, "\n".join(precedents)) if precedents else "",
            fenced("The finding", as_json(_finding_json(entry))),
        )

    def fix(self, accepted: Sequence[LedgerEntry]) -> Prompt:
        return self._prompt(
            self._step.fix_prompt, self._scope(), self._intent(), _findings_section(accepted)
        )

    def confirm(self, accepted: Sequence[LedgerEntry], fix: Changes) -> Prompt:
        material = (_findings_section(accepted), fix.section("The fix"))
        return self._prompt(self._step.confirm_prompt, *material, changes=fix)

    def _prompt(self, asset: str, *sections: str, changes: Changes | None = None) -> Prompt:
        ctx = self._ctx
        text = "\n\n".join(
            filter(None, (ctx.assets.read(asset).strip(), *sections, *ctx.guidance()))
        )
        return Prompt(ctx, text, changes if changes and changes.diff is None else None)

    def _changes(self) -> Changes:
        ctx, wanted = self._ctx, self._step.review_base
        if wanted and not ctx.git.resolve(wanted):
            raise Halt("precondition", f"review_base {wanted!r} names no commit; create it")

        def first_base() -> str:
            # A cycle in a stage of its own reviews all that the run has done.
            bases = [wanted] if wanted else [ctx.base_commit, ctx.run.state.start.base_commit]
            if base := next(filter(ctx.changes, bases), None):
                return base
            raise Fail("no code has changed, so there is nothing to review", reason="precondition")

        return ctx.changes(ctx.once("base", first_base))

    def _only_the_new(self) -> str:
        base = self._step.branch_base
        if base in (None, self._step.review_base):
            return ""
        text = self._ctx.assets.read("prompts/review-only-new.md").strip()
        return f"{text} If you can run commands, `git diff {base} HEAD` shows the whole branch."

    def _intent(self) -> str:
        step = self._step
        title = f"What the change is meant to do (source: {step.intent_provenance})"
        return fenced(title, step.intent) if step.intent else ""

    def _requirements(self) -> Iterable[str]:
        """Yield the sections that say what the work must do."""
        ctx, against = self._ctx, self._step.review_against
        yield self._intent()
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
        others = [f"`{artifacts.repo_path(each)}`" for each in artifacts.documents if each != name]
        background = f" For background, read {' and '.join(others)}." if others else ""
        return f"## The work\n\n{subject}{background}"

    def _history(self) -> str:
        lines = [entry.describe() for entry in self._ledger.entries.values()]
        return fenced("Findings already on record", "\n".join(lines)) if lines else ""


def _finding_json(entry: LedgerEntry) -> dict[str, Any]:
    """Return the finding with the results of its checks."""
    established = {
        "location_is_not_real": entry.misplaced,
        "reproduction_before_any_fix": entry.before,
        "triage": entry.triage and entry.triage.reasoning,
        "reproduction_after_the_last_fix": entry.after,
        "last_check": entry.confirmation,
    }
    return {**unstructure(entry.finding), **{k: v for k, v in established.items() if v}}


def _findings_section(entries: Sequence[LedgerEntry]) -> str:
    return fenced("The findings", as_json(list(map(_finding_json, entries))))
