"""GitHub, GitLab and Gitea, and the hook through which a plugin adds another forge."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import attrs

import gauntlet

if TYPE_CHECKING:
    from gauntlet.forges import Forge


@attrs.frozen(kw_only=True)
class ForgeSection:
    kind: str | None = None
    url: str | None = None
    token_env: str | None = None
    remote: str = "origin"


@attrs.frozen(kw_only=True)
class ForgeSettings:
    """Read by `gauntlet.forges.open_forge`."""

    forge: ForgeSection = ForgeSection()


class _Hooks:
    @staticmethod
    @gauntlet.hookspec
    def gauntlet_forges() -> Mapping[str, type[Forge] | str]:
        """Return forges, by the name that the config gives as `forge.kind`."""
        raise NotImplementedError


@gauntlet.hookimpl
def gauntlet_hookspecs() -> object:
    return _Hooks


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return ForgeSettings


@gauntlet.hookimpl
def gauntlet_forges() -> Mapping[str, type[Forge] | str]:
    return {
        "gitea": "gauntlet_forge.gitea:Gitea",
        "github": "gauntlet_forge.github:GitHub",
        "gitlab": "gauntlet_forge.gitlab:GitLab",
    }
