"""The folders of programs that the user has chosen, wherever they lie."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

from gauntlet import Config

_COMMAND_KEYS = ("test_command", "phase_test_command")
_IN_A_BIN_FOLDER = re.compile(r"(/.+/bin)(/[^/]*)?")


def tool_folders(config: Config) -> frozenset[str]:
    """Return those on the PATH, and each `bin` folder that the test commands name."""
    commands = filter(None, map(config.values.get, _COMMAND_KEYS))
    named = (folder for command in commands for folder in _bin_folders(command))
    folders = (*os.get_exec_path(), *named)
    return frozenset(folder.rstrip("/") for folder in folders if folder.startswith("/"))


def _bin_folders(command: str) -> Iterator[str]:
    words = shlex.shlex(command, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    # A command with an open quote fails by itself, and is no reason for the judge to.
    with suppress(ValueError):
        for part in (part for word in words for part in re.split("[=:]", word)):
            path = os.path.expandvars(re.sub("^~/", "$HOME/", part))
            if found := _IN_A_BIN_FOLDER.fullmatch(path):
                yield found[1]
