"""A plan's phases, read from its `gauntlet-phases` block."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Self

import attrs

from gauntlet import Artifacts, GauntletError, Variable, YamlNode, display_path
from gauntlet_plan.graph import Graph, faults
from gauntlet_plan.outline import outline

_NUMBER = r"\d+[a-z]?(?:\.(?:\d+[a-z]?|[a-z]\b))*"
REQUIREMENT = re.compile(f"FR-{_NUMBER}", re.IGNORECASE)
_ANY_REQUIREMENT = re.compile(f"(?:[a-z]+-)+{_NUMBER}", re.IGNORECASE)


def _upper(text: str) -> str:
    return text.upper()


def _not_empty(_: object, field: "attrs.Attribute[str]", text: str) -> None:
    if not text.strip():
        raise ValueError(f"'{field.name}' is empty; fill it in")


@attrs.frozen(kw_only=True)
class Clause:
    """It is `kept` if it describes behaviour that the project has already, and must not lose."""

    id: str = attrs.field(validator=_not_empty)
    clause: str = attrs.field(validator=_not_empty)
    kept: bool = False


@attrs.frozen(kw_only=True)
class PlanPrecondition:
    """A file or environment variable that a phase needs, and that no agent can provide."""

    path: str | None = None
    env: str | None = None
    description: str = ""

    def __attrs_post_init__(self) -> None:
        if bool(self.path) == bool(self.env):
            raise ValueError("give exactly one of `path` and `env`")


@attrs.frozen(kw_only=True)
class Phase:
    id: str = attrs.field(converter=_upper)
    title: str = attrs.field(validator=_not_empty)
    goal: str = attrs.field(validator=_not_empty)
    acceptance: list[Clause] = attrs.Factory(list)
    frs: list[str] = attrs.Factory(list)
    depends_on: list[str] | None = None
    preconditions: list[PlanPrecondition] = attrs.Factory(list)

    def __attrs_post_init__(self) -> None:
        if not re.fullmatch(r"P\d{1,6}", self.id):
            raise ValueError(f"'id' must be P and a number, such as P1, and not {self.id!r}")
        for requirement in self.frs:
            if not _ANY_REQUIREMENT.fullmatch(requirement):
                raise ValueError(f"'frs' holds {requirement!r}; write ids like FR-3 or NFR-6.1a")
        for key, ids in ("frs", self.frs), ("acceptance", [c.id for c in self.acceptance]):
            if duplicate := _first_duplicate(ids):
                raise ValueError(f"'{key}' holds {duplicate} twice; remove or rename one")


@attrs.frozen(kw_only=True)
class _Block:
    phases: list[Any]
    preconditions: list[PlanPrecondition] = attrs.Factory(list)


@attrs.frozen
class Plan:
    """`nodes` holds each phase as it was written, by id, with any keys of the author's own."""

    phases: list[Phase]
    preconditions: list[PlanPrecondition]
    sections: dict[str, str]
    nodes: dict[str, YamlNode]

    @classmethod
    def parse(cls, text: str, origin: str) -> Self:
        found = outline(text)
        block = found.only_block(origin)
        listing = YamlNode.parse(block.content, origin, first_line=block.first_line)
        preconditions = []
        if isinstance(listing.value, dict):
            preconditions, listing = listing.read(_Block).preconditions, listing["phases"]
        if not listing.value:
            raise listing.error("lists no phase; add one with an id, a title and a goal")
        phases, nodes = [], {}
        for index in range(len(listing.read(list[dict[str, Any]]))):
            node = listing[index]
            phase = node.only(attrs.fields_dict(Phase)).read(Phase)
            if phase.id in nodes:
                raise node["id"].error(f"another phase is called {phase.id}; renumber one")
            phases.append(phase)
            nodes[phase.id] = node
        return cls(phases, preconditions, found.sections, nodes)

    @classmethod
    def of(cls, artifacts: Artifacts, name: str) -> Self:
        return cls.parse(artifacts.read(name), display_path(artifacts.published_path(name)))

    @property
    def graph(self) -> Graph:
        """A phase without `depends_on` needs the one before it."""
        graph, previous = {}, list[str]()
        for phase in self.phases:
            needs = previous if phase.depends_on is None else phase.depends_on
            graph[phase.id], previous = list(dict.fromkeys(map(_upper, needs))), [phase.id]
        return graph

    def faults_of_order(self) -> Iterator[str]:
        for phase_id, fault in faults(self.graph):
            yield self.nodes[phase_id]["depends_on"].describe(fault)


def _first_duplicate(names: Iterable[str]) -> str | None:
    seen = set()
    for name in names:
        if name in seen:
            return name
        seen.add(name)
    return None


def _phases_as_items(artifacts: Artifacts) -> list[dict[str, Any]]:
    plan = Plan.of(artifacts, "plan.md")
    if fault := next(plan.faults_of_order(), None):
        raise GauntletError(fault)
    return [
        plan.nodes[phase_id].value
        | {"id": phase_id, "depends_on": needs, "section": plan.sections.get(phase_id)}
        for phase_id, needs in plan.graph.items()
    ]


PHASES = Variable(source="plan.md", read=_phases_as_items)
