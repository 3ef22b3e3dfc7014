"""The folder in a run's record where commands leave files for its driver.

A run shares it with its children, so nothing is removed from it. Each journals what it has taken.
"""

import json
from pathlib import Path
from typing import TypeVar

from gauntlet import GauntletError, Run, display_path, read_text, structure, unstructure, write_text

T = TypeVar("T")


def inbox(run: Run) -> Path:
    return run.folder / "inbox"


def write_entry(path: Path, entry: object) -> None:
    write_text(path, json.dumps(unstructure(entry), ensure_ascii=False) + "\n")


def read_entry(path: Path, cls: type[T]) -> T:
    try:
        return structure(json.loads(read_text(path)), cls)
    except ValueError as error:
        remedy = "delete it, and give the command again"
        raise GauntletError(f"{display_path(path)}: damaged ({error}); {remedy}") from None
