"""Sending each notification once on each channel, in background threads."""

import atexit
import logging
import os
import threading
import time
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

from gauntlet import Config, GauntletError, Run
from gauntlet.status import (
    delivered_channels,
    failed_deliveries,
    notification_key,
    notification_kind,
    record_delivery,
    status_json,
)
from gauntlet_notify import NotifySettings
from gauntlet_notify.message import Json, notification

_EXIT_TIMEOUT_S = 5
_FIRST_WAIT_S = 60
_MAX_RESENDS = 10

_log = logging.getLogger("gauntlet")
_deliveries: list["_Delivery"] = []


class _Delivery(threading.Thread):
    def __init__(self, config: Config, channel: str, message: Json, folder: Path, key: str) -> None:
        super().__init__(daemon=True)
        self._config, self._channel, self._message = config, channel, message
        self._folder, self._key = folder, key

    def run(self) -> None:
        try:
            if send(self._config, self._channel, self._message):
                self.record()
        except GauntletError as error:
            _log.warning("%s", error)
            self.record(str(error))

    def record(self, error: str | None = None) -> None:
        record_delivery(self._folder, self._key, self._channel, self._message, error=error)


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


def notify_owner(run: Run, config: Config, only: Container[str] | None = None) -> None:
    """Send what the run's state calls for, on every channel or `only` on some."""
    settings, kind = config.get(NotifySettings), notification_kind(run)
    muted = os.environ.get("GAUNTLET_NOTIFY_DISABLED", "").lower() not in ("", "0", "false")
    wanted = settings.notify.kinds is None or kind in settings.notify.kinds
    if muted or kind is None or not wanted:
        return
    status = status_json(run, config)
    key, message = _key(run, kind, status, settings), notification(run, kind, status)
    delivered = delivered_channels(run.folder, key)
    _deliveries[:] = filter(threading.Thread.is_alive, _deliveries)
    for channel in enabled_channels(config):
        if channel not in delivered and (only is None or channel in only):
            _deliveries.append(delivery := _Delivery(config, channel, message, run.folder, key))
            delivery.start()


def resend_failed(run: Run, config: Config) -> None:
    """Send again what failed, if it is still true, waiting twice as long after each failure."""
    if run.state.closed or (kind := notification_kind(run)) is None:
        return
    failures = failed_deliveries(run.folder, f"{kind}:{notification_key(run)}")
    due = {
        channel
        for channel, times in failures.items()
        if len(times) <= _MAX_RESENDS
        and time.time() >= times[-1] + _FIRST_WAIT_S * (2 ** (len(times) - 1) - 1)
    }
    if due:
        notify_owner(run, config, due)


@atexit.register
def wait_for_deliveries() -> None:
    deadline = time.monotonic() + _EXIT_TIMEOUT_S
    for delivery in _deliveries:
        delivery.join(max(deadline - time.monotonic(), 0))
        if delivery.is_alive():
            delivery.record("it had not answered when the command ended")


def _key(run: Run, kind: str, status: Json, settings: NotifySettings) -> str:
    """A stop that repeats on automatic resumes is notified again only if it lasts, or they end."""
    if status["scheduled_resume"] is None:
        stage = "waits"
    else:
        is_prolonged = run.state.futile_resumes + 1 >= settings.quota_denials_before_escalation
        stage = "drags" if is_prolonged else "resumes"
    return f"{kind}:{notification_key(run)}:{stage}"
