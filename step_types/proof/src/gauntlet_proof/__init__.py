"""The `experiments` step and `gauntlet prove`: change one thing, and watch what the tests do."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

import gauntlet

if TYPE_CHECKING:
    from gauntlet.languages import Language, Selection

STEP_TYPE = "experiments"


@attrs.frozen(kw_only=True)
class ExperimentSettings:
    budget_s: float = attrs.field(default=600, validator=attrs.validators.ge(0))


@attrs.frozen(kw_only=True)
class ProofSettings:
    experiments: ExperimentSettings = ExperimentSettings()


class _Hooks:
    @staticmethod
    @gauntlet.hookspec
    def gauntlet_languages() -> Mapping[str, type[Language] | str]:
        """Return languages, by name. The experiments find functions and tests with them."""
        raise NotImplementedError

    @staticmethod
    @gauntlet.hookspec
    def gauntlet_test_runners() -> Mapping[str, Callable[[str, Selection], str] | str]:
        """Return functions that rewrite a test command to run only a `Selection` of its tests.

        Each gets the command in turn, and leaves it alone if it does not know the runner. A rewrite
        is used only if the selected tests pass with it.
        """
        raise NotImplementedError


@gauntlet.hookimpl
def gauntlet_hookspecs() -> object:
    return _Hooks


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return ProofSettings


@gauntlet.hookimpl
def gauntlet_step_types() -> dict[str, str]:
    return {STEP_TYPE: "gauntlet_proof.step:Experiments"}


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, tuple[str, str]]:
    return {
        "prove": ("gauntlet_proof.command:prove", "Check that a branch's tests notice its code.")
    }


@gauntlet.hookimpl
def gauntlet_assets() -> Path:
    return Path(__file__).with_name("assets")


@gauntlet.hookimpl
def gauntlet_guidance(ctx: gauntlet.StepContext) -> str | None:
    from gauntlet_proof.guidance import guidance_for

    return guidance_for(ctx)
