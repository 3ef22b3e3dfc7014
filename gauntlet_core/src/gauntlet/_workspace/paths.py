"""Where the checkout, its git folders and the user's own folders are."""

import os
from functools import lru_cache
from pathlib import Path

from gauntlet._contracts.errors import GauntletError

CONFIG_FILE = ".gauntlet/config.yaml"
# Where 0.1.0 made worktrees. One that is still there is used until its run is closed.
NESTED_WORKTREES = ".gauntlet/worktrees"
# In git's own folder for a tree that Gauntlet made. It holds the path of the user's checkout.
OWNER_FILE = "gauntlet-made"
# Beside it: what git is to ignore in that tree alone, for which git has no file of its own.
EXCLUDE_FILE = "gauntlet-exclude"
# Beside it: the sandbox's settings for Gauntlet's git. The user's own git does not read them.
SETTINGS_FILE = "gauntlet-settings"


def find_checkout(start: Path | None = None) -> Path:
    """Return the top of the user's checkout around `start`, even from inside a run's worktree."""
    here = (start or Path.cwd()).resolve()
    folders = [here, *here.parents]
    owners = [folder.parents[1] for folder in folders if folder.match(NESTED_WORKTREES)]
    for folder in (*owners, *folders):
        if (folder / ".git").is_file() or (folder / ".git" / "HEAD").exists():
            return _path_in(own_git_folder(folder) / OWNER_FILE) or folder
    raise GauntletError("this is not a git repository; change into one, or run `git init`")


def own_git_folder(tree: Path) -> Path:
    """Return the folder with a working tree's index and HEAD, without starting git."""
    return _path_in(tree / ".git", "gitdir: ") or (tree / ".git").resolve()


def common_git_folder(tree: Path) -> Path:
    """Where git keeps what all the working trees of a repository share."""
    own = own_git_folder(tree)
    return _path_in(own / "commondir") or own


def shared_record_folder(checkout: Path) -> Path:
    """Return the folder for the records that all of a repository's checkouts share."""
    return common_git_folder(checkout) / "gauntlet"


def own_record_folder(checkout: Path) -> Path:
    """Return the folder for the records of this checkout alone. It may be the shared one."""
    return own_git_folder(checkout) / "gauntlet"


def record_folders(checkout: Path) -> list[Path]:
    """Return every folder that holds records, once."""
    return list(dict.fromkeys((shared_record_folder(checkout), own_record_folder(checkout))))


def _path_in(file: Path, prefix: str = "") -> Path | None:
    text = os.fsdecode(file.read_bytes()).strip() if file.is_file() else ""
    return _resolved(file.parent, text.removeprefix(prefix)) if text else None


@lru_cache
def _resolved(folder: Path, name: str) -> Path:
    return (folder / name).resolve()


def state_folder() -> Path:
    """Return the folder for the user's own Gauntlet files, which belong to no repository."""
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    return state.resolve() / "gauntlet"


def data_folder() -> Path:
    """Return the folder for large files that Gauntlet can make again."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    return data.resolve() / "gauntlet"
