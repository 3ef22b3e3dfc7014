"""The `standard` pipeline and its prompts: from a PRD to a reviewed, tested branch."""

from pathlib import Path

import gauntlet


@gauntlet.hookimpl
def gauntlet_assets() -> Path:
    return Path(__file__).with_name("assets")
