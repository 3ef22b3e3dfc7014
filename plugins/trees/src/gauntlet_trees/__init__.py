"""What a run's trees need: set-up, editable installs and nested repositories."""

from __future__ import annotations

import gauntlet


@gauntlet.hookimpl
def gauntlet_tree_helpers() -> dict[str, str]:
    return {
        "set-up": "gauntlet_trees.set_up:SetUp",
        "packages": "gauntlet_trees.package_links:PackageLinks",
        "nested-repositories": "gauntlet_trees.nested:NestedRepositories",
        "ignored-files": "gauntlet_trees.ignored_files:IgnoredFiles",
        "editable-installs": "gauntlet_trees.editable:EditableInstalls",
    }


@gauntlet.hookimpl
def gauntlet_guidance(ctx: gauntlet.StepContext) -> str | None:
    from gauntlet_trees.guidance import guidance_for

    return guidance_for(ctx)


@gauntlet.hookimpl
def gauntlet_drive(drive: gauntlet.Drive) -> None:
    if drive.run.state.current is None:
        from gauntlet_trees.uncommitted import uncommitted_references

        for warning in uncommitted_references(drive.run, drive.config.core.worktree.copy):
            drive.warn(warning)
