"""The `review` pipeline, which `gauntlet review` fills in and runs."""

from pathlib import Path

import gauntlet


@gauntlet.hookimpl
def gauntlet_assets() -> Path:
    return Path(__file__).with_name("assets")
