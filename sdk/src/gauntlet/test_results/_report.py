"""Test results, and looking a test up by name."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Literal

import attrs

from gauntlet import stays_inside

Outcome = Literal["passed", "failed", "skipped"]
_Words = tuple[str, ...]

_MAX_CITATION_CHARS = 2000
_SCRIPT = r"[cm]?[jt]sx?"
_SOURCE_SUFFIX = rf"(?:/mod\.rs|\.(?:py|go|rs|java|kt|scala|groovy|rb|php|cs|{_SCRIPT}))"
# Jest prints a single angle quotation mark between a suite and its test.
_ARROW = " [>\u203a] "
_SEPARATOR = re.compile(rf"{_SOURCE_SUFFIX}(?:::|{_ARROW}|: ?|[ /#.]|$)|::|{_ARROW}|[/#.$]")
_IN_A_SCRIPT = re.compile(rf"(?P<file>[^:>]+?\.{_SCRIPT})(?:::|{_ARROW}|: ?)(?P<rest>.+)")
_METHOD = re.compile(r"([\w ]*\w)(?:\([^()]*\)|\{[^{}]*\})(\[.*\])?", re.DOTALL)
_DOCTEST_LINE = re.compile(r" \(line \d+\)$")
_SIGNATURE = re.compile(r"(?<=[\w`])\([\w\s,.\[\]<>]*\)$")


@attrs.frozen
class Result:
    """The result of one test, or of a file or package that failed before its tests could run.

    `owners` are names for what contains the test, such as its class and its file, best first.
    `groups` are the levels between an owner and the test: `describe` blocks, or the parents of a
    subtest. `aliases` are other names of the test.
    """

    name: str
    outcome: Outcome
    owners: list[str] = attrs.Factory(list)
    groups: list[str] = attrs.Factory(list)
    aliases: list[str] = attrs.Factory(list)

    @property
    def id(self) -> str:
        """The full name, which `Report.find` accepts."""
        return "::".join([*self.owners[:1], *self.groups, self.name])

    @property
    def stable_id(self) -> str:
        """The `id` without a doctest's line number, so that it is the same on every tree."""
        return _DOCTEST_LINE.sub("", self.id)


class Report:
    """An index of test `results` by name. `tree` is the folder in which the tests ran."""

    def __init__(self, results: Sequence[Result], tree: Path) -> None:
        self._tree = tree
        self._by_name: defaultdict[_Words, list[Result]] = defaultdict(list)
        for result in results:
            for words in {_words(name) for name in _names(result)}:
                self._by_name[words].append(result)

    def find(self, citation: str) -> list[Result]:
        """Return the tests that best match `citation`, a test name in any common notation.

        A name without parameters matches all of its cases. The list is empty if nothing matches.
        """
        if len(citation) > _MAX_CITATION_CHARS:
            return []
        citation = citation.strip().removeprefix("./")
        variants = (citation, _SIGNATURE.sub("", citation), re.sub(_ARROW, " ", citation))
        found = next(filter(None, map(self._best_matches, variants)), None)
        return found or self._in_unreported_file(citation)

    def nearest(self, citation: str, limit: int = 3) -> list[str]:
        """Return the ids of up to `limit` tests whose names are most similar to `citation`."""
        citation = citation[-200:]
        names = {"/".join(words): results for words, results in self._by_name.items()}
        close = difflib.get_close_matches(_words(citation)[-1], names, n=limit, cutoff=0.6)
        close = close or difflib.get_close_matches(citation, names, n=limit, cutoff=0)
        ids = {result.id for name in close for result in names[name]}
        return difflib.get_close_matches(citation, ids, n=limit, cutoff=0)

    def _best_matches(self, citation: str) -> list[Result]:
        words = _words(citation)
        by_distance: defaultdict[int, dict[int, Result]] = defaultdict(dict)
        for start in range(len(words)):
            for result in self._by_name.get(words[start:], ()):
                for address in _addresses(result):
                    distance = _distance(_without_repeats(words[:start]), address)
                    if distance is not None:
                        by_distance[distance][id(result)] = result
        return list(by_distance[min(by_distance)].values()) if by_distance else []

    def _in_unreported_file(self, citation: str) -> list[Result]:
        """Node's runner and jest-junit report no file, so look for the test in the cited file."""
        if not (cited := _IN_A_SCRIPT.fullmatch(citation)):
            return []
        file = self._tree / cited["file"]
        try:
            if not file.is_file() or not stays_inside(file, self._tree):
                return []
            source = file.read_text(encoding="utf-8", errors="replace")
        except OSError:
            return []
        if re.split(f"::|{_ARROW}", cited["rest"])[-1] not in source:
            return []
        return [
            result
            for result in self.find(cited["rest"])
            if not any(re.search(rf"\.{_SCRIPT}$", owner) for owner in result.owners)
        ]


def _names(result: Result) -> Iterator[str]:
    yield from (result.name, *result.aliases, " ".join([*result.groups, result.name]))
    if result.name.endswith("]"):
        yield result.name.partition("[")[0]
    if method := _METHOD.fullmatch(result.name):
        yield from (method[1], method[1] + (method[2] or ""))


def _addresses(result: Result) -> Iterator[_Words]:
    groups = [word for group in result.groups for word in _words(group)]
    for owner in result.owners:
        yield _without_repeats([*_words(owner), *groups])
    if not result.owners:
        yield _without_repeats(groups)


def _distance(cited: _Words, address: _Words) -> int | None:
    """Return how far the words before a cited name are from a test's path, or None for no match."""
    if not cited or address[-len(cited) :] == cited:
        return 0
    # A path from the top of the repository starts further up than the runner's own names do.
    if address and cited[-len(address) :] == address:
        return 1
    # A class, a module or a `describe` may be left out.
    starts = [0, *(index for index, word in enumerate(cited) if (word,) == address[:1])]
    return 2 if any(_in_order(cited[start:], address) for start in starts) else None


def _in_order(some: _Words, all_words: _Words) -> bool:
    remaining = iter(all_words)
    return all(word in remaining for word in some)


def _words(name: str) -> _Words:
    """Go writes a space as an underscore, and Kotlin puts a name with spaces in backticks."""
    words = _SEPARATOR.split(" ".join(name.replace("`", "").split()))
    if len(words) > 1 and re.search(f"{_SOURCE_SUFFIX}$", name.strip()):
        words.pop()
    return tuple(word.replace(" ", "_") for word in words)


def _without_repeats(words: Sequence[str]) -> _Words:
    """A file and the class in it often have the same name."""
    return tuple(word for word, _ in groupby(words))
