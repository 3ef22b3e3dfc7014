"""`heartbeat.json`, which shows that a driver is running, and when it was suspended."""

import json
import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import attrs

import gauntlet
from gauntlet import Run, structure, unstructure, write_text
from gauntlet_recovery import RecoverySettings

MISSED_BEATS = 4

_FILE = "heartbeat.json"


@attrs.frozen(kw_only=True)
class Suspension:
    start: str
    end: str
    gap_s: float


@attrs.frozen(kw_only=True)
class Heartbeat:
    """A driver is `supervising` while it waits for a command or an agent, until `deadline`."""

    pid: int
    at: float
    interval_s: float
    supervising: bool
    deadline: float | None
    intervals: list[Suspension]

    @property
    def age_s(self) -> float:
        return time.time() - self.at


@contextmanager
def heartbeat_thread(drive: "gauntlet.Drive") -> Iterator[None]:
    from gauntlet_recovery.awake import keep_awake

    settings, path = drive.config.get(RecoverySettings), drive.run.folder / _FILE
    stopped, interval_s = threading.Event(), settings.heartbeat_interval_s
    suspensions = earlier.intervals if (earlier := read_heartbeat(drive.run)) else []

    def beat(now: float) -> None:
        left_s = drive.time_left_s()
        record = Heartbeat(
            pid=os.getpid(),
            at=now,
            interval_s=interval_s,
            supervising=left_s is not None,
            deadline=None if left_s is None or math.isinf(left_s) else now + left_s,
            intervals=suspensions,
        )
        with suppress(OSError):
            # On a full disk, the file's time still shows that the driver lives.
            path.touch()
            write_text(path, json.dumps(unstructure(record)))

    def beat_until_stopped(last: float) -> None:
        while not stopped.wait(interval_s):
            now = time.time()
            if now - last > MISSED_BEATS * interval_s:
                start, end = (datetime.fromtimestamp(t, UTC).isoformat() for t in (last, now))
                suspensions.append(Suspension(start=start, end=end, gap_s=round(now - last, 1)))
            beat(last := now)

    beat(time.time())
    threading.Thread(target=beat_until_stopped, args=(time.time(),), daemon=True).start()
    try:
        with keep_awake(enabled=settings.keep_awake):
            yield
    finally:
        stopped.set()


def read_heartbeat(run: Run) -> Heartbeat | None:
    path = run.folder / _FILE
    try:
        beat = structure(json.loads(path.read_bytes()), Heartbeat)
        return attrs.evolve(beat, at=max(beat.at, path.stat().st_mtime))
    except (OSError, ValueError):
        return None


def live_heartbeat(run: Run) -> Heartbeat | None:
    """Return the heartbeat of the live driver. It has none while it sets up its worktree."""
    beat, driver = read_heartbeat(run), run.state.driver
    if beat and driver and beat.pid == driver.pid and beat.at >= driver.at.timestamp():
        return beat if run.driver_state == "alive" else None
    return None
