"""Sets up a repository: `gauntlet init`, `new` and `eject`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import attrs

import gauntlet

if TYPE_CHECKING:
    from gauntlet.plans import OutsidePlan


@attrs.frozen
class UnsupportedSettings:
    """Keys from gauntlet-spec's config. They load, with a notice, so that its users can switch."""

    ignored_keys: ClassVar[Mapping[str, str]] = {
        "interrupted_step": "the work is kept unless you pass `resume --reset-interrupted`",
        "collectors": "acceptance is checked against a JUnit report",
        "web": "the console is not installed",
    }


class _Hooks:
    @staticmethod
    @gauntlet.hookspec
    def gauntlet_plan_formats() -> Mapping[str, Callable[[Path], OutsidePlan | None] | str]:
        """Return functions that read a plan for `new --from`, by the format's name.

        Each gets the file or folder. It returns None if that is not of its format, and raises
        `GauntletError` if it is but cannot be read. The first plan is used.
        """
        raise NotImplementedError


@gauntlet.hookimpl
def gauntlet_hookspecs() -> object:
    return _Hooks


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, tuple[str, str]]:
    return {
        "init": ("gauntlet_project.commands:init", "Set this repository up."),
        "new": ("gauntlet_project.new:new", "Make a PRD stub, or start from a plan that you have."),
        "eject": ("gauntlet_project.eject:eject", "Copy a built-in prompt, pipeline or policy."),
    }


@gauntlet.hookimpl
def gauntlet_checks() -> dict[str, str]:
    return {
        "junit": "gauntlet_project.checks:junit",
        "skills": "gauntlet_project.checks:skills",
        "assets": "gauntlet_project.checks:drift",
    }


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_origin_recorders() -> dict[str, str]:
    return {"origins": "gauntlet_project.origins:record_origin"}


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_test_guessers() -> dict[str, str]:
    return {"build-files": "gauntlet_project.guess:guess_config"}


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return UnsupportedSettings


@gauntlet.hookimpl
def gauntlet_assets() -> Path:
    return Path(__file__).with_name("assets")
