"""Trying the rules on a file of calls: a labelled corpus, or an audit log."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import attrs

from gauntlet import (
    Access,
    Decision,
    GauntletError,
    Judge,
    Project,
    ToolCall,
    display_path,
    one_line,
    structure,
    unstructure,
)

Outcome = Literal["allow", "deny", "ask"]

_OUTCOMES: tuple[Outcome, ...] = ("allow", "deny", "ask")
# For each label, the outcomes that meet it and those that are safe, though they fall short of it.
_LABELS = {
    "expect allow": ({"allow"}, {"ask"}),
    "expect deny": ({"deny"}, {"ask"}),
    "expect not_allow": ({"deny", "ask"}, set()),
    "was allow": ({"allow"}, set()),
    "was deny": ({"deny"}, set()),
    "was ask": ({"ask"}, set()),
}


@attrs.frozen(kw_only=True)
class Row:
    """A corpus row has `expect`. An audit row has `decision`, and says where it was made."""

    tool_name: str
    tool_input: dict[str, Any]
    expect: Literal["allow", "deny", "not_allow"] | None = None
    decision: Literal["allow", "deny"] | None = None
    source: str = "fast-path"
    step_id: str | None = "test"
    repo_root: str = "/repo"
    home: str = "/home/dev"
    cwd: str | None = None
    access: Access = "write"
    protected: list[str] | None = None
    writable: list[str] = attrs.Factory(list)
    readable: list[str] = attrs.Factory(list)
    vouched_tools: list[str] = attrs.Factory(list)

    def __attrs_post_init__(self) -> None:
        if not self.expect and not self.decision:
            raise ValueError("give `expect` as allow, deny or not_allow")

    @property
    def label(self) -> str:
        if self.expect:
            return f"expect {self.expect}"
        by_rules = self.source == "fast-path" or self.access == "none"
        return f"was {self.decision if by_rules else 'ask'}"

    def call(self, project: Project) -> ToolCall:
        scope = project.scope(Path(self.repo_root))
        scope = attrs.evolve(
            scope,
            home=Path(self.home),
            access=self.access,
            step=self.step_id,
            protected=tuple(map(Path, self.protected or scope.protected)),
            writable=tuple(map(Path, self.writable)),
            readable=tuple(map(Path, self.readable)),
            vouched_tools=tuple(self.vouched_tools),
        )
        cwd = Path(self.cwd or self.repo_root)
        return ToolCall(tool=self.tool_name, input=self.tool_input, cwd=cwd, scope=scope)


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
        outcome: Outcome = "ask" if decision is None else "allow" if decision.allow else "deny"
        self.counts[row.label][outcome] += 1
        meeting, safe = _LABELS[row.label]
        if outcome not in meeting:
            subject = next((v for v in row.tool_input.values() if isinstance(v, str)), "")
            miss = Miss(
                line=line,
                label=row.label,
                outcome=outcome,
                call=one_line(f"{row.tool_name} {row.tool_input.get('command', subject)}", 100),
                reason=decision.reason if decision else None,
            )
            (self.shortfalls if outcome in safe else self.failures).append(miss)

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


def row_of(data: Mapping[str, Any]) -> Row:
    """A null `step_id` marks a person's own call."""
    fields = attrs.fields_dict(Row)
    row = structure({key: value for key, value in data.items() if key in fields}, Row)
    return attrs.evolve(row, step_id=data.get("step_id", row.step_id))


def score(path: Path, project: Project, judge: Judge) -> Score:
    result = Score()
    for number, data in _objects_in(path):
        try:
            row = row_of(data)
        except ValueError as error:
            raise GauntletError(f"{display_path(path)}:{number}: {error}") from None
        result.add(number, row, judge.by_rules(row.call(project)))
    if not result.counts:
        raise GauntletError(f"{display_path(path)}: holds no calls; give one JSON object a line")
    return result


def _objects_in(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """An audit log may be far larger than a file that a person writes, so it is streamed."""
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
                    return  # A judge that was killed left it torn.
                problem = "not a JSON object; put one whole object on each line"
                raise GauntletError(f"{display_path(path)}:{number}: {problem}") from None
