"""Steps that run a command of the user's: `shell`, `shell_trial` and `base_tests`."""

from __future__ import annotations

import attrs

import gauntlet

BASE_TESTS = "base_tests"


@attrs.frozen(kw_only=True)
class ShellSettings:
    test_command: str = "uv run pytest"
    phase_test_command: str | None = None


@gauntlet.hookimpl
def gauntlet_step_types() -> dict[str, str]:
    return {
        "shell": "gauntlet_shell.step:Shell",
        "shell_trial": "gauntlet_shell.trial:ShellTrial",
        BASE_TESTS: "gauntlet_shell.base:BaseTests",
    }


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return ShellSettings


@gauntlet.hookimpl
def gauntlet_guidance(ctx: gauntlet.StepContext) -> str | None:
    from gauntlet_shell.known_failures import guidance_for

    return guidance_for(ctx)
