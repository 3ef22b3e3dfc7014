"""Merging a run's work with its base, as a trial that touches neither."""

from collections.abc import Collection, Sequence

import attrs

from gauntlet._contracts.identity import ENGINE
from gauntlet._contracts.results import Revision
from gauntlet._workspace.git import Git, GitError
from gauntlet._workspace.scratch import ScratchTrees
from gauntlet._workspace.tree import NO_HOOKS

# The same merge is to give the same result, whatever git remembers or the user prefers.
_SETTINGS = (*NO_HOOKS, "-c", "rerere.enabled=false", "-c", "merge.conflictStyle=diff3")
_OPTIONS = ("--quiet", "--no-ff", "--no-commit", "--no-autostash", "--no-verify-signatures")


@attrs.frozen
class TrialMerge:
    """The git `tree` that a merge gives. The files in `conflicts` have git's markers in it."""

    tree: str
    conflicts: list[str]


class Merger:
    def __init__(self, checkout: Git, scratch: ScratchTrees) -> None:
        self._git = checkout
        self._scratch = scratch
        self._trials: dict[tuple[object, ...], TrialMerge] = {}

    def trial(
        self,
        work: str,
        base: str,
        *,
        earlier_bases: Sequence[str],
        work_wins: Collection[str],
        landing: bool = False,
    ) -> TrialMerge:
        """Merge `base` into `work`, or the other way for a `landing`.

        `earlier_bases` are those that the work is built on. In the paths `work_wins`, a conflict is
        settled in favour of the work.
        """
        key = (work, base, landing)
        if key not in self._trials:
            if earlier_bases and not self._git.contains(base, earlier_bases[-1]):
                # The base was rewritten. As a child of the old one, it keeps dropped work out.
                base = self._git.commit_tree(f"{base}^{{tree}}", earlier_bases[-1])
            ours, theirs = (base, work) if landing else (work, base)
            self._trials[key] = self._merge(ours, theirs, work, work_wins)
        return self._trials[key]

    def _merge(self, ours: str, theirs: str, work: str, work_wins: Collection[str]) -> TrialMerge:
        for later, earlier in ((ours, theirs), (theirs, ours)):
            if self._git.contains(later, earlier):
                return TrialMerge(self._git.content(Revision(later)), [])
        with self._scratch.take(Revision(ours)) as tree:
            git, conflicts = tree.git, []
            try:
                git(*_SETTINGS, "merge", *_OPTIONS, theirs, env=git.commit_env(ENGINE))
            except GitError:
                unmerged = git("diff", "--name-only", "-z", "--diff-filter=U")
                if not (conflicts := [name for name in unmerged.split("\0") if name]):
                    raise
                if settled := [name for name in conflicts if name in work_wins]:
                    git(*NO_HOOKS, "checkout", work, "--", *settled)
                git("add", "--sparse", "--update")
            return TrialMerge(
                git("write-tree"), [name for name in conflicts if name not in work_wins]
            )
