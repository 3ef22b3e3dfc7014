"""Loading plugins, and calling their hooks."""

from __future__ import annotations

import logging
import pkgutil
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

import attrs
import pluggy

from gauntlet._contracts import hookspecs
from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.text import read_text
from gauntlet._project.plugin_checks import broken, check_plugin
from gauntlet._project.plugin_index import IndexEntry, read_index, write_index
from gauntlet._project.registry import CommandRegistry, Registry
from gauntlet._workspace.paths import CONFIG_FILE

# Every command loads this module, so it imports no more than it must.
if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    import click

    from gauntlet._contracts.adapter import Adapter

P = ParamSpec("P")
T = TypeVar("T")
_log = logging.getLogger("gauntlet")


class Plugins:
    """The installed plugins and any `extra` ones, by name, except those that are `disabled`.

    They are imported on first use. One that cannot be loaded is listed in `problems`. It may have
    been a safety check, so no run is driven until it is fixed; commands that only read still work.
    """

    def __init__(
        self, extra: Mapping[str, object] | None = None, disabled: Iterable[str] = ()
    ) -> None:
        self._extra = dict(extra or {})
        self._problems: list[str] = []
        self._all_loaded = False
        self.disabled: frozenset[str] = frozenset(disabled)

    def without(self, names: Iterable[str]) -> Plugins:
        """Return the same plugins, with exactly these `names` disabled."""
        names = frozenset(names)
        return self if names == self.disabled else Plugins(self._extra, names)

    @property
    def problems(self) -> list[str]:
        """A message for each plugin that failed to load."""
        self.load_all()
        return self._problems

    def load_all(self) -> None:
        _ = self._manager

    @property
    def names(self) -> list[str]:
        """The names of all plugins, including disabled and broken ones."""
        return [name for name, _ in (*_installed(), *self._extra.items())]

    def offers_of(self, plugin: str) -> dict[str, list[str]]:
        """The hooks that a plugin implements, each with the names that it offers through it."""
        return {
            hook: list(_named_offers(caller, impl))
            for hook, caller in vars(self._manager.hook).items()
            for impl in caller.get_hookimpls()
            if impl.plugin_name == plugin
        }

    def import_offers(self) -> None:
        """Import all that is offered as a string, and add what fails to `problems`."""
        for hook, caller in vars(self._manager.hook).items():
            if any(_named_offers(caller, impl) for impl in caller.get_hookimpls()):
                offers = self.commands() if hook == "gauntlet_commands" else self.registry(hook)
                for name in offers:
                    try:
                        offers[name]
                    except GauntletError as error:
                        self._problems.append(str(error))

    def require_loaded(self) -> None:
        """Raise `GauntletError` if a plugin has failed to load."""
        if self.problems:
            raise GauntletError(self.problems[0])

    def offers(self, spec: Callable[[], Mapping[str, T | str]]) -> Registry[T]:
        """Like `registry`, with the type that the hook's `spec` gives."""
        return self.registry(spec.__name__)

    def call(self, spec: Callable[P, T | None], *args: P.args, **kwargs: P.kwargs) -> list[T]:
        """Call every implementation of a hook, with keyword arguments, and return their answers."""
        return list(getattr(self._manager.hook, spec.__name__)(*args, **kwargs))

    def first(self, spec: Callable[P, T | None], *args: P.args, **kwargs: P.kwargs) -> T | None:
        """Call a hook of which the first answer wins, and return that answer."""
        return cast("T | None", getattr(self._manager.hook, spec.__name__)(*args, **kwargs))

    def broadcast(self, spec: Callable[P, None], *_: P.args, **kwargs: P.kwargs) -> None:
        """Call each implementation on its own, and only log one that raises."""
        for impl in self._implementations(spec.__name__):
            try:
                impl.function(*(kwargs[name] for name in impl.argnames))
            except Exception as error:  # noqa: BLE001 - an observer never stops a run
                _log.warning("the plugin %r failed on an event: %r", impl.plugin_name, error)

    def registry(self, hook: str) -> Registry[Any]:
        """Return what all plugins offer, by name, through a `hook` that returns a mapping.

        Raises `GauntletError` if two plugins offer the same name, or if one cannot be imported.
        """
        return Registry(self._gather(hook), hook)

    def _gather(
        self, hook: str, names: Collection[str] | None = None
    ) -> list[tuple[str, Mapping[str, Any]]]:
        impls = self._implementations(hook, names)
        return [(impl.plugin_name, _offers(impl, hook)) for impl in impls]

    def _implementations(
        self, hook: str, names: Collection[str] | None = None
    ) -> list[pluggy.HookImpl]:
        caller = getattr(self._manager_for(hook, names).hook, hook, None)
        impls = caller.get_hookimpls() if caller else []
        return sorted(impls, key=lambda impl: (not impl.tryfirst, impl.trylast))

    def _manager_for(self, hook: str, names: Collection[str] | None) -> pluggy.PluginManager:
        """One that has at least the plugins that implement `hook`, and offer any of `names`."""
        if self._all_loaded or self._index is None:
            return self._manager
        manager = pluggy.PluginManager("gauntlet")
        for name, entry in self._index.items():
            offered = entry["offers"].get(hook)
            if offered is not None and (names is None or not set(offered).isdisjoint(names)):
                try:
                    manager.register(pkgutil.resolve_name(entry["module"]), name)
                except (Exception, SystemExit):  # noqa: BLE001 - loading them all reports it
                    return self._manager
        return manager

    @cached_property
    def _index(self) -> dict[str, IndexEntry] | None:
        return None if self._extra else read_index(self.disabled)

    @cached_property
    def _manager(self) -> pluggy.PluginManager:
        manager, loaded = pluggy.PluginManager("gauntlet"), []
        self._all_loaded = True
        manager.add_hookspecs(hookspecs)
        for name, plugin in (*_installed(), *self._extra.items()):
            if name not in self.disabled:
                with self._recording_problems(name):
                    module = pkgutil.resolve_name(plugin) if isinstance(plugin, str) else plugin
                    # All specs come first, so that a plugin's fault is found when it is registered.
                    if hasattr(module, "gauntlet_hookspecs"):
                        manager.add_hookspecs(module.gauntlet_hookspecs())
                    loaded.append((name, module))
        for name, module in loaded:
            with self._recording_problems(name):
                check_plugin(manager, name, module)
                manager.register(module, name)
        if not self._problems and not self._extra:
            with suppress(GauntletError):
                if (index := _index_of(manager)) != self._index:
                    write_index(index, self.disabled)
        return manager

    @contextmanager
    def _recording_problems(self, plugin: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:  # noqa: BLE001 - reported through `problems`
            self._problems.append(broken(plugin, error))

    def commands(self) -> CommandRegistry:
        """Return the subcommands of `gauntlet`, by name."""
        return CommandRegistry(self._gather("gauntlet_commands"))

    def command(self, verb: str) -> click.Command | None:
        """Return one subcommand of `gauntlet`, or None. Unlike `commands`, it loads few plugins."""
        found = CommandRegistry(self._gather("gauntlet_commands", [verb])).get(verb)
        return found or self.commands().get(verb)

    def adapters(self) -> Registry[type[Adapter]]:
        """Return the adapter classes, by name."""
        return self.offers(hookspecs.gauntlet_adapters)

    def rungs(self) -> Registry[Any]:
        """Return the classes of the judge's rungs, by name."""
        return self.offers(hookspecs.gauntlet_judge_rungs)

    def settings(self, keys: Collection[str] | None = None) -> list[type]:
        """Return the attrs classes whose fields are the plugins' keys of the config.

        With `keys`, classes that have none of them may be left out.
        """
        impls = self._implementations("gauntlet_settings", keys)
        return [cast("type", impl.function()) for impl in impls]

    def documents(self) -> list[str]:
        """The names of the documents that plugins declare."""
        declared = self.call(hookspecs.gauntlet_documents)
        return list(dict.fromkeys(name for names in declared for name in names))

    def asset_folders(self) -> list[Path]:
        return list(map(Path, self.call(hookspecs.gauntlet_assets)))

    def serving(self, judge: Any) -> AbstractContextManager[object]:
        """Return a context manager inside which `judge`, unless it is None, has an endpoint."""
        return (judge and self.first(hookspecs.gauntlet_serve_judge, judge=judge)) or nullcontext()


@cache
def _installed() -> list[tuple[str, str]]:
    from importlib.metadata import entry_points

    # The full wheel and a plugin's own distribution may both name the same entry point.
    return sorted({(point.name, point.value) for point in entry_points(group="gauntlet")})


def _index_of(manager: pluggy.PluginManager) -> dict[str, IndexEntry]:
    index = {}
    for name, module in _installed():
        if plugin := manager.get_plugin(name):
            offers = {caller.name: list[str]() for caller in manager.get_hookcallers(plugin) or ()}
            file = sys.modules[module.partition(":")[0]].__file__ or ""
            index[name] = IndexEntry(module=module, file=file, offers=offers)
    for impl in manager.hook.gauntlet_commands.get_hookimpls():
        verbs = list(_offers(impl, "gauntlet_commands"))
        index[impl.plugin_name]["offers"]["gauntlet_commands"] = verbs
    for impl in manager.hook.gauntlet_settings.get_hookimpls():
        keys = config_keys(cast("type", impl.function()))
        index[impl.plugin_name]["offers"]["gauntlet_settings"] = keys
    return index


def config_keys(settings: type) -> list[str]:
    """Return the keys that a class of settings has, and those that it ignores."""
    return [*attrs.fields_dict(settings), *getattr(settings, "ignored_keys", {})]


def _named_offers(caller: pluggy.HookCaller, impl: pluggy.HookImpl) -> Mapping[str, Any]:
    """What a hook offers by name. That is a mapping, from a hook that takes no arguments."""
    if caller.spec is None or caller.spec.argnames:
        return {}
    try:
        offered = impl.function()
    except Exception as error:
        raise GauntletError(broken(impl.plugin_name, error)) from error
    return offered if isinstance(offered, Mapping) else {}


def disabled_plugins(checkout: Path) -> list[str]:
    """Read before any plugin is loaded. `Config` reports any mistake in the file later."""
    with suppress(GauntletError):
        if "disabled_plugins" in read_text(checkout / CONFIG_FILE):
            from gauntlet._project.yaml import YamlNode

            return YamlNode.load(checkout / CONFIG_FILE)["disabled_plugins"].read(list[str])
    return []


def _offers(impl: pluggy.HookImpl, hook: str) -> Mapping[str, Any]:
    try:
        offers = impl.function()
        if not isinstance(offers, Mapping):
            raise GauntletError(f"{hook} must return a mapping of names")
    except Exception as error:
        raise GauntletError(broken(impl.plugin_name, error)) from error
    return offers
