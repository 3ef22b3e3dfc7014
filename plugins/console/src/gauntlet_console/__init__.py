"""The console: runs, gates and their evidence in the browser."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs

import gauntlet

if TYPE_CHECKING:
    from flask import Blueprint


@attrs.frozen(kw_only=True)
class TabNotices:
    """The other keys are gauntlet-spec's. Here the driver alone sends to those channels."""

    in_tab: bool = True
    kinds: list[str] | None = None
    desktop: bool = True
    slack: bool = True
    webhook: bool = True
    slack_webhook: str | None = attrs.field(default=None, repr=False, metadata={"secret": True})
    webhook_url: str | None = attrs.field(default=None, repr=False, metadata={"secret": True})


@attrs.frozen(kw_only=True)
class Web:
    sweep_interval_s: float = attrs.field(
        default=120, validator=[attrs.validators.ge(0), attrs.validators.le(86400)]
    )
    notify: TabNotices | None = None
    handoff: bool = False


@attrs.frozen(kw_only=True)
class ConsoleSettings:
    web: Web = Web()


class _Hooks:
    @staticmethod
    @gauntlet.hookspec
    def gauntlet_console_pages() -> Mapping[str, Blueprint | str]:
        """Return Flask blueprints, by the name that is their path and their link in the top bar.

        Their views are behind the console's login, and find the project in `flask.g.project`.
        Their templates may extend `console/base.html`.
        """
        raise NotImplementedError

    @staticmethod
    @gauntlet.hookspec
    def gauntlet_console_chores() -> Mapping[str, Sequence[str]]:
        """Return `gauntlet` commands, as lists of words, for the console's timer to start."""
        raise NotImplementedError


@gauntlet.hookimpl
def gauntlet_hookspecs() -> object:
    return _Hooks


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return ConsoleSettings


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, tuple[str, str]]:
    return {"serve": ("gauntlet_console.server.command:serve", "Open the console.")}


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_status_fields() -> dict[str, Any]:
    return {"console": "gauntlet_console.server.address:status_fields"}
