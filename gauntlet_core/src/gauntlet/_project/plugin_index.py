"""A cache of what each installed plugin offers, so that a command imports only those it uses.

It never decides which plugins take part in a run: a verb that drives one loads them all. It is in
the state folder and not among the user's caches, to which agents may write.
"""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from gauntlet._contracts.text import digest, write_text
from gauntlet._workspace.paths import state_folder


class IndexEntry(TypedDict):
    """`offers` has the verbs or config keys that the plugin gives through each of its hooks."""

    module: str
    file: str
    offers: dict[str, list[str]]


def read_index(disabled: Iterable[str]) -> dict[str, IndexEntry] | None:
    """Return the plugins by name, or None if any may have been installed, removed or edited."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        stored = json.loads(_file(disabled).read_bytes())
        plugins: dict[str, IndexEntry] = stored["plugins"]
        if stored["times"] == _times(plugins):
            return plugins
    return None


def write_index(plugins: dict[str, IndexEntry], disabled: Iterable[str]) -> None:
    with suppress(OSError):
        write_text(_file(disabled), json.dumps({"times": _times(plugins), "plugins": plugins}))


def _file(disabled: Iterable[str]) -> Path:
    name = digest(repr((_import_folders(), sorted(disabled))))[-12:]
    return state_folder() / "plugins" / f"{name}.json"


def _times(plugins: dict[str, IndexEntry]) -> list[int]:
    """An installer changes the time of the folder that it installs into."""
    paths = [*_import_folders(), *(entry["file"] for entry in plugins.values())]
    return [os.stat(path).st_mtime_ns for path in paths]  # noqa: PTH116 - many times faster


def _import_folders() -> list[str]:
    here = ("", str(Path.cwd()))
    return [folder for folder in sys.path if folder not in here and os.path.exists(folder)]  # noqa: PTH110
