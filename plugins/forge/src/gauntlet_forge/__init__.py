"""GitHub, GitLab and Gitea, and the hook through which a plugin adds another forge."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

import attrs

import gauntlet

if TYPE_CHECKING:
    from gauntlet.forges import Forge


@attrs.frozen(kw_only=True)
class ForgeSection:
    kind: str | None = None
    url: str | None = attrs.field(default=None)
    token_env: str | None = attrs.field(default=None)
    remote: str = "origin"

    @url.validator
    def _check_url(self, _: object, url: str | None) -> None:
        if url is not None and not re.fullmatch(
            r"https?://([\w.-]+|\[[\w:]+])(:\d+)?[\w./~-]*", url
        ):
            problem = "must be a web address with no login, such as https://git.example.com"
            raise gauntlet.DataError(problem, ("url",))

    @token_env.validator
    def _check_token_env(self, _: object, name: str | None) -> None:
        if name is not None and not re.fullmatch(r"(?!gh._|github_pat_)[^\W\d]\w*", name):
            problem = "must be the name of a variable, such as FORGE_TOKEN"
            raise gauntlet.DataError(problem, ("token_env",))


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


@gauntlet.hookimpl
def gauntlet_private_variables(config: gauntlet.Config) -> list[str]:
    kinds = config.plugins.offers(_Hooks.gauntlet_forges).values()
    names = [name for kind in kinds for name in kind.token_variables]
    configured = config.get(ForgeSettings).forge.token_env
    return [*names, configured] if configured else names
