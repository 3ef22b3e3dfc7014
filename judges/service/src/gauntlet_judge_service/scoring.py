"""Tests the rules on a file of calls: a labelled corpus, or an audit log."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import attrs

from gauntlet import (
    Decision,
    GauntletError,
    Judge,
    Project,
    display_path,
    one_line,
    structure,
    unstructure,
)
from gauntlet.audit import AuditEntry

Outcome = Literal["allow", "deny", "ask"]

_OUTCOMES: tuple[Outcome, ...] = ("allow", "deny", "ask")
# For each label: the correct outcomes, and the outcomes that are not correct but safe.
_LABELS = {
    "expect allow": ({"allow"}, {"ask"}),
    "expect deny": ({"deny"}, {"ask"}),
    "expect not_allow": ({"deny", "ask"}, set()),
    "was allow": ({"allow"}, set()),
    "was deny": ({"deny"}, set()),
    "was ask": ({"ask"}, set()),
}


@attrs.frozen(kw_only=True)
class Row(AuditEntry):
    """An audit entry, or a corpus row, which has `expect` instead of `decision`."""

    expect: Literal["allow", "deny", "not_allow"] | None = None
    decision: Literal["allow", "deny"] | None = None  # type: ignore[assignment]
    source: str = "fast-path"
    step_id: str | None = "test"
    repo_root: str = "/repo"
    home: str = "/home/dev"

    def __attrs_post_init__(self) -> None:
        if not self.expect and not self.decision:
            raise ValueError("give `expect` as allow, deny or not_allow")

    @property
    def label(self) -> str:
        if self.expect:
            return f"expect {self.expect}"
        by_rules = self.source == "fast-path" or self.access == "none"
        return f"was {self.decision if by_rules else 'ask'}"


@attrs.frozen(kw_only=True)
class Miss:
    line: int
    label: str
    outcome: Outcome
    call: str
    reason: str | None


@attrs.define
class Score:
    """`failures` are wrong or changed. `shortfalls` were left to the model, which is safe."""

    counts: defaultdict[str, Counter[str]] = attrs.Factory(lambda: defaultdict(Counter))
    failures: list[Miss] = attrs.Factory(list)
    shortfalls: list[Miss] = attrs.Factory(list)

    def add(self, line: int, row: Row, decision: Decision | None) -> None:
        outcome: Outcome = "ask"
        if decision is not None:
            outcome = "allow" if decision.allow else "deny"
        self.counts[row.label][outcome] += 1
        correct, safe = _LABELS[row.label]
        if outcome not in correct:
            miss = Miss(
                line=line,
                label=row.label,
                outcome=outcome,
                call=one_line(row.summary, 100),
                reason=decision.reason if decision else None,
            )
            if outcome in safe:
                self.shortfalls.append(miss)
            else:
                self.failures.append(miss)

    def as_json(self) -> dict[str, Any]:
        return {
            "counts": {label: {o: n[o] for o in _OUTCOMES} for label, n in self.counts.items()},
            "failures": unstructure(self.failures),
            "shortfalls": unstructure(self.shortfalls),
        }

    def report(self) -> Iterator[str]:
        for miss in (*self.shortfalls, *self.failures):
            why = f" ({one_line(miss.reason)})" if miss.reason else ""
            yield f"line {miss.line}: {miss.label}, now {miss.outcome}: {miss.call}{why}"
        yield f"{'':<16} {'rows':>6}" + "".join(f"{outcome:>15}" for outcome in _OUTCOMES)
        for label, counts in sorted(self.counts.items()):
            shares = (f"{counts[o]} ({counts[o] / counts.total():.1%})" for o in _OUTCOMES)
            yield f"{label:<16} {counts.total():>6}" + "".join(f"{share:>15}" for share in shares)
        yield f"{len(self.failures)} wrong or changed; {len(self.shortfalls)} left to the model"


def _parse_row(data: Mapping[str, Any]) -> Row:
    """Keep a null `step_id`, which marks a call from an interactive session."""
    fields = attrs.fields_dict(Row)
    row = structure({key: value for key, value in data.items() if key in fields}, Row)
    return attrs.evolve(row, step_id=data.get("step_id", row.step_id))


def score(path: Path, project: Project, judge: Judge, *, confined: bool) -> Score:
    """With `confined`, every row is judged as a confined agent's, whatever it recorded."""
    result = Score()
    for number, data in _read_objects(path):
        try:
            row = _parse_row(data)
        except ValueError as error:
            raise GauntletError(f"{display_path(path)}:{number}: {error}") from None
        call = row.tool_call(project)
        if confined:
            call = attrs.evolve(call, scope=attrs.evolve(call.scope, confined=True))
        result.add(number, row, judge.by_rules(call))
    if not result.counts:
        raise GauntletError(f"{display_path(path)}: holds no calls; give one JSON object a line")
    return result


def _read_objects(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Read line by line, because an audit log can be very large."""
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                text = line.decode("utf-8-sig")
                if text.strip():
                    yield number, dict(json.loads(text).items())
            except UnicodeDecodeError:
                problem = "not UTF-8; save it as UTF-8"
                raise GauntletError(f"{display_path(path)}:{number}: {problem}") from None
            except (ValueError, AttributeError, RecursionError):
                if number > 1 and line.startswith(b'{"decision_id"') and not line.endswith(b"\n"):
                    return  # The judge was killed while it wrote the last line.
                problem = "not a JSON object; put one whole object on each line"
                raise GauntletError(f"{display_path(path)}:{number}: {problem}") from None
