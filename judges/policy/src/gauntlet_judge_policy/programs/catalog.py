"""The programs that the rung knows. `knowledge/programs/README.md` describes the format."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any

import attrs

from gauntlet_judge_policy import knowledge

_VERSION = re.compile(r"-?\d+(\.\d+)*$")


def _words(text: str | None) -> tuple[str, ...] | None:
    return None if text is None else tuple(text.split())


def _search(pattern: str | None, words: Sequence[str]) -> bool:
    """Long words are shortened in the middle, which keeps every pattern fast."""
    ends = (word if len(word) <= 200 else word[:100] + word[-100:] for word in words)
    return pattern is None or bool(re.search(pattern, " ".join(ends)))


@attrs.frozen(kw_only=True)
class Case:
    """A `when` entry. If its conditions match, its last three fields override the program's."""

    given: tuple[str, ...] | None = attrs.field(default=None, converter=_words)
    also: tuple[str, ...] | None = attrs.field(default=None, converter=_words)
    line: str | None = None
    matching: str | None = None
    bare: bool = False
    operands: tuple[str, ...] | None = attrs.field(default=None, converter=_words)
    does: tuple[str, ...] | None = attrs.field(default=None, converter=_words)
    prints: str | None = None

    def matches(
        self, options: Collection[str], operands: Sequence[str], words: Sequence[str]
    ) -> bool:
        required = filter(None, (self.given, self.also))
        return (
            all(any(name in options for name in names) for names in required)
            and _search(self.line, words)
            and _search(self.matching, operands)
            and not (self.bare and operands)
        )


@attrs.frozen(kw_only=True)
class Program:
    """A program or a subcommand. `options` maps each option to the role of its value, or `flag`."""

    name: str
    operands: tuple[str, ...]
    options: Mapping[str, str]
    does: tuple[str, ...]
    prints: str | None
    cases: tuple[Case, ...]
    reader: str | None
    inherits: bool
    whole_options: bool
    has_subcommands: bool

    def behaviour(
        self, options: Collection[str], operands: Sequence[str], words: Sequence[str]
    ) -> Program:
        """Return this program with the matching cases applied. For each field the first wins."""
        changes: dict[str, Any] = {}
        for case in reversed(self.cases):
            if case.matches(options, operands, words):
                fields = {"operands": case.operands, "does": case.does, "prints": case.prints}
                changes |= {key: value for key, value in fields.items() if value is not None}
        return attrs.evolve(self, **changes) if changes else self


def entries() -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each table of the catalog with its heading, such as `npm|pnpm run`."""
    for file in sorted((knowledge.FOLDER / "programs").glob("*.toml")):
        yield from knowledge.load(f"programs/{file.stem}").items()


@cache
def _tables() -> dict[str, dict[str, Any]]:
    return {
        " ".join(names): table
        for heading, table in entries()
        for names in product(*(word.split("|") for word in heading.split()))
    }


@cache
def _parents() -> frozenset[str]:
    names = [name.split() for name in _tables()]
    return frozenset(" ".join(words[:end]) for words in names for end in range(1, len(words)))


def find(name: str, parent: Program | None = None) -> Program | None:
    """The program called `name`, with or without a version, or that subcommand of `parent`."""
    names = [f"{parent.name} {name}"] if parent else [name, _VERSION.sub("", name[:100])]
    if " " not in name:
        for known in names:
            if known in _tables() or known in _parents():
                return _program(known)
    return None


@cache
def _program(name: str) -> Program:
    # A name that only leads to subcommands needs no table of its own.
    table = _tables().get(name, {"does": "ask"})
    if "like" in table:
        table = _tables()[table["like"]] | table
    parent = name.rpartition(" ")[0]
    inherits = table.get("inherits", True)
    inherited = _program(parent).options if parent and inherits else {}
    own = {
        option: role
        for role, options in table.get("options", {}).items()
        for option in options.split()
    }
    cases = tuple(Case(**case) for case in table.get("when", ()))
    flags = {option: "flag" for case in cases for option in case.given or ()}
    return Program(
        name=name,
        operands=tuple(table.get("operands", "use*").split()),
        options={**inherited, **flags, **own},
        does=tuple(table.get("does", "").split()),
        prints=table.get("prints"),
        cases=cases,
        reader=table.get("reader"),
        inherits=inherits,
        whole_options=table.get("whole_options", False),
        has_subcommands=name in _parents(),
    )
