"""The run's own git worktree: made on first use, rebuilt when it vanishes, removed at the end."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gauntlet._errors import GauntletError
from gauntlet._record.recorder import Recorder
from gauntlet._text import display_path, write_text
from gauntlet._workspace.git import Git, Revision

# Not under .git, where Claude Code refuses to write.
WORKTREES = ".gauntlet/worktrees"


class Worktree:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._run = run = recorder.run
        self.checkout = Git(run.root)
        self.git = Git(run.worktree)
        self.branch = run.state.start.branch
        self._refs = f"{run.slug}/{run.id}"
        self._last_stop = f"refs/gauntlet/recovery/{self._refs}/last-stop"

    @property
    def present(self) -> bool:
        return (self.git.path / ".git").is_file()

    @property
    def tip(self) -> str | None:
        """The last commit of the run's branch, if the branch exists."""
        return self.checkout.resolve(f"refs/heads/{self.branch}")

    @property
    def ready_marker(self) -> Path:
        """Exists once the tree is set up, and vanishes with it."""
        return self.git.internal_path("gauntlet-ready")

    def open(self) -> None:
        """Make sure that the worktree exists and is on the run's branch."""
        if not self.present:
            self._create()
        elif self.git.branch() != self.branch:
            raise GauntletError(
                f"the run's worktree has left its branch; run `git -C "
                f"{display_path(self.git.path)} switch {self.branch}` and try again"
            )

    def copy_in(self, patterns: Iterable[str]) -> None:
        """Copy files that git ignores, such as `.env`, from the user's checkout."""
        root = self._run.root
        for pattern in patterns:
            sources = [path for path in root.glob(pattern) if root / WORKTREES not in path.parents]
            if not sources:
                self._recorder.warn(f"worktree.copy: nothing matches {pattern!r}")
            for source in sources:
                name = source.relative_to(root).as_posix() + ("/" if source.is_dir() else "")
                if self.git.query("check-ignore", "--", name) is None:
                    self._recorder.warn(
                        f"worktree.copy: {name} was left out, as it would be committed; "
                        "add it to .gitignore on the base branch"
                    )
                elif source.is_dir():
                    shutil.copytree(source, self.git.path / name, symlinks=True, dirs_exist_ok=True)
                else:
                    (self.git.path / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(source, self.git.path / name)

    def snapshot(self) -> str:
        """Save everything in the tree under a new ref, and return the ref."""
        ref = f"refs/gauntlet/recovery/{self._refs}/{self._run.journal.length}"
        while self.git.resolve(ref):
            ref += "b"
        self.git.snapshot(ref)
        return ref

    def remember_uncommitted(self) -> None:
        """Keep uncommitted work where a rebuild of the worktree will find it."""
        if self.git.revision().dirty:
            self.git.snapshot(self._last_stop)
        else:
            self.git("update-ref", "-d", self._last_stop)

    def remove(self, *, keep_backup: bool) -> str | None:
        """Remove the worktree and the branch; return the ref that keeps the branch's commits."""
        if self.present and self.git.revision().dirty:
            self._recorder.warn(f"uncommitted work in the worktree is saved as {self.snapshot()}")
        self._unregister()
        with suppress(OSError):
            self.git.path.parent.rmdir()
        backup = None
        if tip := self.tip:
            if keep_backup:
                backup = f"refs/gauntlet/backup/{self._refs}/branch"
                self.checkout("update-ref", backup, tip)
            self.checkout("branch", "--delete", "--force", self.branch)
        return backup

    def _create(self) -> None:
        write_text(self._run.root / WORKTREES / ".gitignore", "*\n")
        self._unregister()
        if not self.tip:
            self.checkout("branch", "--no-track", self.branch, self._run.state.last_commit)
        self.checkout("worktree", "add", "--quiet", "--lock", str(self.git.path), self.branch)
        if self._run.state.current:
            head = self.git.head()
            if self.git.resolve(f"{self._last_stop}^1") == head:
                self.git.restore(Revision(head, f"{self._last_stop}^{{tree}}"))
            self._recorder.warn("the worktree had vanished and was rebuilt as of the last stop")

    def _unregister(self) -> None:
        if self.git.path.exists():
            shutil.rmtree(self.git.path)
        # Twice, because it is locked. `prune` would also touch the user's other worktrees.
        self.checkout.query("worktree", "remove", "--force", "--force", str(self.git.path))
