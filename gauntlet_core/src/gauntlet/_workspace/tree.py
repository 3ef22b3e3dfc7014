"""A working tree that Gauntlet has added to the user's repository, and may remove."""

import os
import re
import shutil
import stat
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gauntlet._contracts.text import read_text, stays_inside, write_text
from gauntlet._workspace.git import Git
from gauntlet._workspace.paths import (
    EXCLUDE_FILE,
    OWNER_FILE,
    SETTINGS_FILE,
    common_git_folder,
    own_git_folder,
)

# While git adds a working tree, it fails on another that is half added.
_ADDING = threading.Lock()
NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
_REMOVALS_AT_ONCE = 64


class Tree:
    """One of a run's working trees, at `path`. `git` runs in it, and `checkout` in the user's.

    `git_settings` returns what Gauntlet's git is to use in it, over the user's own settings.
    """

    def __init__(
        self, checkout: Git, path: Path, git_settings: Callable[[], Mapping[str, str]] = dict
    ) -> None:
        self._git_settings = git_settings
        self.path = path
        self.git: Git = checkout.at(path)
        self.checkout = checkout
        self._registry = common_git_folder(checkout.path) / "worktrees"

    @property
    def present(self) -> bool:
        """Whether it exists and was checked out to the end."""
        return (self.path / ".git").is_file() and self.own_file(OWNER_FILE).exists()

    @property
    def foreign(self) -> bool:
        """Whether it belongs to another repository, for example after this one was copied."""
        own = own_git_folder(self.path)
        return own.parent != self._registry and (own / OWNER_FILE).exists()

    def beside(self, suffix: str) -> "Tree":
        """Return another tree of the same run, which is removed with it."""
        return Tree(self.checkout, self.path.with_name(self.path.name + suffix), self._git_settings)

    def siblings(self) -> list["Tree"]:
        """Return the run's other trees: those on disk, and those that only git still lists."""
        known = (path for path in self._registered().values() if path.parts[-2] == self._slug)
        names = {path.name for path in (*known, *self.path.parent.glob("*"))}
        own = self.path.name
        return [self.beside(n.removeprefix(own)) for n in names if n.startswith(f"{own}.")]

    def own_file(self, name: str) -> Path:
        """Return the path of a file beside the tree's index. It is removed with the tree."""
        return self._registry / own_git_folder(self.path).name / name

    def exclude(self, names: Iterable[str]) -> None:
        """Have Gauntlet's git ignore exactly these paths in this tree, beside what git ignores."""
        file = self.own_file(EXCLUDE_FILE)
        if not (patterns := [ignore_pattern(name) for name in names]):
            file.unlink(missing_ok=True)
            return
        # The file takes the place of the user's own, and so begins with that.
        settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        chosen = self.checkout.query("config", "--type=path", "core.excludesFile")
        users_file = Path(chosen) if chosen else settings / "git" / "ignore"
        users_own = users_file.read_bytes() if users_file.is_file() else b""
        file.write_bytes(users_own + os.fsencode("\n".join(["", *patterns, ""])))

    def delete(self, name: str) -> None:
        """Remove a file, link or folder from the tree, but never by way of a link out of it."""
        if stays_inside((self.path / name).parent, self.path):
            delete(self.path / name)

    def create(self, *target: str, hooks: bool) -> None:
        """Check out a branch, or `--detach` and a commit. Then `claim` the tree."""
        self.remove()
        # Locked, so that `git worktree prune` keeps it while its disk is not mounted.
        add = ("worktree", "add", "--quiet", "--lock", "--no-checkout")
        with _ADDING:
            self.checkout(*add, str(self.path), *target)
        # git-crypt looks for its keys in each working tree's own folder.
        if (keys := own_git_folder(self.checkout.path) / "git-crypt").is_dir():
            link = self.own_file(keys.name)
            link.symlink_to(os.path.relpath(keys, link.parent))
        self._write_git_settings()
        settings = ("-c", "checkout.workers=0", *(() if hooks else NO_HOOKS))
        self.git(*settings, "checkout", "--quiet", "--force", "--no-recurse-submodules")

    def claim(self) -> None:
        """Link the tree to this checkout, and repair the links if the checkout has moved."""
        link, owner = self.path / ".git", self.own_file(OWNER_FILE)
        if own_git_folder(self.path) != owner.parent:
            write_text(link, f"gitdir: {owner.parent}\n")
            write_text(owner.with_name("gitdir"), f"{link}\n")
        if not owner.exists() or read_text(owner) != str(self.checkout.path):
            write_text(owner, str(self.checkout.path))
        self._write_git_settings()

    def unlock(self) -> None:
        """Remove the locks of a git that was killed."""
        if (self.path / ".git").is_file():
            for lock in self.own_file(OWNER_FILE).parent.glob("*.lock"):
                lock.unlink(missing_ok=True)

    def remove(self) -> None:
        delete(self.path)
        self.unregister()

    def unregister(self) -> None:
        """Remove git's record of the tree. `git worktree prune` would also touch the user's own."""
        for entry, path in self._registered().items():
            # Compare only the slug and the name, as the rest changes when a repository moves.
            if path.parts[-2:] == (self._slug, self.path.name):
                shutil.rmtree(entry)

    def _write_git_settings(self) -> None:
        file = self.own_file(SETTINGS_FILE)
        text = "".join(_config_entry(*setting) for setting in self._git_settings().items())
        if not text:
            file.unlink(missing_ok=True)
        elif not file.exists() or read_text(file) != text:
            write_text(file, text)

    @property
    def _slug(self) -> str:
        return self.path.parent.name

    def _registered(self) -> dict[Path, Path]:
        """Git's folder for each of the repository's worktrees, and where that worktree is."""
        files = self._registry.glob("*/gitdir")
        links = {file.parent: Path(read_text(file).strip()) for file in files}
        return {entry: link.parent for entry, link in links.items() if len(link.parts) > 2}


def _config_entry(key: str, value: str) -> str:
    section, *subsection, name = key.split(".")
    header = f"{section} {_quoted('.'.join(subsection))}" if subsection else section
    return f"[{header}]\n{name} = {_quoted(value)}\n"


def _quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text).replace("\n", r"\n") + '"'


def ignore_pattern(name: str) -> str:
    """The line by which git ignores this one path."""
    return "/" + re.sub(r"([][*?\\ ])", r"\\\1", name).replace("\n", "?")


def delete(path: Path) -> None:
    """Remove a file, a link or a folder, even a read-only one such as Go's module cache."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(stat.S_IRWXU)
    # On some disks each removal waits a millisecond, which for a large tree would be minutes.
    with ThreadPoolExecutor(_REMOVALS_AT_ONCE) as pool:
        for parent, folders, files in os.walk(path):
            pool.submit(_unlink_all, parent, files)
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(stat.S_IRWXU)
    shutil.rmtree(path)


def _unlink_all(folder: str, names: list[str]) -> None:
    for name in names:
        Path(folder, name).unlink()
