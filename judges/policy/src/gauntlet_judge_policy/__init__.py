"""The judge's policy rung: decides tool calls from their structure."""

from pathlib import Path

import gauntlet


@gauntlet.hookimpl
def gauntlet_judge_rungs() -> dict[str, str]:
    return {"policy": "gauntlet_judge_policy.rung:PolicyRung"}


@gauntlet.hookimpl
def gauntlet_assets() -> Path:
    return Path(__file__).with_name("assets")


@gauntlet.hookimpl
def gauntlet_file_formats() -> dict[str, str]:
    return {"policy": "gauntlet_judge_policy.user_rules:Policy"}
