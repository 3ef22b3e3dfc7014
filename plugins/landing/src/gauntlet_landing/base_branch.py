"""The user's base branch. It is only fast-forwarded, and only when that is safe."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gauntlet import (
    Artifacts,
    GauntletError,
    Git,
    GitError,
    Revision,
    display_path,
    one_line,
    read_text,
)

# Files in git's folder for a working tree. These name a branch while HEAD is detached from it.
_BRANCH_OPERATIONS = {
    "rebase-merge/head-name": "rebase",
    "rebase-merge/update-refs": "rebase",
    "rebase-apply/head-name": "rebase",
    "BISECT_START": "bisect",
}
_WORKTREE_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
    "rebase-apply": "`git am`",
}
_PLAIN_MERGE = "git merge-file --quiet %A %O %B"


class BaseBranch:
    def __init__(self, checkout: Git, name: str) -> None:
        self.name = name
        self._git = checkout
        self._ref = f"refs/heads/{name}"

    @property
    def commit(self) -> str:
        if commit := self._git.resolve(self._ref):
            return commit
        raise GauntletError(f"the base branch {self.name} is gone; recreate it, or merge by hand")

    def contains_work(self, tip: str) -> bool:
        """Whether a branch's work is in it or in its upstream: merged, squashed or rebased."""
        bases = map(self._git.resolve, (self._ref, f"{self.name}@{{upstream}}"))
        return any(_contains_work(self._git, base, tip) for base in bases if base)

    @contextmanager
    def locked(self, tell: Callable[[str], None]) -> Iterator[None]:
        """Hold a lock, so that only one run lands at a time."""
        import filelock

        lock = filelock.FileLock(self._git.common_folder / "gauntlet" / "landing.lock")
        try:
            held = lock.acquire(timeout=1)
        except filelock.Timeout:
            tell("another run is landing; this one will follow it")
            held = lock.acquire()
        with held:
            yield

    def require_idle(self) -> None:
        """Refuse during a rebase, merge or the like, because aborting it would undo the landing."""
        common, worktree = self._git.common_folder, self._worktree()
        in_progress = [
            operation
            for folder in (common, *common.glob("worktrees/*"))
            for name, operation in _BRANCH_OPERATIONS.items()
            if (folder / name).is_file()
            and {self._ref, self.name} & set(read_text(folder / name).splitlines())
        ]
        if worktree:
            own = worktree.own_folder
            in_progress += (
                operation
                for name, operation in _WORKTREE_OPERATIONS.items()
                if (own / name).exists()
            )
        if in_progress:
            raise GauntletError(
                f"a {in_progress[0]} of {self.name} is under way; "
                "complete or abort it, and try again"
            )

    def fast_forward(self, before: str, after: str, artifacts: Artifacts) -> None:
        self.require_idle()
        if self.commit != before:
            raise GauntletError(f"{self.name} moved while the merge was being made; try again")
        worktree = self._worktree()
        if worktree is None:
            self._git("update-ref", self._ref, after, before)
            self._remove_published(artifacts)
            return
        # Untracked published documents would block the merge, so stage them first.
        published = artifacts.documents if worktree.path.samefile(self._git.path) else []
        paths = [artifacts.repo_path(name) for name in published]
        staged = worktree("ls-files", "--stage", "--", *paths).splitlines() if paths else []
        for name in published:
            if (copy := artifacts.published_path(name)).is_symlink():
                copy.unlink()
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(artifacts.path(name).read_bytes())
            worktree("add", "--sparse", "--force", "--", artifacts.repo_path(name))
        merge: tuple[str, ...] = (
            "-c",
            f"branch.{self.name}.mergeOptions=",
            "merge",
            "--quiet",
            "--ff-only",
        )
        if _changes_hooks(worktree, before, after):
            merge = ("-c", f"core.hooksPath={os.devnull}", *merge)
        try:
            worktree(*merge, "--no-autostash", "--no-overwrite-ignore", after)
        except GitError as error:
            worktree("update-index", "--force-remove", "--", *paths)
            for mode, blob, _, path in (entry.split(maxsplit=3) for entry in staged):
                worktree("update-index", "--add", "--cacheinfo", mode, blob, path)
            raise GauntletError(self._merge_error(worktree, error)) from None

    def _merge_error(self, worktree: Git, error: GitError) -> str:
        problem = f"cannot update {self.name}"
        if not worktree.path.samefile(self._git.path):
            problem += f" in {display_path(worktree.path)}"
        if names := [line[1:] for line in error.output.splitlines() if line.startswith("\t")]:
            return (
                f"{problem} without overwriting your {one_line(', '.join(names), 200)}; "
                "commit, stash or move what you have there, and try again"
            )
        return f"{problem} ({one_line(error.output, 200)}); fix that and try again"

    def _remove_published(self, artifacts: Artifacts) -> None:
        """Untracked copies of what the base now holds would stop git from switching to it."""
        for name in artifacts.documents:
            copy = artifacts.published_path(name)
            tracked = self._git("ls-files", "--", artifacts.repo_path(name))
            if not tracked and copy.is_file() and read_text(copy) == artifacts.read(name):
                copy.unlink()

    def _worktree(self) -> Git | None:
        """Return the working tree in which the branch is checked out, if any."""
        for entry in self._git("worktree", "list", "--porcelain").split("\n\n"):
            lines = entry.splitlines()
            if f"branch {self._ref}" in lines:
                path = Path(lines[0].removeprefix("worktree "))
                if not path.is_dir():
                    raise GauntletError(
                        f"{self.name} is checked out in {path}, which is gone; restore it, or run "
                        "`git worktree prune`"
                    )
                return self._git.at(path)
        return None


def _changes_hooks(git: Git, before: str, after: str) -> bool:
    """Whether the merge itself would run, outside any sandbox, a hook that an agent has written."""
    hooks = git.path / git("rev-parse", "--git-path", "hooks")
    # Husky's generated hooks, in `.husky/_`, run those in the folder above.
    folder = hooks.parent if hooks.name == "_" else hooks
    places = {path.resolve() for path in (folder, *folder.glob("*"))}
    changed = git("diff", "--name-only", "--no-renames", "-z", before, after).split("\0")
    paths = (git.path.resolve() / name for name in changed if name)
    return any(path in places or path.parent in places for path in paths)


def _without_merge_drivers(git: Git) -> list[str]:
    """In the checkout, a driver would work on an agent's files outside any sandbox."""
    keys = git.query("config", "--name-only", "--get-regexp", r"^merge\..*\.driver$") or ""
    return [word for key in keys.splitlines() for word in ("-c", f"{key}={_PLAIN_MERGE}")]


def _contains_work(git: Git, base: str, tip: str) -> bool:
    if git.contains(base, tip):
        return True
    if merged := git.query(*_without_merge_drivers(git), "merge-tree", "--write-tree", base, tip):
        return merged == git.content(Revision(base))
    # It conflicts, or git is older than 2.38. The base may have had the patch and changed since.
    if fork := git.query("merge-base", base, tip):
        return git("cherry", base, git.commit_tree(f"{tip}^{{tree}}", fork)).startswith("-")
    return False
