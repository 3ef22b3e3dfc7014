"""The `commit` step: close a phase with one well-formed commit."""

from pathlib import Path

import gauntlet


@gauntlet.hookimpl
def gauntlet_step_types() -> dict[str, str]:
    return {"commit": "gauntlet_commit.step:Commit"}


@gauntlet.hookimpl
def gauntlet_assets() -> Path:
    return Path(__file__).with_name("assets")
