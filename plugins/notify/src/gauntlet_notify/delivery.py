"""Sending each notification once on each channel, in background threads."""

import atexit
import logging
import os
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gauntlet import Config, GauntletError, Run
from gauntlet.status import (
    delivered_channels,
    notification_key,
    notification_kind,
    record_delivery,
    status_json,
)
from gauntlet_notify import NotifySettings
from gauntlet_notify.message import Json, notification

_EXIT_TIMEOUT_S = 5

_log = logging.getLogger("gauntlet")
_threads: list[threading.Thread] = []


def enabled_channels(config: Config) -> list[str]:
    """The installed notifiers that the config does not switch off."""
    options = config.get(NotifySettings).notify
    installed = config.plugins.registry("gauntlet_notifiers")
    return [name for name in installed if getattr(options, name, True)]


def send(config: Config, channel: str, message: Mapping[str, Any]) -> bool:
    """Send a message, and return whether the channel is set up.

    A notifier's error may contain a secret URL, so only the type of the error is reported.
    """
    notifier = config.plugins.registry("gauntlet_notifiers")[channel]
    try:
        return bool(notifier(message, config, _post))
    except Exception as error:  # noqa: BLE001 - a third-party notifier may raise anything
        cause = getattr(error, "code", None) or type(getattr(error, "reason", error)).__name__
        raise GauntletError(f"the {channel} notifier failed ({cause}); check its set-up") from None


def _post(url: str, payload: Mapping[str, Any]) -> None:
    """The HTTP client is imported late, because most runs post nothing."""
    from gauntlet_notify.posting import post

    post(url, payload)


def notify_owner(run: Run, config: Config) -> None:
    settings, kind = config.get(NotifySettings), notification_kind(run)
    muted = os.environ.get("GAUNTLET_NOTIFY_DISABLED", "").lower() not in ("", "0", "false")
    wanted = settings.notify.kinds is None or kind in settings.notify.kinds
    if muted or kind is None or not wanted:
        return
    status = status_json(run, config)
    key, message = _key(run, kind, status, settings), notification(run, kind, status)
    delivered = delivered_channels(run.folder, key)
    _threads[:] = filter(threading.Thread.is_alive, _threads)
    for channel in enabled_channels(config):
        if channel not in delivered:
            arguments = (config, channel, message, run.folder, key)
            thread = threading.Thread(target=_deliver, args=arguments, daemon=True)
            _threads.append(thread)
            thread.start()


@atexit.register
def wait_for_deliveries() -> None:
    deadline = time.monotonic() + _EXIT_TIMEOUT_S
    for thread in _threads:
        thread.join(max(deadline - time.monotonic(), 0))


def _key(run: Run, kind: str, status: Json, settings: NotifySettings) -> str:
    """A stop that repeats on automatic resumes is notified again only if it lasts, or they end."""
    if status["scheduled_resume"] is None:
        stage = "waits"
    else:
        is_prolonged = run.state.futile_resumes + 1 >= settings.quota_denials_before_escalation
        stage = "drags" if is_prolonged else "resumes"
    return f"{kind}:{notification_key(run)}:{stage}"


def _deliver(config: Config, channel: str, message: Json, folder: Path, key: str) -> None:
    try:
        if send(config, channel, message):
            record_delivery(folder, key, channel, message)
    except GauntletError as error:
        _log.warning("%s", error)
        record_delivery(folder, key, channel, message, error=str(error))
