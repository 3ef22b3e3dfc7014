"""The `shell` step: run a command in the run's worktree."""

import attrs

import gauntlet


@attrs.frozen(kw_only=True)
class ShellSettings:
    test_command: str = "uv run pytest"
    phase_test_command: str | None = None


@gauntlet.hookimpl
def gauntlet_step_types() -> dict[str, str]:
    return {"shell": "gauntlet_shell.step:Shell"}


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return ShellSettings
