"""Which phases need which: the faults that such a graph can have, and how to show it."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping

Graph = Mapping[str, list[str]]
"""The phases that each phase needs, by id, in the plan's order."""


def faults(graph: Graph) -> Iterator[tuple[str, str]]:
    """Yield the id of each phase that needs one which it cannot have, and what to do about it."""
    earlier: set[str] = set()
    for phase, needs in graph.items():
        if need := next((need for need in needs if need not in earlier), None):
            yield phase, _fault(graph, phase, need)
        earlier.add(phase)


def _fault(graph: Graph, phase: str, need: str) -> str:
    if need not in graph:
        return f"{phase} needs {need!r}, and no phase has that id; correct it or remove it"
    if need == phase:
        return f"{phase} needs itself; remove {phase} from its list"
    if way_back := _path(graph, need, phase):
        return (
            f"these phases need each other in a circle: {' -> '.join([phase, *way_back])}; remove "
            "one of the links (a phase without `depends_on` needs the one before it)"
        )
    return f"{phase} needs {need}, which comes later; move {need} above {phase} in the list"


def _path(graph: Graph, start: str, end: str) -> list[str]:
    """Return the shortest chain of needs from `start` to `end`, or nothing if there is none."""
    reached_from, pending = {start: start}, deque([start])
    while pending and end not in reached_from:
        phase = pending.popleft()
        for need in graph.get(phase, []):
            if need not in reached_from:
                reached_from[need] = phase
                pending.append(need)
    if end not in reached_from:
        return []
    path = [end]
    while path[-1] != start:
        path.append(reached_from[path[-1]])
    return path[::-1]


def drawn(graph: Graph, titles: Mapping[str, str]) -> Iterator[str]:
    """Yield a line for each phase of a graph without faults, and one on which are independent."""
    depths: dict[str, int] = {}
    waves = defaultdict(list)
    for phase, needs in graph.items():
        depths[phase] = max((depths[need] + 1 for need in needs), default=0)
        waves[depths[phase]].append(phase)
        after = f" (after {', '.join(needs)})" if needs else ""
        yield f"{phase}: {titles[phase]}{after}"
    if len(waves) < len(graph):
        yield "Order, with | between independent phases: " + " -> ".join(
            f"[{' | '.join(wave)}]" if len(wave) > 1 else wave[0] for wave in waves.values()
        )
