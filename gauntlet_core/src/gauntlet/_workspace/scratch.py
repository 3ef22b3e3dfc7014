"""The scratch tree, in which anything may be tried, as git resets it between uses.

It keeps its path and what was installed in it, so a use costs only as much as the change is large.
"""

import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import attrs

from gauntlet._contracts.results import Revision
from gauntlet._workspace.git import Git, GitError
from gauntlet._workspace.tree import NO_HOOKS, Tree, ignore_pattern

_SUFFIX = ".scratch"


@attrs.frozen
class ScratchTree:
    """A scratch tree that is ready for use, at the path `tree`.

    `home` is an empty folder outside it, for files of this one use.
    """

    tree: Path
    home: Path
    _worktree: Git
    _is_secret: Callable[[str, str], bool]

    @property
    def left_out(self) -> list[str]:
        """The paths that git ignores in the worktree, and that this tree does not have."""
        return [name for name in self._worktree.ignored() if not (self.tree / name).exists()]

    def isolated(self, env: Mapping[str, str]) -> dict[str, str]:
        """Return `env` without its secrets, and with this tree in place of the worktree."""
        worktree = re.compile(rf"{re.escape(str(self._worktree.path))}(?![^/:])")
        return {
            name: worktree.sub(lambda _: str(self.tree), value)
            for name, value in env.items()
            if not self._is_secret(name, value)
        }


@attrs.frozen
class KeptPaths:
    """What a reset leaves in a scratch tree.

    `paths` are kept with all that is in them, and so is any ignored file or folder that has one of
    the `names`. The `folders` are emptied, but not removed.
    """

    paths: Sequence[str] = ()
    names: Sequence[str] = ()
    folders: Sequence[str] = ()


class ScratchTrees:
    """A run has one scratch tree, and another for each use that overlaps with others."""

    def __init__(self, worktree: Tree, kept: Callable[[Tree], Sequence[KeptPaths]]) -> None:
        self._worktree = worktree
        self._kept = kept
        self._in_use: set[Path] = set()
        self._lock = threading.Lock()

    @contextmanager
    def take(self, revision: Revision) -> Iterator[Tree]:
        """Reserve a scratch tree, and reset it to `revision`."""
        with self._lock:
            suffixes = (f"{_SUFFIX}-{number}" if number > 1 else _SUFFIX for number in count(1))
            trees = map(self._worktree.beside, suffixes)
            tree = next(tree for tree in trees if tree.path not in self._in_use)
            self._in_use.add(tree.path)
        try:
            self.reset(tree, revision)
            yield tree
        finally:
            self._in_use.discard(tree.path)

    def reset(self, tree: Tree, revision: Revision) -> None:
        target = revision.commit
        if revision.tree:
            target = self._worktree.git.commit_tree(revision.tree, revision.commit)
        if not (tree.present and self._check_out(tree, target)):
            tree.create("--detach", target, hooks=False)
            tree.claim()
        if revision.tree:
            tree.git(*NO_HOOKS, "reset", "--quiet", "--soft", revision.commit)

    def _check_out(self, tree: Tree, commit: str) -> bool:
        """Return False if an earlier use has broken the tree."""
        kept = self._kept(tree)
        patterns = [p for each in kept for p in (*each.names, *map(ignore_pattern, each.paths))]
        try:
            tree.claim()
            tree.unlock()
            checkout = ("checkout", "--quiet", "--force", "--no-recurse-submodules", "--detach")
            tree.git(*NO_HOOKS, *checkout, commit)
            tree.git("clean", "--quiet", "-ffd")
            # Any other ignored file could make a test pass that fails for whoever checks it out.
            tree.git("clean", "--quiet", "-ffdx", *(f"--exclude={each}" for each in patterns))
            for name in (name for each in kept for name in each.folders):
                (tree.path / name).mkdir(parents=True, exist_ok=True)
        except (GitError, OSError):
            return False
        return True
