"""The layout of a plan's graph, with where each phase stands. Phases go from left to right."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from gauntlet_console.evidence.timeline import StepGroup

_NODE_WIDTH, _NODE_HEIGHT = 216, 56
_COLUMN, _ROW = _NODE_WIDTH + 48, _NODE_HEIGHT + 14


@attrs.frozen(kw_only=True)
class Node:
    """A phase. `first_step` is the key of its first step, and `step` the id of the one it is at."""

    id: str
    title: str
    needs: list[str]
    x: int
    y: int
    state: str
    first_step: str | None
    step: str | None


@attrs.frozen
class PhaseGraph:
    """`edges` are SVG paths."""

    nodes: list[Node]
    edges: list[str]
    width: int
    height: int
    node_width: int = _NODE_WIDTH
    node_height: int = _NODE_HEIGHT


def graph_of(phases: Sequence[Mapping[str, Any]], timeline: list[StepGroup]) -> PhaseGraph | None:
    """`phases` is the field `phase_graph` of the run's status."""
    nodes, filled = dict[str, Node](), Counter[int]()
    for phase in phases:
        x = max((nodes[each].x + _COLUMN for each in phase["needs"]), default=0)
        own = (g for g in timeline if (g.stage, g.label) == (phase["stage"], phase["id"]))
        group = next(own, None)
        state, step = _standing(group)
        nodes[phase["id"]] = Node(
            id=phase["id"],
            title=phase["title"],
            needs=phase["needs"],
            x=x,
            y=filled[x] * _ROW,
            state=state,
            first_step=group.items[0].step.key if group else None,
            step=step,
        )
        filled[x] += 1
    if not nodes:
        return None
    edges = [_edge(nodes[each], node) for node in nodes.values() for each in node.needs]
    height = (max(filled.values()) - 1) * _ROW + _NODE_HEIGHT
    return PhaseGraph(list(nodes.values()), edges, max(filled) + _NODE_WIDTH, height)


def _standing(group: StepGroup | None) -> tuple[str, str | None]:
    if group is None:
        return "pending", None
    run = group.run
    if run.state.start.parent is None:
        return group.status, None
    if run.status == "done":
        return "waits_to_join", None
    return run.situation, run.state.current.id if run.state.current else None


def _edge(start: Node, end: Node) -> str:
    x1, y1 = start.x + _NODE_WIDTH, start.y + _NODE_HEIGHT // 2
    x2, y2 = end.x, end.y + _NODE_HEIGHT // 2
    bend = (_COLUMN - _NODE_WIDTH) // 2
    if x2 - start.x == _COLUMN:
        return f"M{x1} {y1}C{x1 + bend} {y1} {x2 - bend} {y2} {x2} {y2}"
    # A longer edge passes between the rows, so that it does not seem to touch other phases.
    lane = start.y + (_NODE_HEIGHT + _ROW) // 2
    return (
        f"M{x1} {y1}C{x1 + bend} {y1} {x1 + bend} {lane} {x1 + 2 * bend} {lane}"
        f"H{x2 - 2 * bend}C{x2 - bend} {lane} {x2 - bend} {y2} {x2} {y2}"
    )
