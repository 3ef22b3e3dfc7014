"""The judge's `llm` rung: a model decides the calls that no rule decides."""

from pathlib import Path

import gauntlet


@gauntlet.hookimpl
def gauntlet_judge_rungs() -> dict[str, str]:
    return {"llm": "gauntlet_judge_llm.rung:ModelRung"}


@gauntlet.hookimpl
def gauntlet_assets() -> Path:
    return Path(__file__).with_name("assets")


@gauntlet.hookimpl
def gauntlet_checks() -> dict[str, str]:
    return {"model-rung": "gauntlet_judge_llm.probe:probe"}
