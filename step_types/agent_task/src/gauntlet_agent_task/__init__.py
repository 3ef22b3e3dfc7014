"""The `agent_task` step: give an agent a prompt and inputs, and keep what it makes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path

import gauntlet


class _Hooks:
    @staticmethod
    @gauntlet.hookspec
    def gauntlet_validators() -> Mapping[str, Callable[[str, str], object] | str]:
        """Return checks for `validate`, by name.

        Each takes an artifact's text and the name to call it by, and raises `GauntletError` with
        what is wrong and how to fix it.
        """
        raise NotImplementedError

    @staticmethod
    @gauntlet.hookspec
    def gauntlet_draft_mergers() -> Mapping[str, Callable[[str, str], str] | str]:
        """Return functions for `draft.merge`, by name.

        Each takes the user's draft and the agent's additions, and returns the whole document. It
        raises `GauntletError` if the additions cannot be used.
        """
        raise NotImplementedError


@gauntlet.hookimpl
def gauntlet_hookspecs() -> object:
    return _Hooks


@gauntlet.hookimpl
def gauntlet_assets() -> Path:
    return Path(__file__).with_name("assets")


@gauntlet.hookimpl
def gauntlet_step_types() -> dict[str, str]:
    return {"agent_task": "gauntlet_agent_task.step:AgentTask"}


@gauntlet.hookimpl
def gauntlet_supplied_documents(
    project: gauntlet.Project, slug: str, pipeline: gauntlet.Pipeline
) -> list[str]:
    from gauntlet_agent_task.draft import usable_drafts

    return usable_drafts(project, slug, pipeline)
