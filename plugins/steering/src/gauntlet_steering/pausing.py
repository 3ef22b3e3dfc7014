"""A pause, which holds a run until a person next drives it."""

import time
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import attrs

from gauntlet import Run
from gauntlet_steering.inbox import inbox, read_entry, write_entry

PAUSED = "paused at your request"

_FILE = "pause.json"


@attrs.frozen(kw_only=True)
class _Pause:
    at: float


def request_pause(run: Run) -> None:
    write_entry(inbox(run) / _FILE, _Pause(at=time.time()))


def is_paused(run: Run) -> bool:
    path = inbox(run) / _FILE
    if run.state.ended or not path.exists():
        return False
    return read_entry(path, _Pause).at > _last_attended(run).timestamp()


def hold(run: Run) -> str | None:
    return PAUSED if is_paused(run) else None


def _last_attended(run: Run) -> datetime:
    """A run that links to another's inbox is driven by that run, and so is paused with it."""
    if not inbox(run).is_symlink():
        return run.state.attended
    return _owner_attended(run.root, inbox(run).resolve().parent, run.state.driver or object())


@lru_cache(maxsize=64)
def _owner_attended(root: Path, folder: Path, _drive: object) -> datetime:
    """The owner's journal is read once for each drive of the run that asks."""
    return Run(root, folder).state.attended
