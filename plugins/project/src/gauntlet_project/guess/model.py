"""The input and the result of test detection."""

from pathlib import Path, PurePosixPath
from urllib.parse import quote

import attrs

from gauntlet import read_text

ADD_A_REPORTER = "have test_command write JUnit XML to $GAUNTLET_JUNIT_REPORT, or set junit_report"


@attrs.frozen
class Tests:
    """How a project's tests are run.

    `setup` makes an environment inside the tree that it runs in. It is safe to run again, and
    never rewrites a lock file. `lock` updates the lock file after a manifest has changed.
    `lack` is set if the command writes no report, and says how to get one. `downloads` says that
    the command itself fetches dependencies, and so needs the network.
    """

    command: str
    junit_report: str | None = None
    setup: str | None = None
    lack: str | None = None
    lock: str | None = None
    downloads: bool = False


@attrs.frozen
class Folder:
    """The repository's root, or a subfolder that may contain a project.

    `files` lists all files that git does not ignore, relative to the root. A worktree has only
    these.
    """

    root: Path
    files: frozenset[PurePosixPath]
    name: str = "."

    @property
    def path(self) -> Path:
        return self.root / self.name

    @property
    def top(self) -> "Folder":
        return attrs.evolve(self, name=".")

    @property
    def is_top(self) -> bool:
        return self.name == "."

    @property
    def report(self) -> str:
        """A shell expression for this folder's report path, or /dev/null if none is wanted.

        Each folder has its own suffix, so that one runner does not overwrite another's report.
        """
        suffix = quote(self.name, safe="")
        own = "" if self.is_top else f"${{GAUNTLET_JUNIT_REPORT:+.{suffix}}}"
        return f'"${{GAUNTLET_JUNIT_REPORT:-/dev/null}}{own}"'

    def has(self, *patterns: str) -> bool:
        return bool(self.find(*patterns))

    def find(self, *patterns: str) -> list[PurePosixPath]:
        """The files that match these globs and that git does not ignore, from this folder."""
        paths = {path for pattern in patterns for path in self.path.glob(pattern)}
        listed = (p for p in paths if PurePosixPath(p.relative_to(self.root)) in self.files)
        return sorted(PurePosixPath(path.relative_to(self.path)) for path in listed)

    def read(self, name: str) -> str:
        """The file's text, which is empty if there is no such file."""
        path = self.path / name
        return read_text(path) if path.is_file() else ""
