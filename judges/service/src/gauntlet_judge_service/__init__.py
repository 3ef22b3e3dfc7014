"""The judge on a loopback port, for a drive or by itself, and the `gauntlet judge` commands."""

from contextlib import AbstractContextManager

import gauntlet


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, str]:
    return {"judge": "gauntlet_judge_service.commands:judge"}


@gauntlet.hookimpl
def gauntlet_drive(drive: gauntlet.Drive) -> AbstractContextManager[object] | None:
    if drive.judge is None:
        return None
    from gauntlet_judge_service.server import serving

    judge = drive.judge
    return serving(judge, lambda _: judge.scope())
