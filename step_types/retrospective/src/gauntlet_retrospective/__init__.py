"""Learning from runs, with a person in charge: `feedback`, `retrospective` and `proposals`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path

import gauntlet

Experiment = Callable[["gauntlet.Project", str, str, Path], None]
OriginRecorder = Callable[["gauntlet.Project", Path, str], Mapping[Path, str]]


class _Hooks:
    @staticmethod
    @gauntlet.hookspec
    def gauntlet_experiments() -> Mapping[str, Experiment | str]:
        """Return, as `eval`, what `proposals review --eval` calls to try a change out.

        It gets the project, the flag's value, the asset's name and a file with its new text,
        and prints the result.
        """
        raise NotImplementedError

    @staticmethod
    @gauntlet.hookspec
    def gauntlet_origin_recorders() -> Mapping[str, OriginRecorder | str]:
        """Return functions that are called when a proposal copies a built-in asset to the project.

        Each gets the project, the path of the copy and the built-in text. It writes nothing, and
        returns the text of each further file to commit with the proposal, by its path.
        """
        raise NotImplementedError


@gauntlet.hookimpl
def gauntlet_hookspecs() -> object:
    return _Hooks


@gauntlet.hookimpl
def gauntlet_step_types() -> dict[str, str]:
    return {"retrospective": "gauntlet_retrospective.step:Retrospective"}


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, tuple[str, str]]:
    return {
        "feedback": ("gauntlet_retrospective.interview:feedback", "Say how a run went."),
        "proposals": (
            "gauntlet_retrospective.commands:proposals",
            "Decide the changes that runs have proposed.",
        ),
    }


@gauntlet.hookimpl
def gauntlet_assets() -> Path:
    return Path(__file__).with_name("assets")
