"""What the checks point a reader to, such as old tests that have changed."""

from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

import attrs

from gauntlet import Run, StepState
from gauntlet.gates import read_highlights


@attrs.frozen
class Pair:
    """A line as it was and as it is. Either is None if the other was only added or removed."""

    old: str | None
    new: str | None


@attrs.frozen
class Leads:
    """A list that the check `step` made. Each line has the pairs of its diff, if it has one."""

    step: StepState
    title: str
    lines: dict[str, list[Pair]]


def leads_of(run: Run, checks: Sequence[StepState]) -> Iterator[Leads]:
    for step in checks:
        found = read_highlights(run.step_folder(step.key))
        for title, lines in (*found.leads.items(), *found.unchecked.items()):
            pairs = {line: list(_side_by_side(found.diffs.get(line, []))) for line in lines}
            yield Leads(step, title, pairs)


def _side_by_side(diff: Sequence[str]) -> Iterator[Pair]:
    """A line of code starts with its sign and a space. Any other line is a remark on the diff."""
    for is_change, group in groupby(diff, lambda line: line.startswith(("-", "+"))):
        lines = list(group)
        if is_change:
            old, new = ([line[2:] for line in lines if line[0] == sign] for sign in "-+")
            yield from (Pair(*pair) for pair in zip_longest(old, new))
        else:
            yield from (Pair(text, text) for text in (line.removeprefix("  ") for line in lines))
