"""`gauntlet review`: one command to review a branch, a pull request or uncommitted work."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Literal

import attrs

import gauntlet

Tracker = Callable[[str, "gauntlet.Project"], str | None]


@attrs.frozen(kw_only=True)
class TrackerSettings:
    provider: Literal["linear", "none"] = "linear"
    api_key_env: str = attrs.field(
        default="LINEAR_API_KEY", validator=attrs.validators.matches_re(r"[A-Z][A-Z0-9_]*")
    )
    timeout_s: float = attrs.field(default=10, validator=attrs.validators.gt(0))
    workspace: str | None = None
    url: str = "https://api.linear.app/graphql"


@attrs.frozen(kw_only=True)
class ReviewSettings:
    issue_tracker: TrackerSettings = TrackerSettings()


class _Hooks:
    @staticmethod
    @gauntlet.hookspec
    def gauntlet_issue_trackers() -> Mapping[str, Tracker | str]:
        """Return trackers, by name.

        Each takes a reference such as `ENG-12` and the project. It returns the issue's text, or
        None if the reference is not of its kind, or raises `GauntletError`.
        """
        raise NotImplementedError


@gauntlet.hookimpl
def gauntlet_hookspecs() -> object:
    return _Hooks


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, tuple[str, str]]:
    return {
        "review": (
            "gauntlet_review.command:review",
            "Review a branch or a pull request, and fix it.",
        )
    }


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return ReviewSettings


@gauntlet.hookimpl
def gauntlet_step_types() -> dict[str, str]:
    return {"review_landing": "gauntlet_review.landing:ReviewLanding"}


@gauntlet.hookimpl
def gauntlet_issue_trackers() -> dict[str, str]:
    return {"github": "gauntlet_review.github:issue", "linear": "gauntlet_review.linear:issue"}
