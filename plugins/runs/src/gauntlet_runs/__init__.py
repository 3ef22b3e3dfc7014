"""The verbs that start, watch, steer and close a run, and the files that show one to people."""

from contextlib import AbstractContextManager

import gauntlet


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
