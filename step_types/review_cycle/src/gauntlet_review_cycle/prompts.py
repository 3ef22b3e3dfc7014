"""The prompts of a cycle: instructions from an asset, followed by fenced data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from gauntlet import StepContext, fenced, unstructure
from gauntlet.findings import Ledger, LedgerEntry
from gauntlet_review_cycle import excerpts
from gauntlet_review_cycle.parts import Part
from gauntlet_review_cycle.records import as_json
from gauntlet_review_cycle.work import Work

if TYPE_CHECKING:
    from gauntlet_review_cycle.reviewers import Reviewer
    from gauntlet_review_cycle.step import ReviewCycle


class Prompts:
    def __init__(self, step: ReviewCycle, ctx: StepContext, ledger: Ledger, work: Work) -> None:
        self._step = step
        self._ctx = ctx
        self._ledger = ledger
        self.work = work

    def review(self, member: Reviewer, part: Part | None) -> str:
        """Without a `part`, the work is a document."""
        lens = self._ctx.assets.read(member.lens_asset).strip() if member.lens_asset else ""
        title = "Under review: this change"
        work = self._code(title, member.profile, part, "review") if part else [self._document()]
        scope = (self._only_the_new(), self._only_some_paths())
        material = (lens, *scope, *self._requirements(), *work, self._history())
        return self._prompt(self._step.review_prompt, *material)

    def verify(self) -> str:
        changes = self.work.changes
        stat = fenced("The files that changed", changes.stat) if changes else ""
        diff = self.work.diff()
        paths = [file.path for file in diff.files] if diff else []
        conventions = self.work.rules.instruction_files_for(paths, self.work.part_kb)
        material = (*self._requirements(), *conventions, self._only_some_paths(), stat)
        return self._prompt(self._step.verify_prompt, *material, self._history())

    def rereview(self, member: Reviewer, part: Part) -> str:
        fix = self._code("The last fix", member.profile, part, "review")
        return self._prompt(self._step.rereview_prompt, self._scope(), *fix, self._history())

    def triage(self, entry: LedgerEntry, precedents: Sequence[str], examples: Sequence[str]) -> str:
        """The text that all findings share comes first, so that a provider can cache it."""
        approved = ", ".join(self._ctx.run.state.approved) or "(none)"
        standard = "How this project's people ruled on other findings; hold to the same standard"
        advice = "Findings like it that were declined before; advice, which does not bind you"
        return self._prompt(
            self._step.triage_prompt,
            *self._requirements(),
            self._about_requests([entry]),
            fenced("Approved documents", approved),
            *([self._document()] if self._step.document else self._code_for(entry)),
            fenced(standard, "\n".join(examples)) if examples else "",
            fenced(advice, "\n".join(precedents)) if precedents else "",
            fenced("The finding", as_json(_finding_json(entry))),
        )

    def fix(self, accepted: Sequence[LedgerEntry]) -> str:
        background = (self._scope(), self._intent(), self._about_requests(accepted))
        return self._prompt(self._step.fix_prompt, *background, _findings_section(accepted))

    def confirm(self, profile: str, accepted: Sequence[LedgerEntry], part: Part) -> str:
        fix = self._code("The fix", profile, part, "confirm")
        return self._prompt(self._step.confirm_prompt, _findings_section(accepted), *fix)

    def is_from_an_example(self, reason: str) -> bool:
        """Whether a verdict's reason is copied from the example in a prompt, as weak models do."""
        assets, quoted = (self._step.triage_prompt, self._step.confirm_prompt), as_json(reason)
        return bool(reason) and any(quoted.strip() in self._ctx.assets.read(a) for a in assets)

    def _prompt(self, asset: str, *sections: str) -> str:
        ctx = self._ctx
        return "\n\n".join(
            filter(None, (ctx.assets.read(asset).strip(), *sections, *ctx.guidance()))
        )

    def _about_requests(self, entries: Sequence[LedgerEntry]) -> str:
        requested = self._step.requested
        if not (names := ", ".join(entry.id for entry in entries if entry.id in requested)):
            return ""
        ctx = self._ctx
        work = ctx.changes(ctx.run.state.bases[-1], self._step.review_base)
        text = f"## Requests: {names}\n\n{ctx.assets.read('prompts/cycle-requests.md').strip()}"
        return f"{text}\n\n{fenced('The files of the work that was handed in', work.stat)}"

    def _document(self) -> str:
        artifacts, name = self._ctx.artifacts, self._step.document or ""
        return fenced(f"Under review: {artifacts.repo_path(name)}", artifacts.read(name))

    def _code(self, title: str, profile: str, part: Part, task: str) -> Iterator[str]:
        """Yield the sections for one part of a diff. A model without tools also gets the files."""
        if part.count > 1:
            yield self._ctx.assets.read(f"prompts/{task}-one-part.md").strip()
        paths = {file.path for file in part.files}
        yield from self.work.rules.instruction_files_for(paths, part.kb)
        yield self.work.rules.instructions_for(paths)
        yield from excerpts.part_sections(title, part)
        if not all(each.uses_tools for each in self._ctx.config.with_fallbacks(profile).values()):
            yield from excerpts.whole_files(part, self.work.files)

    def _code_for(self, entry: LedgerEntry) -> Iterator[str]:
        """Yield the code that a finding is about. Its size does not depend on the change's."""
        work, diff = self.work, self.work.diff()
        commit = diff.head if diff else self._ctx.git.head()
        places = excerpts.places_of(entry.finding, work.files, commit)
        if diff:
            yield excerpts.shared_by_findings(diff)
        for place in places:
            yield from excerpts.code_at(place, work.files, commit, diff)
        yield work.rules.instructions_for({place.path for place in places})

    def _only_some_paths(self) -> str:
        title = "Only the changes to these paths are under review; others may have changed too"
        return fenced(title, "\n".join(self._step.review_paths)) if self._step.review_paths else ""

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
