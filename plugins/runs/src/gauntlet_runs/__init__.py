"""The verbs that start, watch, steer and close a run, and the files that show one to people."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager

import gauntlet

Fields = Callable[[gauntlet.Run, gauntlet.Config], Mapping[str, object]]
Wait = Callable[[gauntlet.Run, gauntlet.Config, Callable[[str], None]], str | None]


class _Hooks:
    @staticmethod
    @gauntlet.hookspec
    def gauntlet_status_fields() -> Mapping[str, Fields | str]:
        """Return functions, under any name, that give fields of `status --json`.

        A list is put before what the field holds, as for `advice` and `next_actions`.
        """
        raise NotImplementedError

    @staticmethod
    @gauntlet.hookspec
    def gauntlet_waits() -> Mapping[str, Wait | str]:
        """Return functions that a driving verb calls with a parked run, and a way to print.

        One may block, and then return a note to have the run resumed. None leaves it parked.
        """
        raise NotImplementedError


@gauntlet.hookimpl
def gauntlet_hookspecs() -> object:
    return _Hooks


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, str]:
    modules = {
        "driving": ("run", "approve", "reject", "resume"),
        "closing": ("rollback", "abort", "finish", "clean"),
        "status": ("status",),
        "logs": ("logs",),
        "validate": ("validate",),
    }
    return {
        verb: f"gauntlet_runs.{module}:{verb}"
        for module, verbs in modules.items()
        for verb in verbs
    }


@gauntlet.hookimpl
def gauntlet_event(run: gauntlet.Run, event: gauntlet.events.Event) -> None:
    from gauntlet_runs.views import refresh

    refresh(run, event)


@gauntlet.hookimpl
def gauntlet_drive(drive: gauntlet.Drive) -> AbstractContextManager[object]:
    from gauntlet_runs.pull_request import drafting

    return drafting(drive.run)
