"""What an agent gets of the user's own set-up: the login, the model and the provider."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

import attrs

from gauntlet import GauntletError, display_path, read_text, stays_inside
from gauntlet_acp.spec import Spec, UserFolder

_STRING = r'("(?:[^"\\]|\\.)*")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[]}}])")
# The ways in which the agents' settings name a variable.
_VARIABLE = re.compile(r'(?:\{env:|"envKey": "|\$\{?)([A-Z][A-Z0-9_]*)')
_ASSIGNMENT = re.compile(r"""^\s*(?:export\s+)?(\w+)\s*=\s*["']?([^\s"']+)""", re.MULTILINE)
_ALSO_TOKENS = ("access", "refresh", "authorization")


@attrs.frozen
class UserFiles:
    """The agent's files in the user's folders, which the variables `env` may have moved."""

    spec: Spec
    env: Mapping[str, str] = attrs.field(repr=False)

    def settings(self) -> dict[str, Any]:
        """Return only the `kept_settings`. Others could approve calls, or start programs."""
        found = (path / name for folder, path in self._folders() for name in folder.settings)
        everything: Any = reduce(merged, map(_read_settings, filter(Path.is_file, found)), {})
        kept = (_only(everything, key.split(".")) for key in self.spec.kept_settings)
        return reduce(merged, kept, {})

    def named_variables(self) -> list[str]:
        """Return the variables from which those settings take their keys."""
        with suppress(GauntletError):
            return _VARIABLE.findall(json.dumps(self.settings()))
        return []

    def instructions(self) -> list[Path]:
        return [path / name for folder, path in self._folders() for name in folder.instructions]

    def logins(self) -> dict[str, Path]:
        """Return each login file that exists, by the name of its copy."""
        return {
            copy: path / name
            for folder, path in self._folders()
            for name, copy in folder.logins.items()
            if (path / name).is_file()
        }

    def named_values(self) -> Iterator[tuple[str, str]]:
        """Yield each text in the settings and the logins, named as a variable for it would be."""
        yield from _texts(self.settings())
        for text in map(read_text, self.logins().values()):
            try:
                yield from _texts(json.loads(text))
            except ValueError:
                yield from _ASSIGNMENT.findall(text)

    def keep_renewed_tokens(self, home: Path, originals: Mapping[str, str]) -> None:
        """A renewed token voids the old one, so the user's file must get it, but nothing else."""
        for name, path in self.logins().items() if self.spec.refreshed else ():
            if not (home / name).is_file() or not stays_inside(home / name, home):
                continue
            with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
                before, after = json.loads(originals[name]), json.loads((home / name).read_bytes())
                logins = json.loads(path.read_bytes())
                renewed = {
                    provider: {key: after[provider][key] for key in self.spec.refreshed}
                    for provider, login in before.items()
                    if login.keys() >= set(self.spec.refreshed) and after[provider] != login
                }
                if renewed:
                    path.write_text(json.dumps(merged(logins, renewed), indent=2))

    def _folders(self) -> Iterator[tuple[UserFolder, Path]]:
        for folder in self.spec.user_folders:
            yield folder, Path(self.env.get(folder.variable) or folder.default).expanduser()


def merged(first: Any, second: Any) -> Any:
    """Merge mappings key by key, and join lists. Otherwise the second value wins."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {key: merged(first.get(key), value) for key, value in second.items()}
    return first + second if isinstance(first, list) and isinstance(second, list) else second


def _texts(data: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(data, dict):
        for name, each in data.items():
            yield from _texts(each, name)
    elif isinstance(data, list):
        for each in data:
            yield from _texts(each, key)
    elif isinstance(data, str):
        yield f"{key}_token" if key.lower() in _ALSO_TOKENS else key.replace("-", "_"), data


def _only(settings: Any, keys: list[str]) -> Any:
    if not keys:
        return settings
    if not isinstance(settings, dict) or keys[0] not in settings:
        return {}
    return {keys[0]: _only(settings[keys[0]], keys[1:])}


def _read_settings(path: Path) -> Any:
    """The agents allow comments and trailing commas in their JSON."""
    text = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), read_text(path))
    try:
        return json.loads(_LAST_COMMA.sub(r"\1", text) if text.strip() else "{}")
    except json.JSONDecodeError as error:
        place = f"{display_path(path)}:{error.lineno}"
        raise GauntletError(f"{place}: this is not JSON ({error.msg}); correct it") from None
