"""What plugins offer by name through one hook."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from gauntlet._contracts.errors import GauntletError
from gauntlet._project.plugin_checks import DISABLE_ADVICE, broken

if TYPE_CHECKING:
    import click

T = TypeVar("T")

_OWN_VERBS = {verb: f"gauntlet._cli:{verb}" for verb in ("plugins", "version")}


class Registry(Mapping[str, T], Generic[T]):
    """What all plugins offer through one hook, by name; each is imported on first use."""

    def __init__(self, offers: Iterable[tuple[str, Mapping[str, T | str]]], hook: str) -> None:
        self._offers: dict[str, T | str] = {}
        self.providers: dict[str, str] = {}
        for plugin, offered in offers:
            for name, offer in offered.items():
                if name in self.providers:
                    raise GauntletError(
                        f"the plugins {self.providers[name]!r} and {plugin!r} both offer {name!r} "
                        f"through {hook}; uninstall one, or {DISABLE_ADVICE}"
                    )
                self._offers[name], self.providers[name] = offer, plugin

    def __getitem__(self, name: str) -> T:
        offer = self._offers[name]
        if not isinstance(offer, str):
            return offer
        try:
            return cast("T", pkgutil.resolve_name(offer))
        except Exception as error:
            raise GauntletError(broken(self.providers[name], error)) from error

    def __contains__(self, name: object) -> bool:
        return name in self._offers

    def __iter__(self) -> Iterator[str]:
        return iter(self._offers)

    def __len__(self) -> int:
        return len(self._offers)


class CommandRegistry(Registry["click.Command"]):
    """The verbs. One may come with a summary, by which it is listed without being imported."""

    def __init__(self, offers: Sequence[tuple[str, Mapping[str, Any]]]) -> None:
        self.summaries: dict[str, str] = {}
        targets: list[tuple[str, dict[str, Any]]] = [(plugin, dict(own)) for plugin, own in offers]
        for _, own in targets:
            for verb, offer in own.items():
                if isinstance(offer, tuple):
                    own[verb], self.summaries[verb] = offer
        super().__init__([("gauntlet", _OWN_VERBS), *targets], "gauntlet_commands")

    def __getitem__(self, name: str) -> click.Command:
        command = super().__getitem__(name)
        command.short_help = self.summaries.get(name, command.short_help)
        return command
