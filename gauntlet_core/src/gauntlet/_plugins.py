"""Finding plugins, and typed access to what they provide."""

from __future__ import annotations

import logging
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache, cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

import pluggy

from gauntlet import _hookspecs
from gauntlet._errors import GauntletError
from gauntlet._plugin_faults import SWITCH_IT_OFF, broken, check_plugin

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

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

_OWN_VERBS = {
    verb: f"gauntlet._cli:{verb}" for verb in ("completion", "plugins", "schema", "version")
}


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
                        f"through {hook}; uninstall one, or {SWITCH_IT_OFF}"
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

    def offered_by(self, plugin: str) -> list[str]:
        return [name for name, provider in self.providers.items() if provider == plugin]

    def __contains__(self, name: object) -> bool:
        return name in self._offers

    def __iter__(self) -> Iterator[str]:
        return iter(self._offers)

    def __len__(self) -> int:
        return len(self._offers)


class Commands(Registry["click.Command"]):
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


class Plugins:
    """The installed plugins and any `extra` ones, by name, less those that are `disabled`.

    They are imported on first use. One that cannot be loaded is listed in `problems`. It may have
    been a guard, so no run is driven until it is mended; commands that only look still work.
    """

    def __init__(
        self, extra: Mapping[str, object] | None = None, disabled: Iterable[str] = ()
    ) -> None:
        self._extra = dict(extra or {})
        self._problems: list[str] = []
        self.disabled = frozenset(disabled)

    def without(self, names: Iterable[str]) -> Plugins:
        """The same plugins, of which exactly these are disabled."""
        names = frozenset(names)
        return self if names == self.disabled else Plugins(self._extra, names)

    @property
    def problems(self) -> list[str]:
        _ = self._manager
        return self._problems

    @property
    def names(self) -> list[str]:
        """Disabled and broken plugins too."""
        return [name for name, _ in (*_installed(), *self._extra.items())]

    def offers_of(self, plugin: str) -> dict[str, list[str]]:
        """The hooks that a plugin implements, each with the names that it offers through it."""
        loaded = self._manager.get_plugin(plugin)
        callers = self._manager.get_hookcallers(loaded) if loaded else None
        return {
            caller.name: self.registry(caller.name).offered_by(plugin)
            if caller.spec and _is_a_registry(caller.spec.function)
            else []
            for caller in callers or []
        }

    def import_offers(self) -> None:
        """Import all that is offered as a string, and add what fails to `problems`."""
        for hook, caller in vars(self._manager.hook).items():
            if caller.spec and _is_a_registry(caller.spec.function):
                offers = self.commands() if hook == "gauntlet_commands" else self.registry(hook)
                for name in offers:
                    try:
                        offers[name]
                    except GauntletError as error:
                        self._problems.append(str(error))

    def registry(self, hook: str) -> Registry[Any]:
        """Gather a hook that takes no arguments and returns a mapping, a plugin's own hook too."""
        return Registry(self._gather(hook), hook)

    def _gather(self, hook: str) -> list[tuple[str, Mapping[str, Any]]]:
        return [(impl.plugin_name, _offers(impl, hook)) for impl in self._implementations(hook)]

    def _implementations(self, hook: str) -> list[pluggy.HookImpl]:
        caller = getattr(self._manager.hook, hook, None)
        impls = caller.get_hookimpls() if caller else []
        return sorted(impls, key=lambda impl: impl.trylast - impl.tryfirst)

    @cached_property
    def _manager(self) -> pluggy.PluginManager:
        manager, loaded = pluggy.PluginManager("gauntlet"), []
        manager.add_hookspecs(_hookspecs)
        for name, plugin in (*_installed(), *self._extra.items()):
            if name not in self.disabled:
                with self._blaming(name):
                    module = pkgutil.resolve_name(plugin) if isinstance(plugin, str) else plugin
                    # All specs come first, so that a plugin's fault is found when it is registered.
                    if hasattr(module, "gauntlet_hookspecs"):
                        manager.add_hookspecs(module.gauntlet_hookspecs())
                    loaded.append((name, module))
        for name, module in loaded:
            with self._blaming(name):
                check_plugin(manager, name, module)
                manager.register(module, name)
        return manager

    @contextmanager
    def _blaming(self, plugin: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:  # noqa: BLE001 - reported through `problems`
            self._problems.append(broken(plugin, error))

    def commands(self) -> Commands:
        return Commands(self._gather("gauntlet_commands"))

    def settings(self) -> list[type]:
        return list(reversed(self._manager.hook.gauntlet_settings()))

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
        return list(map(Path, self._manager.hook.gauntlet_assets()))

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
        for impl in self._implementations("gauntlet_event"):
            try:
                impl.function(*(arguments[name] for name in impl.argnames))
            except Exception as error:  # noqa: BLE001 - an observer never stops a run
                _log.warning("the plugin %r failed on an event: %r", impl.plugin_name, error)


@cache
def _installed() -> list[tuple[str, str]]:
    # The full wheel and a plugin's own distribution may both name the same entry point.
    return sorted({(point.name, point.value) for point in entry_points(group="gauntlet")})


def _is_a_registry(spec: Callable[..., object]) -> bool:
    return "Mapping[" in str(spec.__annotations__.get("return"))


def _offers(impl: pluggy.HookImpl, hook: str) -> Mapping[str, Any]:
    try:
        offers = impl.function()
        if not isinstance(offers, Mapping):
            raise GauntletError(f"{hook} must return a mapping of names")
    except Exception as error:
        raise GauntletError(broken(impl.plugin_name, error)) from error
    return offers
