"""Checking the builder's acceptance map against the plan and the test report."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

import attrs
from attrs.validators import min_len

from gauntlet import GauntletError, read_text, stays_inside, structure
from gauntlet.test_results import Report

MAP_FILE = "acceptance-map.json"

_PHASE_ID = re.compile(r"P\d+", re.IGNORECASE)
_DEFERRAL = re.compile(r"^\W*Deferred to (P\d+): *(.+)", re.MULTILINE | re.IGNORECASE)


@attrs.frozen(kw_only=True)
class Citation:
    kind: str = "test"
    id: str


@attrs.frozen(kw_only=True)
class Clause:
    id: str
    text: str = ""
    evidence: list[Citation] = attrs.field(validator=min_len(1))


@attrs.frozen(kw_only=True)
class Deferral:
    text: str
    to_phase: str


@attrs.frozen(kw_only=True)
class AcceptanceMap:
    phase: str
    clauses: list[Clause]
    deferrals: list[Deferral] = attrs.Factory(list)

    @classmethod
    def load(cls, tree: Path, name: str, phase: str) -> Self:
        if not (path := tree / name).is_file() or not stays_inside(path, tree):
            raise GauntletError(f"there is no {name}; write it")
        try:
            loaded = structure(json.loads(read_text(path)), cls)
        except (ValueError, RecursionError) as error:
            raise GauntletError(f"{name}: {error}") from None
        if loaded.phase.upper() != phase:
            raise GauntletError(f"{name} is the map of {loaded.phase}; write that of {phase}")
        return loaded

    def problems(self, planned: Sequence[str], report: Report) -> Iterator[str]:
        mapped = {clause.id for clause in self.clauses}
        yield from (f"{name} cites no test" for name in planned if name not in mapped)
        for clause in self.clauses:
            if clause.id not in planned:
                yield f"{clause.id} is no clause of {self.phase} in the plan"
            for cited in clause.evidence:
                if problem := problem_with(cited.id, report):
                    yield f"{clause.id} cites {cited.id}, which {problem}"


def problem_with(citation: str, report: Report) -> str | None:
    """Every test that matches the name must have passed."""
    outcomes = {test.outcome for test in report.find(citation)}
    if not outcomes:
        nearest = ", ".join(f"`{name}`" for name in report.nearest(citation))
        return f"is not in the test report; the nearest names are {nearest}"
    if "failed" in outcomes:
        return "failed"
    return "was skipped" if "skipped" in outcomes else None


def collect_deferrals(mapped: Sequence[Deferral], commit_bodies: str) -> dict[str, str]:
    """Return the target phase of each deferred text.

    The map overrides commit messages, so that a mistake in one can be fixed without rewriting
    history.
    """
    targets = {text.strip(): phase for phase, text in _DEFERRAL.findall(commit_bodies)}
    targets |= {deferral.text.strip(): deferral.to_phase for deferral in mapped}
    return {text: to.upper() if _PHASE_ID.fullmatch(to) else to for text, to in targets.items()}


def invalid_deferrals(deferrals: Mapping[str, str], later_phases: Sequence[str]) -> Iterator[str]:
    for text, target in deferrals.items():
        if _PHASE_ID.fullmatch(target) and target not in later_phases:
            choices = ", ".join([*later_phases, "FUTURE"])
            yield (
                f"{text!r} is deferred to {target}, which is no later phase; give that text in "
                f"the map's `deferrals` with one of {choices}"
            )
