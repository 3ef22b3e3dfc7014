"""The `quick` pipeline: implement one task, test it, review it, and stop at one gate."""

from pathlib import Path

import gauntlet


@gauntlet.hookimpl
def gauntlet_assets() -> Path:
    return Path(__file__).with_name("assets")
