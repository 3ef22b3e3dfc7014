"""Keeping a submodule's settings from starting programs outside the sandbox.

`git status` in a tree also runs in each submodule, whose config a confined command can write.
"""

import re
from contextlib import suppress
from pathlib import Path

from gauntlet import Git

_GITLINK = re.compile(r"(?:^|\0)160000 \w+ \d\t([^\0]+)")
_HARMLESS = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|worktree|ignorecase|symlinks"
    r"|precomposeunicode|autocrlf)|extensions\.(objectformat|refstorage)|user\.(name|email)"
    r"|remote\..*\.(url|fetch)|branch\..*\.(remote|merge)|submodule\..*\.(url|active)"
    r"|lfs\.repositoryformatversion"
)


class Submodules:
    def __init__(self, checkout: Path | None = None) -> None:
        self._checkout = checkout
        self._listed: dict[Path, tuple[object, list[str]]] = {}

    def disarm(self, tree: Path) -> None:
        """Remove every setting that could start a program from the submodules of `tree`."""
        # In the user's own checkout, the settings are theirs.
        if tree != self._checkout:
            self._disarm_within(Git(tree), (tree.resolve(), Git(tree).own_folder))

    def _disarm_within(self, git: Git, bounds: tuple[Path, ...]) -> None:
        for name in self._names(git):
            folder = git.path.resolve() / name
            if folder.resolve() != folder or not (folder / ".git").exists():
                continue
            submodule = Git(folder)
            if link := _link_out_of(submodule, bounds):
                link.unlink()
                continue
            config = ("config", "--file", str(submodule.common_folder / "config"))
            keys = git.query(*config, "--no-includes", "--list", "--name-only", "-z") or ""
            for key in set(filter(None, keys.split("\0"))):
                if not _HARMLESS.fullmatch(key):
                    git(*config, "--unset-all", "--", key)
            self._disarm_within(submodule, bounds)

    def _names(self, git: Git) -> list[str]:
        """Listing a large index is slow, so it is done again only when that has changed."""
        with suppress(FileNotFoundError, NotADirectoryError):
            index = (git.own_folder / "index").stat()
            version = (index.st_ino, index.st_ctime_ns, index.st_size)
            if self._listed.get(git.path, (None,))[0] != version:
                entries = git.query("ls-files", "--stage", "-z") or ""
                self._listed[git.path] = version, _GITLINK.findall(entries)
            return self._listed[git.path][1]
        return []


def _link_out_of(submodule: Git, bounds: tuple[Path, ...]) -> Path | None:
    """Return the first pointer that leads git to a config outside `bounds`, if there is one."""
    config = submodule.common_folder / "config"
    pointers = {
        submodule.path / ".git": submodule.own_folder,
        submodule.own_folder / "commondir": submodule.common_folder,
        config: config.resolve(),
    }
    leading_out = (
        link for link, target in pointers.items() if not any(map(target.is_relative_to, bounds))
    )
    return next(leading_out, None)
