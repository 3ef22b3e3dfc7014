"""Sending each notification once on each channel, without ever holding a run up."""

import atexit
import json
import logging
import os
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from gauntlet import Config, GauntletError, Run, digest, unstructure
from gauntlet_notify import NotifySettings
from gauntlet_notify.message import kind_of, notification

PATIENCE_S = 5

_log = logging.getLogger("gauntlet")
_under_way: list[threading.Thread] = []


def channels(config: Config) -> list[str]:
    """The installed notifiers that the config does not switch off."""
    options = config.get(NotifySettings).notify
    installed = config.plugins.registry("gauntlet_notifiers")
    return [name for name in installed if getattr(options, name, True)]


def send(config: Config, channel: str, message: Mapping[str, Any]) -> bool:
    """Whether the channel is set up. Its error may quote a secret URL, so only its kind is told."""
    notifier = config.plugins.registry("gauntlet_notifiers")[channel]
    try:
        return bool(notifier(message, unstructure(config.get(NotifySettings).notify)))
    except Exception as error:  # noqa: BLE001 - a stranger's notifier may raise anything
        cause = getattr(error, "code", None) or type(getattr(error, "reason", error)).__name__
        raise GauntletError(f"the {channel} notifier failed ({cause}); check its set-up") from None


def tell_owner(run: Run, config: Config) -> None:
    settings, kind = config.get(NotifySettings), kind_of(run)
    muted = os.environ.get("GAUNTLET_NOTIFY_DISABLED", "").lower() not in ("", "0", "false")
    wanted = settings.notify.kinds is None or kind in settings.notify.kinds
    if muted or kind is None or not wanted:
        return
    ledger, key = run.folder / "notifications.jsonl", _key(run, kind, settings)
    message, delivered = notification(run, kind), _delivered(ledger, key)
    for channel in channels(config):
        if channel not in delivered:
            arguments = (config, channel, message, ledger, key)
            _under_way.append(
                thread := threading.Thread(target=_deliver, args=arguments, daemon=True)
            )
            thread.start()


@atexit.register
def let_finish() -> None:
    deadline = time.monotonic() + PATIENCE_S
    for thread in _under_way:
        thread.join(max(deadline - time.monotonic(), 0))


def _key(run: Run, kind: str, settings: NotifySettings) -> str:
    """The same stop, met again, is no news. A limit that goes on and on is told once more."""
    state, stop = run.state, run.state.stop
    dragging = kind == "parked-usage-limit" and (
        state.repeated_stops + 1 >= settings.quota_denials_before_escalation
    )
    began = state.first_stopped.isoformat() if stop and state.first_stopped else state.last_commit
    return f"{kind}:{digest(f'{began} {dragging}')[-12:]}"


def _delivered(ledger: Path, key: str) -> set[str]:
    done: set[str] = set()
    for line in ledger.read_bytes().splitlines() if ledger.exists() else ():
        with suppress(ValueError):
            row = json.loads(line)
            done.update(row["channels"] if row["key"] == key else ())
    return done


def _deliver(
    config: Config, channel: str, message: Mapping[str, Any], ledger: Path, key: str
) -> None:
    try:
        if send(config, channel, message):
            row = {"key": key, "kind": message["kind"], "emitted_at": message["emitted_at"]}
            row |= {"channels": [channel], "status": "delivered", "by": "driver"}
            with ledger.open("ab", buffering=0) as file:
                file.write(json.dumps(row).encode() + b"\n")
    except (GauntletError, OSError) as error:
        _log.warning("%s", error)
