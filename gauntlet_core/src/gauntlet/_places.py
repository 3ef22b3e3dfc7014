"""Where things are: the user's checkout, its config, and what belongs to no repository."""

import os
from contextlib import suppress
from pathlib import Path

from gauntlet._errors import GauntletError
from gauntlet._text import read_text

CONFIG_FILE = ".gauntlet/config.yaml"
# Not under .git, where Claude Code refuses to write.
WORKTREES = ".gauntlet/worktrees"


def find_checkout(start: Path | None = None) -> Path:
    """The top of the checkout around `start` or the current folder, even from a run's worktree."""
    here = (start or Path.cwd()).resolve()
    folders = [here, *here.parents]
    owners = [folder.parents[1] for folder in folders if folder.match(WORKTREES)]
    for folder in (*owners, *folders):
        if (folder / ".git").is_file() or (folder / ".git" / "HEAD").exists():
            return folder
    raise GauntletError("this is not a git repository; change into one, or run `git init`")


def disabled_plugins(checkout: Path) -> list[str]:
    """Read before any plugin is loaded. A fault in the file is for `Config` to tell of."""
    with suppress(GauntletError):
        if "disabled_plugins" in read_text(checkout / CONFIG_FILE):
            from gauntlet._load.yaml import YamlNode

            return YamlNode.load(checkout / CONFIG_FILE)["disabled_plugins"].read(list[str])
    return []


def state_folder() -> Path:
    """Where Gauntlet keeps what belongs to the user and to no repository."""
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    return state.resolve() / "gauntlet"
