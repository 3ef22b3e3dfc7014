"""Taking new things into a run: its base with `sync`, and a person's notes with `revise`."""

from pathlib import Path

import gauntlet


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, tuple[str, str]]:
    return {
        "sync": ("gauntlet_sync.command:sync", "Merge the base branch into a run."),
        "revise": ("gauntlet_sync.command:revise", "Send a done run back, with your notes."),
    }


@gauntlet.hookimpl
def gauntlet_step_types() -> dict[str, str]:
    return {
        "merge_base": "gauntlet_sync.step:MergeBase",
        "merge_branch": "gauntlet_sync.step:MergeBranch",
    }


@gauntlet.hookimpl
def gauntlet_variables() -> dict[str, str]:
    return {
        "sync.has_code": "gauntlet_sync.step:HAS_CODE",
        "sync.needs_review": "gauntlet_sync.step:FIXED",
    }


@gauntlet.hookimpl
def gauntlet_assets() -> Path:
    return Path(__file__).with_name("assets")


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_status_fields() -> dict[str, str]:
    return {"sync": "gauntlet_sync.status:status_fields"}
