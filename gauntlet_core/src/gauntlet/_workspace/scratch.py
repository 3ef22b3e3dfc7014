"""The scratch tree, in which anything may be tried: git resets it between uses.

It keeps its path and what its set-up made, so the cost of a use follows the size of the change.
"""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import attrs

from gauntlet._workspace import dependencies
from gauntlet._workspace.git import GitError, Revision
from gauntlet._workspace.made import Made, pattern_for
from gauntlet._workspace.tree import NO_HOOKS, Tree, delete

SUFFIX = ".scratch"


@attrs.frozen
class Copy:
    """`tree` is a scratch tree. `home` is an empty folder for files of this one use.

    `left_out` are the paths that git ignores in the worktree, and that it lacks.
    """

    tree: Path
    home: Path
    left_out: list[str]
    _original: Path
    _is_secret: Callable[[str, str], bool]

    def isolated(self, env: Mapping[str, str]) -> dict[str, str]:
        """`env` without its secrets, and pointing at this tree in place of the worktree."""
        kept = {name: value for name, value in env.items() if not self._is_secret(name, value)}
        for name in kept.keys() & {"PWD", "GAUNTLET_REPO_ROOT", "PYTHONPATH"}:
            kept[name] = kept[name].replace(str(self._original), str(self.tree))
        return kept


class ScratchTrees:
    """A run has one, and another for each use that overlaps with others."""

    def __init__(self, worktree: Tree) -> None:
        self._worktree = worktree
        self._in_use: set[Path] = set()
        self._lock = threading.Lock()

    @contextmanager
    def take(self, revision: Revision) -> Iterator[Tree]:
        """One that holds `revision`, and of other files only what its set-up made."""
        with self._lock:
            suffixes = (f"{SUFFIX}-{number}" if number > 1 else SUFFIX for number in count(1))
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
        if not (tree.present and _restored(tree, target)):
            tree.create("--detach", target, hooks=False)
            tree.claim()
        if revision.tree:
            tree.git(*NO_HOOKS, "reset", "--quiet", "--soft", revision.commit)

    def furnish(self, tree: Tree, is_secret: Callable[[str, str], bool]) -> Copy:
        """Lend it the packages that were installed in the worktree by other means than set-up."""
        own, left_out = Made.load(tree).paths, []
        for name in self._worktree.git.ignored():
            source, target = self._worktree.path / name, tree.path / name
            lendable = source.name in dependencies.LENDABLE_FOLDERS and source.is_dir()
            if lendable and name.rstrip("/") not in own and target.parent.is_dir():
                delete(target)
                dependencies.lend(source, target)
            elif not target.exists():
                left_out.append(name)
        home = tree.path.with_name(f"{tree.path.name}.home")
        delete(home)
        home.mkdir()
        return Copy(tree.path, home, left_out, self._worktree.path, is_secret)


def _restored(tree: Tree, commit: str) -> bool:
    """False if what was tried there has broken it."""
    made = Made.load(tree)
    kept = [*dependencies.FOLDERS, *map(pattern_for, made.paths)]
    try:
        tree.claim()
        tree.unlock()
        checkout = ("checkout", "--quiet", "--force", "--no-recurse-submodules", "--detach")
        tree.git(*NO_HOOKS, *checkout, commit)
        tree.git("clean", "--quiet", "-ffd")
        # Any other ignored file could make a test pass that fails for whoever checks it out.
        tree.git("clean", "--quiet", "-ffdx", *(f"--exclude={pattern}" for pattern in kept))
        for name in made.folders:
            (tree.path / name).mkdir(parents=True, exist_ok=True)
    except (GitError, OSError):
        return False
    return True
