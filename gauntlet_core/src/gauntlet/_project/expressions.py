"""The small language of `when` and `foreach`: a dotted path, perhaps compared with a literal."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

import attrs

from gauntlet._contracts.errors import GauntletError
from gauntlet._record.artifacts import Artifacts

PATH = r"[A-Za-z_][\w-]*(?:\.[\w-]+)*"
_LITERAL = r"""'[^']*'|"[^"]*"|[^\s'"]+"""
_CONDITION = re.compile(
    rf"not\s+(?P<negated>{PATH})"
    rf"|(?P<path>{PATH})(?:\s*(?P<operator>[=!]=)\s*(?P<literal>{_LITERAL}))?"
)


@attrs.frozen(kw_only=True)
class Variable:
    """A value for `when` and `foreach`, which `read` computes from the artifact named `source`."""

    source: str
    read: Callable[[Artifacts], Any]


@attrs.frozen
class Condition:
    """`PATH`, `not PATH`, `PATH == LITERAL` or `PATH != LITERAL`."""

    path: str
    negated: bool = False
    literal: str | float | bool | None = None

    @classmethod
    def parse(cls, text: str) -> Condition:
        match = _CONDITION.fullmatch(text.strip())
        if not match:
            raise GauntletError(
                f"cannot read {text!r}; write PATH, not PATH, PATH == VALUE or PATH != VALUE"
            )
        if match["negated"]:
            return cls(match["negated"], negated=True)
        if not match["operator"]:
            return cls(match["path"])
        return cls(match["path"], match["operator"] == "!=", _literal(match["literal"]))

    def holds(self, value: object) -> bool:
        return (bool(value) if self.literal is None else value == self.literal) != self.negated


def descend(value: Any, path: str) -> Any:
    """Follow a dotted path through mappings; None where it leads nowhere."""
    for key in filter(None, path.split(".")):
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def _literal(text: str) -> str | float | bool:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if re.fullmatch(r"-?\d{1,18}", text):
        return int(text)
    if re.fullmatch(r"-?\d+\.\d+", text):
        return float(text)
    return text[1:-1] if text[0] in "'\"" else text
