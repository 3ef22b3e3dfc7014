"""The `commit` step: close a phase with one well-formed commit."""

from pathlib import Path
from typing import Literal

import attrs

import gauntlet


@attrs.frozen(kw_only=True)
class CommitSettings:
    checkpoint_commits: Literal["keep", "squash"] = "keep"


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return CommitSettings


@gauntlet.hookimpl
def gauntlet_step_types() -> dict[str, str]:
    return {"commit": "gauntlet_commit.step:Commit"}


@gauntlet.hookimpl
def gauntlet_assets() -> Path:
    return Path(__file__).with_name("assets")
