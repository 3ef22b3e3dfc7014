"""The `commit` step: close a phase with one well-formed commit."""

from pathlib import Path
from typing import Literal

import attrs

import gauntlet

_CONVENTIONAL_PROMPTS = {
    "agent_task": "prompts/conventional-checkpoint.md",
    "commit": "prompts/conventional-message.md",
}


@attrs.frozen(kw_only=True)
class CommitSettings:
    checkpoint_commits: Literal["keep", "squash"] = "keep"
    commit_style: Literal["plain", "conventional"] = "plain"


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return CommitSettings


@gauntlet.hookimpl
def gauntlet_step_types() -> dict[str, str]:
    return {"commit": "gauntlet_commit.step:Commit"}


@gauntlet.hookimpl
def gauntlet_assets() -> Path:
    return Path(__file__).with_name("assets")


@gauntlet.hookimpl
def gauntlet_commit_message(message: str, config: "gauntlet.Config") -> str | None:
    if config.get(CommitSettings).commit_style == "plain":
        return None
    from gauntlet_commit.conventional import conventional

    return conventional(message)


@gauntlet.hookimpl
def gauntlet_guidance(ctx: "gauntlet.StepContext") -> str | None:
    prompt = _CONVENTIONAL_PROMPTS.get(ctx.state.planned.type)
    if prompt is None or ctx.config.get(CommitSettings).commit_style != "conventional":
        return None
    return ctx.assets.read(prompt).strip()
