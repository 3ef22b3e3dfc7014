"""`heartbeat.json`: proof that a driver still runs, and a record of when it did not."""

import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from gauntlet import Config, Run, write_text
from gauntlet_recovery import RecoverySettings
from gauntlet_recovery.awake import kept_awake

MISSED_BEATS = 4

_FILE = "heartbeat.json"


@contextmanager
def beating(run: Run, settings: RecoverySettings) -> Iterator[None]:
    over, interval_s = threading.Event(), settings.heartbeat_interval_s
    suspensions = last_beat(run).get("intervals", [])

    def beat(now: float) -> None:
        record = {"pid": os.getpid(), "at": now, "interval_s": interval_s, "intervals": suspensions}
        with suppress(OSError):
            write_text(run.folder / _FILE, json.dumps(record))

    def keep_beating(last: float) -> None:
        while not over.wait(interval_s):
            now = time.time()
            if now - last > MISSED_BEATS * interval_s:
                start, end = (datetime.fromtimestamp(t, UTC).isoformat() for t in (last, now))
                suspensions.append({"start": start, "end": end, "gap_s": round(now - last, 1)})
            beat(last := now)

    beat(time.time())
    threading.Thread(target=keep_beating, args=(time.time(),), daemon=True).start()
    try:
        with kept_awake(wanted=settings.keep_awake):
            yield
    finally:
        over.set()


def last_beat(run: Run) -> dict[str, Any]:
    try:
        return dict(json.loads((run.folder / _FILE).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def has_stopped_beating(run: Run) -> bool:
    """False for a driver that has yet to beat, as one that is setting its worktree up."""
    beat, driver = last_beat(run), run.state.driver
    if driver is None or beat.get("pid") != driver.pid or beat["at"] < driver.at.timestamp():
        return False
    return bool(time.time() - beat["at"] > MISSED_BEATS * beat["interval_s"])


def suspension_of(run: Run, config: Config) -> dict[str, Any] | None:
    beat, driven = last_beat(run), run.state.driver is not None
    if not driven and not beat.get("intervals"):
        return None
    step = run.state.current
    in_a_turn = driven and step is not None and bool(step.memory.sessions)
    quiet_s = run.quiet_s if in_a_turn else None
    signs = {
        "driver_orphaned": run.driver == "orphaned",
        "host_suspended": has_stopped_beating(run),
        "agent_silent": (quiet_s or 0) > config.get(RecoverySettings).agent_silence_s,
    }
    return {
        "classification": next((name for name, shown in signs.items() if shown), None),
        "last_heartbeat_age_s": round(time.time() - beat["at"], 3) if driven and beat else None,
        "agent_output_age_s": quiet_s,
        "intervals": beat.get("intervals", []),
    }
