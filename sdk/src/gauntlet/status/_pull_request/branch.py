"""What a run's branch holds of its own, apart from what was merged in from the base."""

import re
from collections.abc import Iterable
from functools import cached_property

import attrs

from gauntlet import Git, Run, printable

_NUMSTAT = re.compile(r"(\d+|-)\t(\d+|-)\t(?:\0[^\0]+\0)?([^\0]+)\0")


@attrs.frozen
class FileChange:
    path: str
    added: int
    removed: int

    @property
    def lines(self) -> int:
        return self.added + self.removed


class Branch:
    """It reads only commits, as the worktree may be gone. The run's documents are no change."""

    def __init__(self, run: Run) -> None:
        self._state, start = run.state, run.state.start
        self._git = Git(run.root)
        self._only_code = ("--", f":(exclude,literal){start.folder}")
        self.head = self._git.resolve(f"refs/heads/{start.branch}") or run.state.last_commit

    @cached_property
    def files(self) -> list[FileChange]:
        """With several bases, such as a local and a remote one, a file must differ from all."""
        diffs = [self._diff(base) for base in self._bases]
        paths = [path for path in diffs[0] if all(path in diff for diff in diffs)]
        return [min((diff[path] for diff in diffs), key=lambda each: each.lines) for path in paths]

    def commits(self, after: Iterable[str | None] = ()) -> list[tuple[str, str]]:
        """Return the hash and subject of each commit that changes code, oldest first."""
        excluded = (f"^{commit}" for commit in [*self._bases, *after] if commit)
        log = ("log", "--reverse", "--no-merges", "--no-show-signature", "--format=%H %s")
        lines = self._ask(*log, self.head, *excluded, *self._only_code).split("\n")
        return [(line[:7], line.partition(" ")[2]) for line in lines if line]

    def changed_since(self, treeish: str) -> list[str]:
        """Return those of its files that are not as they were in `treeish`."""
        changed = self._diff(treeish)
        return [file.path for file in self.files if file.path in changed]

    def files_in(self, commit: str, folder: str) -> list[str]:
        """Return the paths of the ordinary files and the folders that are directly in `folder`."""
        listing = self._ask("ls-tree", "-z", commit, "--", f"./{folder}/").split("\0")
        return [row.partition("\t")[2] for row in listing if row.startswith(("100", "040"))]

    def read(self, commit: str, path: str) -> str:
        """Return a file's text with Unix line ends and no byte order mark, or "" if it has none."""
        content = self._ask("cat-file", "blob", f"{commit}:{path}")
        return printable("\n".join(content.removeprefix("\N{BYTE ORDER MARK}").splitlines()))

    @cached_property
    def _bases(self) -> list[str]:
        """The latest commits that it shares with the base branch, here or on any remote."""
        name, recorded = self._state.start.base_branch, self._state.bases
        refs = (f"refs/heads/{name}", f"refs/remotes/*/{name}")
        # A copy of the base into which the work has been merged would leave nothing to describe.
        listing = ("for-each-ref", "--format=%(objectname)", "--no-contains", self.head, *refs)
        tips = self._ask(*listing).split()
        return self._ask("merge-base", "--all", self.head, *recorded, *tips).split() or recorded

    def _diff(self, base: str) -> dict[str, FileChange]:
        diff = ("diff-tree", "-r", "-z", "--numstat", "--find-renames", base, self.head)
        return {
            path: FileChange(path, int(added.replace("-", "0")), int(removed.replace("-", "0")))
            for added, removed, path in _NUMSTAT.findall(self._ask(*diff, *self._only_code))
        }

    def _ask(self, *args: str) -> str:
        """The commits of a run that was closed long ago may be gone, and its record still opens."""
        return self._git.query(*args) or ""
