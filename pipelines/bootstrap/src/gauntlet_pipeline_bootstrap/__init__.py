"""The `bootstrap` pipeline: build a plan that a person has already approved."""

from pathlib import Path

import gauntlet


@gauntlet.hookimpl
def gauntlet_assets() -> Path:
    return Path(__file__).with_name("assets")
