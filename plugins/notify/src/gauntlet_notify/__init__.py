"""Telling a run's owner when it stops or ends, through every installed notifier."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal

import attrs

import gauntlet

Post = Callable[[str, Mapping[str, Any]], None]
Notifier = Callable[[Mapping[str, Any], "gauntlet.Config", Post], bool]
Kind = Literal[
    "gate-reached",
    "escalation-parked",
    "parked-for-response",
    "parked-usage-limit",
    "parked-provider-unavailable",
    "parked-usage-window",
    "parked-artifact-invalid",
    "parked-waiting",
    "run-halted",
    "run-failed",
    "run-completed",
    "run-orphaned",
    # Only the console sends these two.
    "usage-window-warning",
    "gate-auto-approved",
]


def _validate_url(_: object, field: attrs.Attribute[str | None], url: str | None) -> None:
    if url and not url.lower().startswith(("https://", "http://")):
        raise ValueError(f"'{field.name}' must start with https:// or http://")


@attrs.frozen(kw_only=True)
class Channels:
    desktop: bool = True
    slack: bool = True
    webhook: bool = True
    slack_webhook: str | None = attrs.field(
        default=None, repr=False, validator=_validate_url, metadata={"secret": True}
    )
    webhook_url: str | None = attrs.field(
        default=None, repr=False, validator=_validate_url, metadata={"secret": True}
    )
    kinds: list[Kind] | None = None


@attrs.frozen(kw_only=True)
class NotifySettings:
    notify: Channels = Channels()
    quota_denials_before_escalation: int = attrs.field(default=6, validator=attrs.validators.ge(1))


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return NotifySettings


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, tuple[str, str]]:
    return {"notify": ("gauntlet_notify.command:notify", "Test the notification channels.")}


@gauntlet.hookimpl
def gauntlet_event(
    run: gauntlet.Run, event: gauntlet.events.Event, config: gauntlet.Config
) -> None:
    # Before these events, the documents that the owner must read are not yet published.
    if isinstance(event, gauntlet.events.DriveEnded | gauntlet.events.RunEnded):
        from gauntlet_notify.delivery import notify_owner

        notify_owner(run, config)


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_sweep_observers() -> dict[str, str]:
    return {"notify": "gauntlet_notify.delivery:resend_failed"}
