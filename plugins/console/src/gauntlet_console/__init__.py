"""The web console, which shows runs, gates and their evidence in the browser."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs

import gauntlet

if TYPE_CHECKING:
    from flask import Blueprint


@attrs.frozen(kw_only=True)
class TabNotices:
    """Settings for browser notifications.

    Only `in_tab` and `kinds` have an effect. The other keys are accepted so that gauntlet-spec's
    configs load.
    """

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
        """Return Flask blueprints to add to the console, keyed by name.

        The name is the blueprint's URL prefix and its link in the top bar. Views require a login,
        and get the project from `flask.g.project`. Templates can extend `console/base.html`.
        """
        raise NotImplementedError

    @staticmethod
    @gauntlet.hookspec
    def gauntlet_console_chores() -> Mapping[str, Sequence[str]]:
        """Return `gauntlet` commands to start periodically, as lists of arguments, by name."""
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
