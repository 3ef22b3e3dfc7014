"""A working tree that Gauntlet has added to the user's repository, and may remove."""

import os
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path

from gauntlet._places import OWNER_FILE, common_git_folder, own_git_folder
from gauntlet._text import read_text, write_text
from gauntlet._workspace.git import Git

NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")


class Tree:
    def __init__(self, checkout: Git, path: Path, env: Mapping[str, str]) -> None:
        self.path = path
        self.git = Git(path, env)
        self._checkout = checkout
        self._registry = common_git_folder(checkout.path) / "worktrees"

    @property
    def present(self) -> bool:
        """Whether it exists and was checked out to the end."""
        return (self.path / ".git").is_file() and self.own_file(OWNER_FILE).exists()

    @property
    def foreign(self) -> bool:
        """Whether it belongs to another repository, as to the one of which this is a copy."""
        own = own_git_folder(self.path)
        return own.parent != self._registry and (own / OWNER_FILE).exists()

    def own_file(self, name: str) -> Path:
        """A file beside the tree's index and HEAD, which goes when the tree does."""
        return self._registry / own_git_folder(self.path).name / name

    def create(self, *target: str, hooks: bool) -> None:
        """Check out a branch, or `--detach` and a commit. It is `present` once it is claimed."""
        self.remove()
        # Locked, so that `git worktree prune` keeps it while its disk is not mounted.
        add = ("worktree", "add", "--quiet", "--lock", "--no-checkout")
        self._checkout(*add, str(self.path), *target)
        # git-crypt looks for its keys in each working tree's own folder.
        if (keys := own_git_folder(self._checkout.path) / "git-crypt").is_dir():
            link = self.own_file(keys.name)
            link.symlink_to(os.path.relpath(keys, link.parent))
        settings = ("-c", "checkout.workers=0", *(() if hooks else NO_HOOKS))
        self.git(*settings, "checkout", "--quiet", "--force", "--no-recurse-submodules")

    def claim(self) -> None:
        """Link it to this checkout. After a move, the links still lead to the old place."""
        link, owner = self.path / ".git", self.own_file(OWNER_FILE)
        if own_git_folder(self.path) != owner.parent:
            write_text(link, f"gitdir: {owner.parent}\n")
            write_text(owner.with_name("gitdir"), f"{link}\n")
        if not owner.exists() or read_text(owner) != str(self._checkout.path):
            write_text(owner, str(self._checkout.path))

    def unlock(self) -> None:
        """Remove the locks of a git that was killed."""
        if (self.path / ".git").is_file():
            for lock in self.own_file(OWNER_FILE).parent.glob("*.lock"):
                lock.unlink(missing_ok=True)

    def remove(self) -> None:
        delete(self.path)
        self.unregister()

    def unregister(self) -> None:
        """Have git forget it. `prune` would also touch the user's other worktrees."""
        for entry in self._registry.glob("*/gitdir"):
            # By slug and name alone, as the rest changes when a repository is moved.
            if Path(read_text(entry).strip()).parent.parts[-2:] == self.path.parts[-2:]:
                shutil.rmtree(entry.parent)


def delete(path: Path) -> None:
    """Remove a file, a link or a folder, even a read-only one such as Go's module cache."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(stat.S_IRWXU)
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(stat.S_IRWXU)
        shutil.rmtree(path)
