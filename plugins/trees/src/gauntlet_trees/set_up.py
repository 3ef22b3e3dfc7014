"""Preparing a tree to run code: `worktree.copy`, and `worktree.setup` when its inputs change."""

import hashlib
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from gauntlet import (
    Config,
    Fail,
    Halt,
    KeptPaths,
    Run,
    RunCommand,
    Tree,
    TreeHelper,
    digest,
    one_line,
    stays_inside,
)
from gauntlet_trees import dependencies
from gauntlet_trees.index import added_since, untrack, untracked
from gauntlet_trees.set_up_record import UNKNOWN_RECIPE, SetUpRecord

# Where 0.1.0 made worktrees.
_NESTED_WORKTREES = ".gauntlet/worktrees"


class SetUp(TreeHelper):
    def __init__(self, run: Run, config: Config, warn: Callable[[str], None]) -> None:
        super().__init__(run, config, warn)
        self._settings = settings = config.core.worktree
        self._recipe = digest(repr((settings.setup, settings.copy)))
        self._lock = threading.Lock()

    def kept(self, tree: Tree) -> KeptPaths:
        record = SetUpRecord.load(tree)
        return KeptPaths(record.paths, dependencies.FOLDERS, record.folders)

    def tidy(self, tree: Tree, *, changed: bool) -> bool:
        record = SetUpRecord.load(tree)
        if record.release_edited(tree):
            return True
        return changed and _untrack(tree, record, self.run.state.bases[-1])

    def prepare(self, tree: Tree, run_command: RunCommand) -> bool:
        with self._lock:
            record = SetUpRecord.load(tree)
            if record.recipe == UNKNOWN_RECIPE:
                record.recipe, record.inputs = self._recipe, self._inputs(tree)
                record.save(tree)
            if self._is_current(tree, record):
                return False
            self._undo(tree, record)
            has_work = self._settings.setup or self._settings.copy
            record = self._set_up(tree, run_command) if has_work else SetUpRecord()
            record.recipe, record.inputs = self._recipe, self._inputs(tree)
            record.save(tree)
            self._warn_about_missing(tree)
            return bool(self._settings.setup)

    def _set_up(self, tree: Tree, run_command: RunCommand) -> SetUpRecord:
        settings, before = self._settings, SetUpRecord.since(tree)
        found = [*before.paths, *before.folders]
        SetUpRecord(found=found).save(tree)
        self._copy_in(tree)
        try:
            # Agents have no network, so they cannot update the lock file when they edit a manifest.
            if settings.lock and tree.path == self.run.worktree and self._changed_inputs(tree):
                self._run("lock", settings.lock, tree, run_command)
                # A project's first lock file, such as go.sum, is part of the work.
                found += self._inputs(tree)
            if settings.setup:
                self._run("setup", settings.setup, tree, run_command)
            if settings.stage_setup:
                tree.git("add", "--all")
        finally:
            record = SetUpRecord.since(tree, found)
            record.save(tree)
        return record

    def _is_current(self, tree: Tree, record: SetUpRecord) -> bool:
        needed = (name for name in record.paths if Path(name).name in dependencies.FOLDERS)
        return (
            record.recipe == self._recipe
            and all((tree.path / name).exists() for name in needed)
            and record.inputs == self._inputs(tree)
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
            if (tree.path / name).is_file() and stays_inside(tree.path / name, tree.path)
        }
        if (tree.path / ".gitmodules").exists():
            inputs[".gitmodules"] = tree.git.query("submodule", "status", "--cached") or ""
        return inputs

    def _undo(self, tree: Tree, record: SetUpRecord) -> None:
        """Remove what the last set-up created: a command such as `ln -s` needs a fresh tree."""
        record.release_edited(tree)
        names = set(record.paths)
        if record.found is not None:
            record = SetUpRecord.since(tree, record.found)
            # After a crash, a plain new file may as well be a person's.
            names = {
                *record.ignored,
                *(n for n, s in record.unignored.items() if " bytes " not in s),
            }
        elif tree.path == self.run.worktree:
            names = record.untouched(tree)
        for name in names:
            tree.delete(name)
        for name in reversed(record.folders):
            with suppress(OSError):
                (tree.path / name).rmdir()
        SetUpRecord().save(tree)

    def _copy_in(self, tree: Tree) -> None:
        """Copy files that git ignores, such as `.env`, from the user's checkout."""
        root = self.run.root
        for pattern in self._settings.copy:
            sources = [p for p in root.glob(pattern) if root / _NESTED_WORKTREES not in p.parents]
            if not sources:
                self.warn(f"worktree.copy: nothing matches {pattern!r}")
            for source in sources:
                name = source.relative_to(root).as_posix() + ("/" if source.is_dir() else "")
                if tree.path != self.run.worktree and source.name in dependencies.LINKABLE_FOLDERS:
                    continue
                if tree.git.query("check-ignore", "--", name) is None and not _ignores_itself(
                    source
                ):
                    self.warn(
                        f"worktree.copy: {name} was left out, as it would be committed; "
                        "add it to .gitignore on the base branch"
                    )
                else:
                    _copy_what_is_missing(source, tree.path / name, tree.path)

    def _run(self, key: str, command: str, tree: Tree, run_command: RunCommand) -> None:
        output = self.run.folder / "setup" / "output.txt"
        result = run_command(command, output, self._settings.setup_timeout_s)
        if result.exit_code == 0:
            return
        # The readers of test reports are slow to import, and every drive loads this module.
        from gauntlet.test_results import failed_to_connect

        ending = "timed out" if result.timed_out else f"exited {result.exit_code}"
        is_offline = failed_to_connect(result.tail)
        # A builder can fix a manifest, but neither an outage nor a command that hangs.
        changed = [] if is_offline or result.timed_out else self._changed_inputs(tree)
        if names := one_line(", ".join(changed), 200):
            problem = f"worktree.{key} {ending} after changes to {names}"
            raise Fail(problem, reason="precondition", details=result.tail, evidence=output)
        place = "" if tree.path == self.run.worktree else " in the scratch tree"
        remedy = "check the network" if is_offline else "fix the command"
        problem = f"worktree.{key} {ending}{place}; {remedy} and resume"
        raise Halt("precondition", problem, details=result.tail, evidence=output)

    def _changed_inputs(self, tree: Tree) -> list[str]:
        """Return the set-up's input files that the run has changed."""
        state, pathspecs = self.run.state, self._pathspecs(tree)
        if not pathspecs or not any(step.attempts for step in state.steps):
            return []
        now = tree.git.revision().treeish
        return tree.git("diff", "--name-only", state.bases[-1], now, "--", *pathspecs).splitlines()

    def _warn_about_missing(self, tree: Tree) -> None:
        """Warn about hooks and submodules that the checkout has and the new tree lacks."""
        hooks = self._settings.hooks and tree.checkout.query("config", "core.hooksPath")
        if hooks and (self.run.root / hooks).is_dir() and not (tree.path / hooks).is_dir():
            self.warn(f"the git hooks in {hooks} will not run; add it to worktree.copy")
        has_submodules = (tree.path / ".gitmodules").exists() and tree.git.query("submodule")
        if has_submodules and not self._settings.setup:
            remedy = "set worktree.setup to `git submodule update --init`"
            self.warn(f"submodules are empty in the run's worktree; {remedy}")


def _untrack(tree: Tree, record: SetUpRecord, base: str) -> bool:
    """Unstage set-up files that an agent's `git add` staged. Return whether anything changed."""
    added, known = added_since(tree, base), len(record.unignored)
    record.exclude_checkout_links(tree, [*added, *untracked(tree)])
    names = record.unignored.keys() & {
        str(p) for name in added for p in (name, *Path(name).parents)
    }
    untrack(tree, names)
    return bool(names) or len(record.unignored) > known


def _ignores_itself(folder: Path) -> bool:
    """Whether it has a `.gitignore` for all that is in it, as `.husky/_` and `.venv` have."""
    rules = folder / ".gitignore"
    return rules.is_file() and b"*" in rules.read_bytes().split()


def _copy_what_is_missing(source: Path, target: Path, tree: Path) -> None:
    """Existing files are kept, because they are tracked or a step has edited them."""
    if not stays_inside(target, tree):
        return
    if source.is_dir() and target.is_dir():
        for child in source.iterdir():
            _copy_what_is_missing(child, target / child.name, tree)
    elif source.is_dir() and not target.exists():
        shutil.copytree(source, target, symlinks=True)
    elif source.exists() and not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, target)
