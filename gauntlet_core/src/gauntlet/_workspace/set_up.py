"""Making a tree fit to run code in: `worktree.copy`, and `worktree.setup` whenever it is due."""

import hashlib
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from gauntlet._errors import Fail, Halt
from gauntlet._load.config import WorktreeSettings
from gauntlet._places import NESTED_WORKTREES
from gauntlet._record.recorder import Recorder
from gauntlet._text import digest, one_line
from gauntlet._workspace import dependencies
from gauntlet._workspace.made import UNKNOWN_RECIPE, Made
from gauntlet._workspace.process import ProcessResult
from gauntlet._workspace.tree import Tree, delete

# It is given the command, the tree and the file for the output.
Execute = Callable[[str, Path, Path], ProcessResult]


class SetUp:
    def __init__(self, recorder: Recorder, settings: WorktreeSettings, execute: Execute) -> None:
        self._recorder = recorder
        self._run = recorder.run
        self._settings = settings
        self._execute = execute
        self._recipe = digest(repr((settings.setup, settings.copy)))
        self._lock = threading.Lock()

    def ensure(self, tree: Tree) -> bool:
        """Set the tree up unless it is, and return whether anything was done.

        Raises `Fail` if the run's own changes may have broken the set-up, and otherwise `Halt`.
        """
        with self._lock:
            made = Made.load(tree)
            if made.recipe == UNKNOWN_RECIPE:
                made.recipe, made.inputs = self._recipe, self._inputs(tree)
                made.save(tree)
            if self._is_current(tree, made):
                return False
            self._undo(tree, made)
            before = Made.since(tree)
            found = [*before.paths, *before.folders]
            Made(found=found).save(tree)
            self._copy_in(tree)
            command = self._settings.setup
            output = self._run.folder / "setup" / "output.txt"
            result = self._execute(command, tree.path, output) if command else None
            made = Made.since(tree, found)
            made.save(tree)
            if result and result.exit_code != 0:
                raise self._failure(tree, result, output)
            made.recipe, made.inputs = self._recipe, self._inputs(tree)
            made.save(tree)
            self._warn_of_gaps(tree)
            return True

    def _is_current(self, tree: Tree, made: Made) -> bool:
        needed = (name for name in made.paths if Path(name).name in dependencies.FOLDERS)
        return (
            made.recipe == self._recipe
            and all((tree.path / name).exists() for name in needed)
            and made.inputs == self._inputs(tree)
        )

    def _pathspecs(self, tree: Tree) -> list[str]:
        command, configured = self._settings.setup, self._settings.setup_inputs
        return dependencies.input_pathspecs(command, configured, tree.path) if command else []

    def _inputs(self, tree: Tree) -> dict[str, str]:
        if not (pathspecs := self._pathspecs(tree)):
            return {}
        listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        inputs = {
            name: hashlib.sha256((tree.path / name).read_bytes()).hexdigest()
            for name in tree.git(*listing, "--", *pathspecs).split("\0")
            if (tree.path / name).is_file()
        }
        if (tree.path / ".gitmodules").exists():
            inputs[".gitmodules"] = tree.git.query("submodule", "status", "--cached") or ""
        return inputs

    def _undo(self, tree: Tree, made: Made) -> None:
        """A set-up is written for a fresh tree: `ln -s`, for one, does harm the second time."""
        made.release_edited(tree)
        names = set(made.paths)
        if made.found is not None:
            made = Made.since(tree, made.found)
            # After a crash, a plain new file may as well be a person's.
            names = {*made.ignored, *(n for n, s in made.unignored.items() if " bytes " not in s)}
        elif tree.path == self._run.worktree:
            names = made.untouched(tree)
        for name in names:
            if (tree.path / name).parent.resolve().is_relative_to(tree.path):
                delete(tree.path / name)
        for name in reversed(made.folders):
            with suppress(OSError):
                (tree.path / name).rmdir()
        Made().save(tree)

    def _copy_in(self, tree: Tree) -> None:
        """Copy files that git ignores, such as `.env`, from the user's checkout."""
        root = self._run.root
        for pattern in self._settings.copy:
            sources = [p for p in root.glob(pattern) if root / NESTED_WORKTREES not in p.parents]
            if not sources:
                self._warn(f"worktree.copy: nothing matches {pattern!r}")
            for source in sources:
                name = source.relative_to(root).as_posix() + ("/" if source.is_dir() else "")
                if tree.path != self._run.worktree and source.name in dependencies.LENDABLE_FOLDERS:
                    continue
                if tree.git.query("check-ignore", "--", name) is None:
                    self._warn(
                        f"worktree.copy: {name} was left out, as it would be committed; "
                        "add it to .gitignore on the base branch"
                    )
                else:
                    _copy_what_is_missing(source, tree.path / name)

    def _failure(self, tree: Tree, result: ProcessResult, output: Path) -> Fail | Halt:
        ending = "timed out" if result.timed_out else f"exited {result.exit_code}"
        base, pathspecs = self._run.state.bases[-1], self._pathspecs(tree)
        compare = ("diff", "--name-only", base, tree.git.revision().treeish, "--", *pathspecs)
        changed = tree.git(*compare).splitlines() if pathspecs and self._has_begun else []
        if changed and not result.timed_out:
            problem = (
                f"worktree.setup {ending} after changes to {one_line(', '.join(changed), 200)}"
            )
            return Fail(problem, reason="precondition", details=result.tail, evidence=output)
        place = "" if tree.path == self._run.worktree else " in the scratch tree"
        problem = f"worktree.setup {ending}{place}; mend the command and resume"
        return Halt("precondition", problem, details=result.tail, evidence=output)

    @property
    def _has_begun(self) -> bool:
        return any(step.attempts for step in self._run.state.steps)

    def _warn_of_gaps(self, tree: Tree) -> None:
        """Name what the checkout has and a new tree, even after its set-up, does not."""
        hooks = self._settings.hooks and tree.git.query("config", "core.hooksPath")
        if hooks and (self._run.root / hooks).is_dir() and not (tree.path / hooks).is_dir():
            self._warn(f"the git hooks in {hooks} will not run; add it to worktree.copy")
        if (tree.path / ".gitmodules").exists() and not self._settings.setup:
            remedy = "set worktree.setup to `git submodule update --init`"
            self._warn(f"submodules are empty in the run's worktree; {remedy}")

    def _warn(self, message: str) -> None:
        if message not in self._run.state.warnings:
            self._recorder.warn(message)


def _copy_what_is_missing(source: Path, target: Path) -> None:
    """What is there already is tracked, or has been edited by a step."""
    if source.is_dir() and target.is_dir():
        for child in source.iterdir():
            _copy_what_is_missing(child, target / child.name)
    elif source.is_dir() and not target.exists():
        shutil.copytree(source, target, symlinks=True)
    elif source.exists() and not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, target)
