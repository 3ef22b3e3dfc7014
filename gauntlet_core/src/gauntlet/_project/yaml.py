"""Reading YAML, with limits on its size, and with errors that name the file and the line."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any, Self, TypeVar

import attrs
from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, SequenceNode

from gauntlet._contracts.data import DataError, KeyPath, dotted, structure
from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.text import display_path, one_line, read_text

T = TypeVar("T")

MAX_DEPTH = 50
MAX_VALUES = 200_000

_REMEDIES = {
    r"\A\s*```": "remove the Markdown fence around it",
    r"(?m)^ *\xa0|:\xa0": "it holds no-break spaces, so retype them as plain ones",
    r"(?m)^ *\t": "indent with spaces, not tabs",
    "": "check the indentation and the quotes",
}


@attrs.frozen
class YamlNode:
    """A `value` in a YAML document, which knows the file and the line that it came from."""

    value: Any
    _origin: str
    _text: str
    _first_line: int = 1
    _path: KeyPath = ()

    @classmethod
    def load(cls, path: Path) -> Self:
        """Return the document in a file. Raises `GauntletError` if it is invalid or too large."""
        return cls.parse(read_text(path), display_path(path))

    @classmethod
    def parse(cls, text: str, origin: str, *, first_line: int = 1) -> Self:
        """Return the document in `text`, which starts at `first_line` of the file named `origin`.

        Raises `GauntletError` if it is invalid or too large.
        """
        try:
            value = _load(text)
        except MaxDepthExceededError:
            raise GauntletError(f"{origin}: nested over {MAX_DEPTH} deep; flatten it") from None
        except MarkedYAMLError as error:
            line = first_line + (error.problem_mark or error.context_mark).line
            problem = one_line(error.problem or error.context, 120)
            remedy = next(remedy for cause, remedy in _REMEDIES.items() if re.search(cause, text))
            raise GauntletError(f"{origin}:{line}: not valid YAML ({problem}); {remedy}") from None
        except (YAMLError, ValueError, TypeError) as error:
            raise GauntletError(f"{origin}: not valid YAML ({one_line(str(error))})") from None
        if _exceeds_limits(value):
            raise GauntletError(
                f"{origin}: holds over {MAX_VALUES:,} values or {MAX_DEPTH} levels once its "
                "aliases are expanded; use fewer"
            )
        return cls(deepcopy(value), origin, text, first_line)

    def __getitem__(self, key: str | int) -> Self:
        """Return the child at `key`. Its value is None if there is no such key."""
        try:
            child = self.value[key]
        except (LookupError, TypeError):
            child = None
        return attrs.evolve(self, value=child, path=(*self._path, key))

    def only(self, keys: Iterable[str]) -> Self:
        """Return this mapping with only these `keys`."""
        return attrs.evolve(self, value={key: self.value[key] for key in keys if key in self.value})

    def read(self, cls: type[T], notice: Callable[[str], None] = lambda _: None) -> T:
        """Return the value as an instance of `cls`. Raises `GauntletError` if it does not match.

        Keys in the `ignored_keys` of the class, or of a field's class, are dropped, and `notice` is
        called for each.
        """
        try:
            return structure(self._without_ignored(cls, notice), cls)
        except DataError as error:
            node = attrs.evolve(self, path=self._path + error.path)
            raise node.error(error.problem) from None

    def _without_ignored(self, cls: object, notice: Callable[[str], None]) -> Any:
        if not (isinstance(self.value, dict) and isinstance(cls, type) and attrs.has(cls)):
            return self.value
        ignored: Mapping[str, str] = getattr(cls, "ignored_keys", {})
        for key in filter(ignored.__contains__, self.value):
            notice(self[key].describe(f"has no effect: {ignored[key]}"))
        types = {field.name: field.type for field in attrs.fields(attrs.resolve_types(cls))}
        return {
            key: self[key]._without_ignored(types.get(key), notice)
            for key in self.value
            if key not in ignored
        }

    def describe(self, problem: str) -> str:
        """Return `problem` after the file, line and key of this value."""
        place = f"{self._origin}:{self._line()}"
        return f"{place}: {dotted(self._path)}: {problem}" if self._path else f"{place}: {problem}"

    def error(self, problem: str) -> GauntletError:
        """Return an error about this value, for you to raise."""
        return GauntletError(self.describe(problem))

    @contextmanager
    def blaming(self) -> Iterator[None]:
        """Return a context manager that adds this value's file and line to any `GauntletError`."""
        try:
            yield
        except GauntletError as error:
            raise self.error(str(error)) from None

    def _line(self) -> int:
        with warnings.catch_warnings(action="ignore"):
            node, line = _parser().compose(self._text), 0
        for key in self._path:
            if isinstance(node, SequenceNode) and isinstance(key, int):
                entries = [(item, item) for item in node.value[key : key + 1]]
            elif isinstance(node, MappingNode):
                entries = [entry for entry in node.value if entry[0].value == str(key)]
            else:
                entries = []
            if not entries:
                break
            start, node = entries[0]
            line = start.start_mark.line
        return self._first_line + line


@lru_cache(maxsize=16)
def _load(text: str) -> Any:
    """The parser is slow, and the console and evals read the same few files again and again."""
    with warnings.catch_warnings(action="ignore"):
        return _parser().load(text)


class _Constructor(SafeConstructor):
    def construct_scalar(self, node: Any) -> Any:
        """JSON writes an emoji as two escapes, which the parser would leave as two halves."""
        text = super().construct_scalar(node)
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _parser() -> YAML:
    parser = YAML(typ="safe", pure=True)
    parser.Constructor = _Constructor
    parser.max_depth = MAX_DEPTH
    return parser


def _exceeds_limits(document: object) -> bool:
    """Aliases can make a short document huge or endless; stop counting at the limit."""
    pending, count = [(document, 0)], 0
    while pending:
        value, depth = pending.pop()
        if isinstance(value, dict | list):
            children = value.values() if isinstance(value, dict) else value
            count += len(value)
            if count > MAX_VALUES or depth > MAX_DEPTH:
                return True
            pending.extend((child, depth + 1) for child in children)
    return False
