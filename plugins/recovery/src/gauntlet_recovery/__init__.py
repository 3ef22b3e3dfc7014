"""Unattended runs: the heartbeat, automatic resumes, `recover` and `sweep`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Literal

import attrs
from attrs.validators import ge, gt, le

import gauntlet

SweepTask = Callable[["gauntlet.Run", "gauntlet.Config"], Sequence[str] | None]
SweepObserver = Callable[["gauntlet.Run", "gauntlet.Config"], object]

_WEEK_S = 7 * 24 * 3600


@attrs.frozen(kw_only=True)
class RecoverySettings:
    heartbeat_interval_s: float = attrs.field(default=15, validator=[gt(0), le(3600)])
    agent_silence_s: float = attrs.field(default=300, validator=gt(0))
    wedged_after_s: float = attrs.field(default=1800, validator=gt(0))
    keep_awake: bool = True
    external_scheduler: bool = False
    resume_on_quota: Literal["notify", "auto"] = "notify"
    resume_on_provider_unavailable: Literal["notify", "auto"] = "notify"
    quota_retry_interval_s: float = attrs.field(default=1800, validator=[gt(0), le(_WEEK_S)])
    max_auto_resume_attempts: int = attrs.field(default=3, validator=ge(0))


class _Hooks:
    @staticmethod
    @gauntlet.hookspec
    def gauntlet_sweep_tasks() -> Mapping[str, SweepTask | str]:
        """Return functions, by name, that give `sweep` something to do for a run.

        Each gets a run that needs no resume, and the config. It returns the arguments of a
        `gauntlet` command that is due, or None. The first one is run.
        """
        raise NotImplementedError

    @staticmethod
    @gauntlet.hookspec
    def gauntlet_sweep_observers() -> Mapping[str, SweepObserver | str]:
        """Return functions, under any name, that `sweep` calls with each run and the config.

        They come before anything else that it does, for a paused run too, and should be quick.
        """
        raise NotImplementedError


@gauntlet.hookimpl
def gauntlet_hookspecs() -> object:
    return _Hooks


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return RecoverySettings


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, tuple[str, str]]:
    return {
        "recover": ("gauntlet_recovery.recover:recover", "End a driver that is wedged."),
        "sweep": (
            "gauntlet_recovery.sweep:sweep",
            "Resume runs that are due, or whose driver has died.",
        ),
    }


@gauntlet.hookimpl
def gauntlet_drive(drive: gauntlet.Drive) -> AbstractContextManager[object]:
    from gauntlet_recovery.heartbeat import heartbeat_thread

    return heartbeat_thread(drive)


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_status_fields() -> dict[str, str]:
    return {
        "health": "gauntlet_recovery.health:status_fields",
        "schedule": "gauntlet_recovery.schedule:status_fields",
    }


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_waits() -> dict[str, str]:
    return {"providers": "gauntlet_recovery.schedule:wait_until_due"}


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_console_chores() -> dict[str, list[str]]:
    return {"sweep": ["sweep", "--all"]}
