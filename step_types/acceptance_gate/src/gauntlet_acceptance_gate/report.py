"""Which tests ran and how they ended, from JUnit XML, by any of the names that they go by."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

import attrs

from gauntlet import GauntletError, one_line

Outcome = Literal["passed", "failed", "was skipped"]

_DID_NOT_RUN = {"skipped", "notrun", "disabled", "suppressed"}
_SEPARATOR = re.compile(r"(?:\.py)?(?:::|[/#.]| > )")
_PARAMETERS = re.compile(r"\[.*\]$", re.DOTALL)


@attrs.frozen
class Test:
    """`owners` are its class, suite and file, each of which may come before its name in an id."""

    name: str
    owners: list[str]
    outcome: Outcome


class Report:
    def __init__(self, tests: Sequence[Test]) -> None:
        self._by_ending: defaultdict[tuple[str, ...], set[Outcome]] = defaultdict(set)
        self._by_full_name: defaultdict[tuple[str, ...], set[Outcome]] = defaultdict(set)
        for test in tests:
            # A test that is cited without its parameters stands for all of its cases.
            for name in {test.name, _PARAMETERS.sub("", test.name)}:
                self._by_ending[_parts(name)].add(test.outcome)
                for owner in test.owners:
                    full = _parts(f"{owner}::{name}")
                    self._by_full_name[full].add(test.outcome)
                    for start in range(len(_parts(owner))):
                        self._by_ending[full[start:]].add(test.outcome)

    def problem_with(self, cited: str) -> str | None:
        """Every test that goes by the name must have passed."""
        parts = _parts(cited)
        # An id may start further up the tree than the runner's own names do.
        longer = (self._by_full_name.get(parts[start:]) for start in range(len(parts)))
        outcomes = self._by_ending.get(parts) or next(filter(None, longer), None)
        if not outcomes:
            return "is not in the test report"
        return min(outcomes - {"passed"}, default=None)


def read_reports(paths: Iterable[Path]) -> list[Test]:
    tests: list[Test] = []
    for path in paths:
        try:
            tests += _tests_under(ElementTree.parse(path).getroot())
        except (ElementTree.ParseError, RecursionError) as error:
            raise GauntletError(f"{path.name} is no JUnit XML ({one_line(str(error))})") from None
    return tests


def _tests_under(parent: ElementTree.Element) -> Iterator[Test]:
    """Runners nest suites, and Node's own puts a test that is in none straight under the root."""
    for element in parent:
        if element.tag != "testcase":
            yield from _tests_under(element)
            continue
        said = (element.get(name, "").lower() for name in ("status", "result"))
        marks = {*said, *(child.tag for child in element)}
        outcome: Outcome = "was skipped" if marks & _DID_NOT_RUN else "passed"
        outcome = "failed" if marks & {"failure", "error", "fail", "failed"} else outcome
        owners = (element.get("classname"), parent.get("name"), element.get("file"))
        yield Test(element.get("name", ""), list(filter(None, owners)), outcome)


def _parts(name: str) -> tuple[str, ...]:
    return tuple(_SEPARATOR.split(name.strip()))
