"""A pause, which holds a run and its children until a person next drives one of them."""

import os
import time

import attrs

from gauntlet import Run, events
from gauntlet_steering.inbox import inbox, read_entry, write_entry

PAUSED = "paused at your request"

# With a file for each, the end of one pause cannot undo a new one that comes at the same moment.
_PAUSED_FILE = "paused.json"
_RESUMED_FILE = "resumed.json"


@attrs.frozen(kw_only=True)
class _Moment:
    at: float


def request_pause(run: Run) -> None:
    write_entry(inbox(run) / _PAUSED_FILE, _Moment(at=time.time()))


def end_pause(run: Run, drive: events.DriveStarted) -> None:
    """End the pause, if there is one and a person began this `drive`."""
    if is_paused(run) and not drive.unattended and not _is_driven_by_its_parent(run):
        write_entry(inbox(run) / _RESUMED_FILE, _Moment(at=drive.at.timestamp()))


def is_paused(run: Run) -> bool:
    return not run.state.ended and _time_of(run, _PAUSED_FILE) > _time_of(run, _RESUMED_FILE)


def is_driven(run: Run) -> bool:
    """A person may be driving a phase of a run that has stopped."""
    return any(each.driver_state == "alive" for each in (run, *run.children().values()))


def hold(run: Run) -> str | None:
    return PAUSED if is_paused(run) else None


def _time_of(run: Run, name: str) -> float:
    path = inbox(run) / name
    return read_entry(path, _Moment).at if path.exists() else 0


def _is_driven_by_its_parent(run: Run) -> bool:
    parent = run.parent()
    return bool(parent and parent.state.driver and parent.state.driver.pid == os.getpid())
