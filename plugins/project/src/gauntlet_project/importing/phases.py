"""Numbering a plan's open groups as phases, in an order in which they can be built."""

import heapq
import re
from collections import Counter
from graphlib import CycleError, TopologicalSorter

import attrs

from gauntlet import GauntletError, display_path, one_line
from gauntlet.plans import OutsidePlan, TaskGroup

_OWN_NUMBER = re.compile(r"\A(\d+)[.)]\s+(?=\S)")


@attrs.frozen(kw_only=True)
class Phase:
    id: str
    title: str
    goal: str
    text: str
    frs: list[str]
    depends_on: list[str] | None


def phases_of(plan: OutsidePlan) -> tuple[list[Phase], list[str]]:
    """Return the phases, and remarks on the dependencies that could not be kept as they were."""
    origin = display_path(plan.sources[0])
    skipped = {group.id: group for group in plan.groups if group.left_out not in (None, "done")}
    open_groups = [_bridging(group, skipped) for group in plan.groups if not group.left_out]
    for name, times in Counter(group.id for group in open_groups).items():
        if times > 1:
            raise GauntletError(f"{origin}: {times} open tasks have the id {name!r}; renumber them")
    ordered = _in_order(open_groups, origin)
    ids = {group.id: f"P{number}" for number, group in enumerate(ordered, 1)}
    phases = [_phase(group, ids, is_requirement=plan.needs_requirements) for group in ordered]
    reasons = {group.id: group.left_out for group in plan.groups}
    remarks = [
        f"{ids[group.id]} depends on task {need}, which is {reason}; it will be built without it"
        for group in ordered
        for need in group.depends_on or []
        if need not in ids and (reason := reasons.get(need, "not in the plan")) != "done"
    ]
    if ordered != open_groups:
        remarks.append("Some tasks were moved after the tasks that they depend on")
    return phases, remarks


def _bridging(group: TaskGroup, skipped: dict[str, TaskGroup]) -> TaskGroup:
    """A group that needs one that will not be built still needs what that one would have."""
    if group.depends_on is None:
        return group
    needs, seen = list(group.depends_on), {group.id, *group.depends_on}
    for need in needs:
        for further in (skipped[need].depends_on or []) if need in skipped else []:
            if further not in seen:
                seen.add(further)
                needs.append(further)
    return attrs.evolve(group, depends_on=needs)


def _phase(group: TaskGroup, ids: dict[str, str], *, is_requirement: bool) -> Phase:
    title = one_line(group.title) or group.id
    needs = dict.fromkeys(ids[need] for need in group.depends_on or [] if need in ids)
    frs = [ids[group.id].replace("P", "FR-")] if is_requirement else group.requirements
    # The text may say "after task 3", which is not P3 if a group was left out.
    number = _OWN_NUMBER.match(title)
    origin = f"This was number {number[1]} in the original plan.\n\n" if number else ""
    return Phase(
        id=ids[group.id],
        title=_OWN_NUMBER.sub("", title),
        goal=one_line(group.goal, 900) or _OWN_NUMBER.sub("", title),
        text=origin + group.text.lstrip("\n"),
        frs=list(dict.fromkeys(frs)),
        depends_on=None if group.depends_on is None else list(needs),
    )


def _in_order(groups: list[TaskGroup], origin: str) -> list[TaskGroup]:
    """Keep the order, except that a group waits for those that it depends on."""
    places = {group.id: place for place, group in enumerate(groups)}
    sorter = TopologicalSorter[int]()
    for place, group in enumerate(groups):
        sorter.add(place, *(places[need] for need in group.depends_on or [] if need in places))
    try:
        sorter.prepare()
    except CycleError as error:
        circle = one_line(" -> ".join(groups[place].id for place in reversed(error.args[1])))
        problem = f"these tasks depend on each other in a circle: {circle}; remove one link"
        raise GauntletError(f"{origin}: {problem}") from None
    ordered, ready = [], list[int]()
    while sorter.is_active():
        for place in sorter.get_ready():
            heapq.heappush(ready, place)
        first = heapq.heappop(ready)
        ordered.append(groups[first])
        sorter.done(first)
    return ordered
