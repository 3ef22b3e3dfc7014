"""What a Markdown plan says that its groups need. In doubt, a group needs all before it."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise, takewhile
from math import inf

import attrs

from gauntlet.plans import TaskGroup
from gauntlet_plan_formats.checklist import Checklist, Section
from gauntlet_plan_formats.references import SEVERAL, References

_MOST_GROUPS = 200
_MOST_FURTHER_LINES = 20

# Neither a new item of a list, nor a label of its own.
_CONTINUES = re.compile(r"(?!\s*(?:[-*+]|\d+[.)]) |[\s*_]{0,20}[\w ]{1,30}[*_]*:)(?:\s+\S|[\w(`])")

# In a group: `**Dependencies**: Task 1, Task 2`.
_LABEL = re.compile(r"\W*(?:depends on|dependencies|blocked by)[*_]*:[*_ ]*(.*)", re.IGNORECASE)
_NONE = re.compile(r"(?:none|no dependencies)(?:\W*$|\s*[-(,;\u2013\u2014])", re.IGNORECASE)
# Outside the groups: `- **User Story 2 (P2)**: Depends on US1`.
_ENTRY = re.compile(r"\s*(?:[-*+]|\d+\.) +([^:]{1,80}):\W*(.*)")
_NEEDS = re.compile(r"(?:depends on|(?:can start|starts) after|requires) (.*)", re.IGNORECASE)
_BRACKETS = re.compile(r"\([^()]*\)")
_REMARK = re.compile(r" [-\u2013\u2014] |[(;]")
_ITEM = re.compile(rf"(?:{SEVERAL}|(?! and )[^,+])+", re.IGNORECASE)
_NOT_NEEDED = re.compile(
    rf"(?:independent of|parallel (?:to|with)|no dependenc(?:y|ies) on|blocks) "
    rf"(?:{SEVERAL}|(?:all )?(?:other |user )?stories)",
    re.IGNORECASE,
)
_EVERYTHING = re.compile(
    r"\b(?:all|other|previous|earlier) [\w ]{0,20}(?:stories|phases|tasks)"
    r"|\bprevious (?:story|phase|task)"
)
_AFTER = re.compile(r"\b(?:after|depends? on|requires?)\b", re.IGNORECASE)
_ARROW = re.compile(r"->|[→▶►]|\bbefore\b")
_BLOCKS = re.compile(r"\bblocks\b", re.IGNORECASE)
# cc-sdd's `_Depends: 1.2_` only adds to what the order implies.
_ALSO = re.compile(r"\W*_depends:[_ ]*(.*)", re.IGNORECASE)
# spec-kit's names every story so far, whether it needs them or not.
_CHECKPOINT = re.compile(r"\W*checkpoint\b", re.IGNORECASE)
_WAVES = re.compile(r'\{\s*"waves"\s*:')


@attrs.define
class _Needs:
    """The places of the groups that one needs. `is_whole` if the plan says that it has no more."""

    places: set[int] = attrs.Factory(set)
    is_whole: bool = False
    is_doubtful: bool = False

    @property
    def is_stated(self) -> bool:
        return self.is_whole and not self.is_doubtful


def with_dependencies(
    checklist: Checklist, sections: list[Section], groups: list[TaskGroup]
) -> list[TaskGroup]:
    """Return the `groups` of the `sections`, with the `depends_on` that the plan states."""
    if len(sections) > _MOST_GROUPS:
        return groups
    needs = _Reader(checklist, sections).read()
    if not any(each.is_stated for each in needs):
        return groups
    if any(need > place for place, each in enumerate(needs) for need in each.places):
        # The plan contradicts its own order, which is for the planner to sort out.
        return groups
    return list(_written(groups, needs))


def _written(groups: list[TaskGroup], needs: list[_Needs]) -> Iterator[TaskGroup]:
    """The planner may still fill in a group with no `depends_on`, so none relies on its needs."""
    reach: list[set[int]] = []
    settled: dict[int, set[int]] = {}
    open_places: list[int] = []
    for place, (group, own) in enumerate(zip(groups, needs, strict=True)):
        direct = own.places - {place} if own.is_stated else set(range(place))
        reach.append(direct.union(*(reach[each] for each in direct)))
        if group.left_out:
            yield group
            continue
        needed = reach[place].intersection(open_places)
        follows = not open_places or needed <= {open_places[-1], *reach[open_places[-1]]}
        open_places.append(place)
        if follows and not own.is_stated:
            yield group
            continue
        settled[place] = needed
        nearest = needed.difference(*(settled.get(each, ()) for each in needed))
        yield attrs.evolve(group, depends_on=[groups[each].id for each in sorted(nearest)])


class _Reader:
    def __init__(self, checklist: Checklist, sections: list[Section]) -> None:
        self._checklist = checklist
        self._sections = sections
        self._references = References(checklist, sections)
        self._needs = [_Needs() for _ in sections]

    def read(self) -> list[_Needs]:
        self._read_labels()
        self._read_waves()
        outside = self._checklist.text_outside(self._sections).split("\n")
        for number, line in enumerate(outside):
            self._read_entry(outside, number)
            self._read_order(line)
        for place, section in enumerate(self._sections):
            lines = self._checklist.lines[section.start : section.end]
            own = (line for line in lines if not _CHECKPOINT.match(line))
            also = (f"task {found[1]}" for found in map(_ALSO.match, lines) if found)
            self._add(
                {place}, self._references.named(_NOT_NEEDED.sub("", "\n".join([*own, *also])))
            )
        return self._needs

    def _read_labels(self) -> None:
        labels = [
            (place, label[1], self._is_of_the_group(section, number))
            for place, section in enumerate(self._sections)
            for number in range(section.start, section.end)
            if (label := _LABEL.match(_unwrapped(self._checklist.lines, number)))
        ]
        # Otherwise they are about something else, such as packages.
        if any(self._references.named(text) for _, text, _ in labels):
            for place, text, is_whole in labels:
                self._take(place, text, is_whole=is_whole)

    def _is_of_the_group(self, section: Section, line: int) -> bool:
        """Whether a line is about the whole group, and not about one of its tasks or parts."""
        if any(child.start < line for child in section.children):
            return False
        tasks = self._checklist.tasks_in(section)
        is_first = not any(section.start < task.line < line for task in tasks)
        return is_first or (bool(section.rank) and self._checklist.lines[line].startswith("**"))

    def _read_entry(self, lines: list[str], number: int) -> None:
        if not (entry := _ENTRY.match(_unwrapped(lines, number))):
            return
        subjects, text = self._references.named(entry[1]), entry[2]
        if subjects and _BLOCKS.search(text):
            self._add(range(len(self._needs)), subjects)
        needs = _NEEDS.match(text)
        for place in subjects:
            if len(subjects) == 1 and (needs or _NONE.match(text)):
                self._take(place, needs[1] if needs else text, is_whole=True)
                self._add({place}, self._mentioned(place, _nested(lines, number)))
            else:
                self._add({place}, self._mentioned(place, text))

    def _read_order(self, line: str) -> None:
        """Any other sentence or diagram may add a need, even against what an entry says."""
        named = self._references.named
        if len(parts := _AFTER.split(line, maxsplit=1)) > 1:
            self._add(named(parts[0]), named(_NOT_NEEDED.sub("", parts[1])))
        for earlier, later in pairwise(_ARROW.split(line)):
            self._add(named(later), named(earlier))

    def _add(self, places: Iterable[int], needed: set[int]) -> None:
        for place in places:
            self._needs[place].places |= {each for each in needed if each < place}

    def _take(self, place: int, text: str, *, is_whole: bool) -> None:
        """`text` lists what a group needs, and may go on with a remark."""
        needs, listed = self._needs[place], _REMARK.split(_BRACKETS.sub("", text))[0]
        is_clear = _NONE.match(text) or _EVERYTHING.match(listed) or self._is_only_known(listed)
        needs.places |= self._mentioned(place, text)
        needs.is_whole |= is_whole
        needs.is_doubtful |= not is_clear

    def _is_only_known(self, listed: str) -> bool:
        """Whether each item of a list names a group, unlike in `US1 and the login page`."""
        return all(map(self._references.knows_all, _ITEM.findall(listed) or [""]))

    def _mentioned(self, place: int, text: str) -> set[int]:
        text = _NOT_NEEDED.sub("", text)
        earlier = range(place) if _EVERYTHING.search(text.lower()) else ()
        return self._references.named(text).union(earlier)

    def _read_waves(self) -> None:
        """Kiro's tasks may need any of an earlier wave, and none of their own or a later one."""
        waves = defaultdict(list)
        for number, tasks in enumerate(_waves("\n".join(self._checklist.lines))):
            for place in self._references.named(" ".join(f"task {task}" for task in tasks)):
                waves[place].append(number)
        for place in waves:
            needs, last = self._needs[place], max(waves[place])
            needs.is_whole = True
            needs.places |= {each for each in range(place) if min(waves.get(each, [-inf])) < last}


def _unwrapped(lines: list[str], number: int) -> str:
    """Return a line together with those that continue its sentence."""
    rest = takewhile(_CONTINUES.match, _after(lines, number))
    return " ".join(map(str.strip, [lines[number], *rest]))


def _nested(lines: list[str], number: int) -> str:
    """Return the lines that are indented below an item of a list."""
    deeper = " " * (len(lines[number]) - len(lines[number].lstrip()) + 1)
    return "\n".join(takewhile(lambda line: line.startswith((deeper, "\t")), _after(lines, number)))


def _after(lines: list[str], number: int) -> list[str]:
    return lines[number + 1 : number + 1 + _MOST_FURTHER_LINES]


def _waves(text: str) -> list[list[object]]:
    if start := _WAVES.search(text):
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            graph, _ = json.JSONDecoder().raw_decode(text, start.start())
            return [list(wave["tasks"]) for wave in graph["waves"]]
    return []
