"""Tests a commit that the config does not fit, in the way that its own build files suggest."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gauntlet import Policy, StepContext, Tree
from gauntlet_evals.mining.lab import SETUP_FAILS, Dropped, Lab, Recipe


def guessed_lab(ctx: StepContext, commit: str) -> Lab | None:
    """Return None if there is no guess. Only the latest lab may be used, as they share a tree."""
    checkout, git_settings = ctx.git.at(ctx.run.root), ctx.config.sandbox.git_settings
    # A tree beside the run's worktree is removed with the run.
    tree = Tree(checkout, ctx.git.path, git_settings).beside(".guessed")
    _recreate(tree, commit)
    for guesser in ctx.plugins.registry("gauntlet_test_guessers").values():
        if keys := guesser(tree.path):
            setup = keys.get("worktree", {}).get("setup")
            return _GuessedLab(ctx, Recipe(setup, keys["test_command"]), tree)
    return None


class _GuessedLab(Lab):
    """It has a tree of its own, as the scratch tree always gets the config's set-up."""

    def __init__(self, ctx: StepContext, recipe: Recipe, tree: Tree) -> None:
        super().__init__(ctx)
        self.recipe = recipe
        self._tree = tree
        self._start: str | None = None
        self._installed: list[str] = []

    @contextmanager
    def _set_up(self, start: str) -> Iterator[Path]:
        tree = self._tree
        if start != self._start:
            self._start = None
            _recreate(tree, start)
            self._installed = self._install()
            self._start = start
        tree.claim()
        tree.git("read-tree", "--reset", "-u", start)
        # What an earlier run of the tests has left could change the result of this one.
        kept = (re.sub(r"[][*?\\ ]", r"\\\g<0>", name) for name in self._installed)
        tree.git("clean", "--quiet", "-ffdx", *(f"--exclude=/{pattern}" for pattern in kept))
        yield tree.path

    def _install(self) -> list[str]:
        """Run the set-up, and return the paths that it has created."""
        ctx, tree = self._ctx, self._tree
        if self.recipe.setup is None:
            return []
        result = ctx.spawn(
            self.recipe.setup,
            tree=tree.path,
            timeout_s=ctx.config.core.worktree.setup_timeout_s,
            policy=Policy(writable=(tree.path,), network=True, installs=True),
        )
        if result.exit_code != 0:
            raise Dropped(SETUP_FAILS, "".join(result.tail[-1:]))
        created = tree.git("ls-files", "-z", "--others", "--directory").split("\0")
        # Python checks bytecode by size and time in seconds, so a kept cache could be stale.
        return [name for name in created if name and Path(name).name != "__pycache__"]


def _recreate(tree: Tree, commit: str) -> None:
    tree.create("--detach", commit, hooks=False)
    tree.claim()
