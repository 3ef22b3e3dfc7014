"""Checks for mistakes in a plugin, and the messages for them."""

from collections.abc import Iterator
from contextlib import contextmanager

import attrs
import pluggy

from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.text import one_line

DISABLE_ADVICE = "list it in the config's disabled_plugins"
# One or two slips of the finger, where another plugin's hook would differ by a whole word.
_MISSPELT = 0.93


def broken(plugin: str, error: BaseException) -> str:
    has_plain_message = isinstance(error, GauntletError | pluggy.PluginValidationError)
    cause = one_line(str(error) if has_plain_message else repr(error))
    return f"the plugin {plugin!r} failed to load ({cause}); fix it, or {DISABLE_ADVICE}"


@contextmanager
def blaming_plugin(plugin: str) -> Iterator[None]:
    """Turn a bug in a plugin into a `GauntletError` that names the plugin."""
    try:
        yield
    except (GauntletError, OSError):
        raise
    except Exception as error:
        problem = f"the plugin {plugin!r} failed ({one_line(repr(error))})"
        raise GauntletError(f"{problem}; fix it, or {DISABLE_ADVICE}") from error


def check_plugin(manager: pluggy.PluginManager, name: str, module: object) -> None:
    """Raise `GauntletError` if the plugin must not be registered."""
    if other := manager.get_plugin(name):
        raise GauntletError(f"{_named(other)} and {_named(module)} both have that name")
    _check_hook_names(manager, module)
    if hasattr(module, "gauntlet_settings"):
        _check_settings(module.gauntlet_settings())


def _check_hook_names(manager: pluggy.PluginManager, plugin: object) -> None:
    """pluggy passes over a hook that lacks its decorator, and an optional one that is misspelt."""
    known = [name for name, caller in vars(manager.hook).items() if caller.has_spec()]
    for name in (name for name in dir(plugin) if not name.startswith("__")):
        options = manager.parse_hookimpl_opts(plugin, name)
        if options is None:
            if name in known and callable(getattr(plugin, name)):
                raise GauntletError(f"{name} lacks @gauntlet.hookimpl")
        elif options.get("wrapper") or options.get("hookwrapper"):
            raise GauntletError(f"{name} is a wrapper, which Gauntlet's hooks do not take")
        elif (hook := options.get("specname") or name) not in known:
            from difflib import get_close_matches

            similarity = _MISSPELT if options["optionalhook"] else 0
            if close := get_close_matches(hook, known, 1, similarity):
                raise GauntletError(f"there is no hook {hook}, and the nearest is {close[0]}")


def _named(plugin: object) -> str:
    return getattr(plugin, "__name__", type(plugin).__name__)


def _check_settings(settings: object) -> None:
    if not (isinstance(settings, type) and attrs.has(settings)):
        raise GauntletError("gauntlet_settings must return an attrs class")
