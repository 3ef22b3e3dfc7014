"""Which phases need which."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

# In the folder of the `side_by_side` step, for `status`.
GRAPH_FILE = "graph.json"


class Graph:
    """`needs` has all that each phase depends on, directly or not, in the plan's order."""

    def __init__(self, phases: Sequence[Mapping[str, Any]]) -> None:
        self.phases = {phase["id"]: phase for phase in phases}
        self.needs: dict[str, set[str]] = {}
        for phase in phases:
            direct = phase["depends_on"]
            indirect = (self.needs.get(each, ()) for each in direct)
            self.needs[phase["id"]] = set(direct).union(*indirect)

    @property
    def is_chain(self) -> bool:
        return all(earlier in self.needs[later] for earlier, later in pairwise(self.needs))

    def successors(self, phase: str) -> list[str]:
        return [other for other, needs in self.needs.items() if phase in needs]

    def as_json(self, stage: str) -> list[dict[str, Any]]:
        """Each phase, with only those needs that do not follow from its others."""
        rows = []
        for label, needs in self.needs.items():
            implied = set[str]().union(*(self.needs.get(each, ()) for each in needs))
            direct, title = sorted(needs - implied), str(self.phases[label].get("title", ""))
            rows.append({"id": label, "title": title, "stage": stage, "needs": direct})
        return rows
