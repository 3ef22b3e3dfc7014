"""Finding plugins, and typed access to what they provide."""

from __future__ import annotations

import logging
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

import pluggy

from gauntlet import _hookspecs
from gauntlet._errors import GauntletError
from gauntlet._text import one_line

if TYPE_CHECKING:
    from contextlib import AbstractContextManager
    from pathlib import Path

    import click

    from gauntlet import (
        Adapter,
        AgentCall,
        Config,
        Drive,
        Judge,
        Precondition,
        Run,
        Rung,
        Step,
        StepContext,
        Variable,
    )
    from gauntlet.events import Event

T = TypeVar("T")
_log = logging.getLogger("gauntlet")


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
                        f"through {hook}; uninstall one"
                    )
                self._offers[name], self.providers[name] = offer, plugin

    def __getitem__(self, name: str) -> T:
        offer = self._offers[name]
        if not isinstance(offer, str):
            return offer
        try:
            return cast("T", pkgutil.resolve_name(offer))
        except Exception as error:
            raise GauntletError(_broken(self.providers[name], error)) from error

    def __contains__(self, name: object) -> bool:
        return name in self._offers

    def __iter__(self) -> Iterator[str]:
        return iter(self._offers)

    def __len__(self) -> int:
        return len(self._offers)


class Plugins:
    """The installed plugins, and any `extra` ones by name.

    One that cannot be loaded is listed in `problems`. It may have been a guard, so no run is
    driven until it is mended; commands that only look still work.
    """

    def __init__(self, extra: Mapping[str, object] | None = None) -> None:
        self._manager = pluggy.PluginManager("gauntlet")
        self._manager.add_hookspecs(_hookspecs)
        self.problems: list[str] = []
        # The full wheel and a plugin's own distribution may both name the same entry point.
        installed = {(point.name, point.value) for point in entry_points(group="gauntlet")}
        for name, plugin in [*sorted(installed), *(extra or {}).items()]:
            try:
                loaded = pkgutil.resolve_name(plugin) if isinstance(plugin, str) else plugin
                self._manager.register(loaded, name)
            except Exception as error:  # noqa: BLE001 - reported through `problems`
                self.problems.append(_broken(name, error))
        for specs in self._manager.hook.gauntlet_hookspecs():
            self._manager.add_hookspecs(specs)
        try:
            self._manager.check_pending()
        except pluggy.PluginValidationError as error:
            self.problems.append(f"{one_line(str(error))}; correct the hook's name")

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self._manager.list_name_plugin()]

    def hooks_of(self, name: str) -> list[str]:
        callers = self._manager.get_hookcallers(self._manager.get_plugin(name))
        return sorted(caller.name for caller in callers or [])

    def registry(self, hook: str) -> Registry[Any]:
        """Gather a hook that takes no arguments and returns a mapping, a plugin's own hook too."""
        offers = [
            (impl.plugin_name, cast("Mapping[str, Any]", impl.function()))
            for impl in getattr(self._manager.hook, hook).get_hookimpls()
        ]
        return Registry(offers, hook)

    def commands(self) -> Registry[click.Command]:
        return self.registry("gauntlet_commands")

    def settings(self) -> Registry[type]:
        return self.registry("gauntlet_settings")

    def step_types(self) -> Registry[type[Step]]:
        return self.registry("gauntlet_step_types")

    def variables(self) -> Registry[Variable]:
        return self.registry("gauntlet_variables")

    def preflights(self) -> Registry[Callable[[StepContext], Sequence[Precondition]]]:
        return self.registry("gauntlet_preflights")

    def guidance(self, ctx: StepContext) -> list[str]:
        return list(self._manager.hook.gauntlet_guidance(ctx=ctx))

    def adapters(self) -> Registry[type[Adapter]]:
        return self.registry("gauntlet_adapters")

    def rungs(self) -> Registry[type[Rung]]:
        return self.registry("gauntlet_judge_rungs")

    def asset_folders(self) -> list[Path]:
        return list(self._manager.hook.gauntlet_assets())

    def serving(self, judge: Judge | None) -> AbstractContextManager[object]:
        return (judge and self._manager.hook.gauntlet_serve_judge(judge=judge)) or nullcontext()

    def drive_wrappers(self, drive: Drive) -> list[AbstractContextManager[object]]:
        return [self.serving(drive.judge), *self._manager.hook.gauntlet_drive(drive=drive)]

    def before_agent_call(self, run: Run, call: AgentCall, config: Config) -> list[str]:
        return list(
            self._manager.hook.gauntlet_before_agent_call(run=run, call=call, config=config)
        )

    def observe(self, run: Run, event: Event, config: Config) -> None:
        """Tell each observer on its own, so that a broken one silences no other."""
        arguments = {"run": run, "event": event, "config": config}
        for impl in self._manager.hook.gauntlet_event.get_hookimpls():
            try:
                impl.function(*(arguments[name] for name in impl.argnames))
            except Exception as error:  # noqa: BLE001 - an observer never stops a run
                _log.warning("the plugin %r failed on an event: %r", impl.plugin_name, error)


def _broken(plugin: str, error: Exception) -> str:
    return f"the plugin {plugin!r} failed to load ({one_line(repr(error))}); mend or uninstall it"
