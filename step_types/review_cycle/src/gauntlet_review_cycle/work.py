"""The work under review, as it was when the last reader got it."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

from gauntlet import Changes, Fail, Halt, StepContext
from gauntlet_review_cycle import ReviewSettings
from gauntlet_review_cycle.diffs import Diff, changed_paths, read_diff
from gauntlet_review_cycle.location import Files, LocationCheck
from gauntlet_review_cycle.parts import Part, sizes_in, split
from gauntlet_review_cycle.rules import Rules, load_rules

if TYPE_CHECKING:
    from gauntlet_review_cycle.step import ReviewCycle


class Work:
    """`changes` is None for a document, and for code until a reader has been given it."""

    def __init__(self, step: ReviewCycle, ctx: StepContext) -> None:
        self._step = step
        self._ctx = ctx
        self._diff: Diff | None = None
        self.files = Files(ctx)
        self.part_kb = ctx.config.get(ReviewSettings).review_part_kb
        self.changes: Changes | None = None

    @cached_property
    def rules(self) -> Rules:
        return load_rules(self._ctx, self._step.branch_base, self._step.review_base)

    def refresh(self, key: str) -> None:
        """Take the work as it is now. A resume gets the same commit, and so the same parts."""
        if not self._step.document:
            ctx = self._ctx
            changes = ctx.changes(self._base(), ctx.once(f"{key}/head", ctx.git.head))
            if changes != self.changes:
                self.changes, self._diff = changes, None

    def diff(self) -> Diff | None:
        """Return the diff of all the code under review."""
        if self.changes is not None and self._diff is None:
            self._diff = read_diff(self.rules, self.changes, self._step.review_paths)
        return self._diff

    def diff_of_fix(self, fix: Changes, cited: Collection[str] = ()) -> Diff:
        """A fix is read wherever it is. That includes documents, and the files that are `cited`."""
        return read_diff(self.rules, fix, keep={*cited, *self._ctx.run.document_paths})

    def diff_of_update(self, since: str, cited: Collection[str]) -> Diff:
        """Return what the author has done `since` an earlier review, with the `cited` files."""
        changes = self._ctx.changes(since, self.changes.head if self.changes else None)
        return read_diff(self.rules, changes, self._step.review_paths, keep=cited)

    def parts(self, diff: Diff, key: str) -> list[Part]:
        """Return the parts for the call `key`. It may have been answered in parts of any size."""
        replies = self._ctx.state.memory.replies
        if key in replies:
            return [Part(diff, diff.files, self.part_kb)]
        for kb in sizes_in(replies, key):
            parts = split(diff, kb)
            if all(part.key(key) in replies for part in parts):
                return parts
        return split(diff, self.part_kb)

    def has_changed_since(self, base: str) -> bool:
        return bool(changed_paths(self._ctx.git, self._ctx.changes(base), self._step.review_paths))

    @property
    def commits(self) -> list[str]:
        """The commits that a finding's location may refer to: HEAD, and the base of the change."""
        return [self._ctx.git.head(), *([self.changes.base] if self.changes else [])]

    def location_check(self) -> LocationCheck:
        return LocationCheck(self._ctx, self.files, self.commits)

    def _base(self) -> str:
        ctx, wanted, paths = self._ctx, self._step.review_base, self._step.review_paths
        if wanted and not ctx.git.resolve(wanted):
            raise Halt("precondition", f"review_base {wanted!r} names no commit; create it")

        def first_base() -> str:
            if wanted and self._step.starts_from:
                return wanted
            # A cycle in a stage of its own reviews all that the run has done.
            bases = [wanted] if wanted else [ctx.base_commit, ctx.run.state.start.base_commit]
            if base := next(filter(self.has_changed_since, bases), None):
                return base
            where = f" in {', '.join(paths)}" if paths else ""
            problem = f"no code has changed{where}, so there is nothing to review"
            raise Fail(problem, reason="precondition")

        return ctx.once("base", first_base)
