"""The judge on a loopback port, for as long as a drive lasts."""

from contextlib import AbstractContextManager

import gauntlet


@gauntlet.hookimpl
def gauntlet_drive(drive: gauntlet.Drive) -> AbstractContextManager[object] | None:
    if drive.judge is None:
        return None
    from gauntlet_judge_service.server import serving

    return serving(drive.judge)
