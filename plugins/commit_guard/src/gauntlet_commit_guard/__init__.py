"""Keeping secrets and huge files out of the history of a run's branch."""

from __future__ import annotations

import attrs

import gauntlet

# A review cycle's guidance would reach every reviewer and triager, who write nothing.
_BUILDING_STEPS = ("agent_task", "merge_base")


def _validate_globs(_: object, field: attrs.Attribute[list[str]], globs: list[str]) -> None:
    for glob in globs:
        if not gauntlet.is_inside(glob):
            problem = f"{glob!r} is not inside the repository; write it as in tests/fixtures/*"
            raise gauntlet.DataError(problem, (field.name,))


@attrs.frozen(kw_only=True)
class CommitRules:
    max_file_mb: float = attrs.field(default=10, validator=attrs.validators.gt(0))
    allow: list[str] = attrs.field(factory=list, validator=_validate_globs)


@attrs.frozen(kw_only=True)
class GuardSettings:
    commits: CommitRules = attrs.Factory(CommitRules)


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return GuardSettings


@gauntlet.hookimpl
def gauntlet_tree_helpers() -> dict[str, str]:
    return {"commit-guard": "gauntlet_commit_guard.guard:CommitGuard"}


@gauntlet.hookimpl
def gauntlet_guidance(ctx: gauntlet.StepContext) -> str | None:
    if ctx.state.planned.type not in _BUILDING_STEPS:
        return None
    rules = ctx.config.get(GuardSettings).commits
    allowed = ", ".join(f"`{gauntlet.one_line(glob)}`" for glob in rules.allow)
    return (
        "## What cannot be committed\n\n"
        f"No private key, access token or file over {rules.max_file_mb:g} MB can be committed, "
        "not even in a checkpoint. Have tests create such data when they run, use an obvious "
        "placeholder such as `YOUR_TOKEN` in examples, and have git ignore generated files."
        + (f" These paths are exempt: {allowed}." if allowed else "")
    )
