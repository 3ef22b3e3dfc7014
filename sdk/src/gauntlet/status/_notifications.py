"""When the owner of a run should be notified, and the log of sent notifications."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from gauntlet import Run, digest
from gauntlet.findings import read_ledger

_KINDS = {
    "parked_gate": "gate-reached",
    "halted": "run-halted",
    "failed": "run-failed",
    "orphaned": "run-orphaned",
    "done": "run-completed",
}
_QUESTIONS = ("gate", "response")
_LOG_FILE = "notifications.jsonl"


def notification_kind(run: Run) -> str | None:
    """Return the kind of notification that a run's state calls for, such as `gate-reached`.

    Returns None for a run in progress, and for a stop that the user caused, such as Ctrl-C.
    """
    situation, step, stop = run.situation, run.state.current, run.state.stop
    if run.state.ended and run.status != "done":
        return None
    # A child tells of its own stops, and a parent of the end and of a driver that has gone.
    if run.state.start.parent and situation in ("done", "orphaned", "interrupted"):
        return None
    if stop and stop.child and situation != "interrupted":
        return None
    if situation == "interrupted":
        return "run-orphaned" if stop and stop.reason == "signal_kill" else None
    if situation == "parked_for_response" and step and read_ledger(run.step_folder(step.key)):
        return "escalation-parked"
    if situation in _KINDS:
        return _KINDS[situation]
    return situation.replace("_", "-") if "parked" in situation else None


def notification_key(run: Run) -> str:
    """Return an id for the current stop of a run, so that it is notified only once.

    It stays the same when a question is asked again, or when a retry makes no progress.
    """
    state, stop = run.state, run.state.stop
    if stop and stop.reason in _QUESTIONS:
        identity = f"{stop.step} {stop.revision} {len(state.decisions)}"
    else:
        identity = str(state.ended.at if state.ended else state.last_progress)
    return digest(f"{run.slug} {run.id} {identity}")[-12:]


def record_delivery(
    folder: Path, key: str, channel: str, message: Mapping[str, Any], *, error: str | None = None
) -> None:
    """Log in a run's `folder` that a notifier's `message` was sent, or failed with `error`.

    `key` identifies the notification, and starts with `KIND:NOTIFICATION_KEY`. It never raises.
    """
    row = {"key": key, "kind": message["kind"], "emitted_at": message["emitted_at"]}
    row |= {"channels": [channel], "status": "delivered", "by": "driver"}
    if error is not None:
        row |= {"status": "failed", "error": error}
    with suppress(OSError), (folder / _LOG_FILE).open("ab", buffering=0) as file:
        file.write(json.dumps(row).encode() + b"\n")


def delivered_channels(folder: Path, key: str) -> set[str]:
    """Return the channels that have delivered a run's notification whose key starts with `key`."""
    return {channel for channel, status, _ in _logged(folder, key) if status == "delivered"}


def failed_deliveries(folder: Path, key: str) -> dict[str, list[float]]:
    """Return when each channel has failed since it last delivered, as seconds since the epoch.

    Only a run's notifications whose key starts with `key` count.
    """
    failures: dict[str, list[float]] = {}
    for channel, status, at in _logged(folder, key):
        failures[channel] = [*failures.get(channel, []), at] if status == "failed" else []
    return {channel: times for channel, times in failures.items() if times}


def _logged(folder: Path, key: str) -> Iterator[tuple[str, str, float]]:
    with suppress(OSError):
        for line in (folder / _LOG_FILE).read_bytes().splitlines():
            with suppress(ValueError, LookupError, TypeError):
                row = json.loads(line)
                if row["key"].startswith(key):
                    at = datetime.fromisoformat(row["emitted_at"]).timestamp()
                    yield from ((channel, row["status"], at) for channel in row["channels"])
