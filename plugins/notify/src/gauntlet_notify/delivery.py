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

from gauntlet import Config, GauntletError, Run
from gauntlet.status import notification_key, notification_kind, status_json
from gauntlet_notify import NotifySettings
from gauntlet_notify.message import Json, notification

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
        return bool(notifier(message, config, _post))
    except Exception as error:  # noqa: BLE001 - a stranger's notifier may raise anything
        cause = getattr(error, "code", None) or type(getattr(error, "reason", error)).__name__
        raise GauntletError(f"the {channel} notifier failed ({cause}); check its set-up") from None


def _post(url: str, payload: Mapping[str, Any]) -> None:
    """Most runs post nothing, and need not wait for the HTTP client to load."""
    from gauntlet_notify.posting import post

    post(url, payload)


def tell_owner(run: Run, config: Config) -> None:
    settings, kind = config.get(NotifySettings), notification_kind(run)
    muted = os.environ.get("GAUNTLET_NOTIFY_DISABLED", "").lower() not in ("", "0", "false")
    wanted = settings.notify.kinds is None or kind in settings.notify.kinds
    if muted or kind is None or not wanted:
        return
    status = status_json(run, config)
    ledger, key = run.folder / "notifications.jsonl", _key(run, kind, status, settings)
    message, delivered = notification(run, kind, status), _delivered(ledger, key)
    _under_way[:] = filter(threading.Thread.is_alive, _under_way)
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


def _key(run: Run, kind: str, status: Json, settings: NotifySettings) -> str:
    """A stop that automatic resumes meet again is news only once it drags on, or they end."""
    if status["scheduled_resume"] is None:
        stage = "waits"
    else:
        dragging = run.state.futile_resumes + 1 >= settings.quota_denials_before_escalation
        stage = "drags" if dragging else "resumes"
    return f"{kind}:{notification_key(run)}:{stage}"


def _delivered(ledger: Path, key: str) -> set[str]:
    done: set[str] = set()
    for line in ledger.read_bytes().splitlines() if ledger.exists() else ():
        with suppress(ValueError):
            row = json.loads(line)
            done.update(
                row["channels"] if (row["key"], row["status"]) == (key, "delivered") else ()
            )
    return done


def _deliver(
    config: Config, channel: str, message: Mapping[str, Any], ledger: Path, key: str
) -> None:
    row = {"key": key, "kind": message["kind"], "emitted_at": message["emitted_at"]}
    row |= {"channels": [channel], "status": "delivered", "by": "driver"}
    try:
        if not send(config, channel, message):
            return
    except GauntletError as error:
        _log.warning("%s", error)
        row |= {"status": "failed", "error": str(error)}
    with suppress(OSError), ledger.open("ab", buffering=0) as file:
        file.write(json.dumps(row).encode() + b"\n")
