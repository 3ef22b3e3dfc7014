"""A throwaway git folder for a hook, which may then stage and stash but not harm the real one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gauntlet import Git, stays_inside, write_text
from gauntlet_sandbox.git_wrappers import path_with, wrapper_for_hook
from gauntlet_sandbox.submodules import Submodules

_OWN_FILES = ("HEAD", "MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "info/sparse-checkout")
_COMMON_FILES = ("shallow", "info/exclude", "info/attributes")
_REFS = ("refs/heads", "refs/tags", "refs/remotes")


class StandIn:
    """It has the repository's objects, settings, branches and tags, and a copy of its index."""

    def __init__(self, git: Git, folder: Path) -> None:
        self.folder = folder
        self.variables = {
            "GIT_DIR": str(folder),
            "GIT_INDEX_FILE": str(folder / "index"),
            "PATH": path_with(wrapper_for_hook(git, folder), os.environ),
        }
        self._git = git
        self._lent: dict[Path, Path] = {}
        self._index = git.path / os.environ.get("GIT_INDEX_FILE", git.own_folder / "index")
        self._fill()

    def lend(self, file: Path) -> Path:
        """Return a copy of `file` for the hook to edit."""
        self._lent[file] = Path(shutil.copy(file, self.folder))
        return self._lent[file]

    def take_back(self, *, staged: bool) -> None:
        """Keep the hook's edits to what it was lent, and if `staged`, stage what it has staged."""
        for file, copy in self._lent.items():
            if _is_file_in(copy, self.folder):
                shutil.copyfile(copy, file)
        if staged and _is_file_in(self.folder / "index", self.folder):
            before = self._entries(self._index)
            changed = before ^ self._entries(self.folder / "index")
            if names := sorted({entry.partition("\t")[2] for entry in changed}):
                self._git("update-index", "--add", "--remove", "--", *names)
                Submodules().disarm(self._git.path)

    def _entries(self, index: Path) -> set[str]:
        listing = self._git("ls-files", "--stage", "-z", env={"GIT_INDEX_FILE": str(index)})
        return set(listing.split("\0")) - {""}

    def _fill(self) -> None:
        git, folder = self._git, self.folder
        own, common = git.own_folder, git.common_folder
        for name in ("refs", "info", "hooks"):
            (folder / name).mkdir()
        copies = {name: own / name for name in _OWN_FILES}
        copies |= {path.name: path for path in own.glob("sharedindex.*")}
        # An agent that may commit can leave links among these.
        copies = {name: path for name, path in copies.items() if stays_inside(path, own)}
        copies |= {name: common / name for name in _COMMON_FILES}
        for name, source in (copies | {"index": self._index}).items():
            if source.is_file():
                shutil.copy2(source, folder / name)
        if (own / "git-crypt").exists():
            (folder / "git-crypt").symlink_to(own / "git-crypt")
        write_text(folder / "objects" / "info" / "alternates", f"{common / 'objects'}\n")
        refs = git("for-each-ref", "--format=%(objectname) %(refname)", *_REFS)
        (folder / "packed-refs").write_bytes(os.fsencode(f"{refs}\n"))
        settings = {
            "include.path": str(common / "config"),
            "core.bare": "false",
            "core.worktree": str(git.path),
            "core.repositoryFormatVersion": "1",
            "extensions.objectFormat": git("rev-parse", "--show-object-format"),
        }
        for key, value in settings.items():
            git("config", "--file", str(folder / "config"), key, value)


@contextmanager
def stand_in_repository(git: Git) -> Iterator[StandIn]:
    with tempfile.TemporaryDirectory(prefix="gauntlet-hook-") as folder:
        yield StandIn(git, Path(folder))


def _is_file_in(path: Path, folder: Path) -> bool:
    return path.is_file() and stays_inside(path, folder)
