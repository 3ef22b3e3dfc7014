"""`new --from`: turning a plan that another tool wrote into a PRD and a plan, with no model."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import attrs

from gauntlet import GauntletError, Plugins, display_path, one_line
from gauntlet.plans import OutsidePlan
from gauntlet_project.importing.documents import plan_text, prd_text
from gauntlet_project.importing.phases import Phase, phases_of

_MAX_DOCUMENT_BYTES = 2 << 20
_MAX_SUGGESTIONS = 5
_PLACES_OF_PLANS = (
    "*.md",
    *(f"{parent}*/tasks.md" for parent in ("", "specs/", ".kiro/specs/", "changes/")),
    "openspec/changes/*/tasks.md",
    "docs/plans/*.md",
)


@attrs.frozen
class Imported:
    """`documents` has the text of each by its name, and `report` says what was taken."""

    documents: dict[str, str]
    report: list[str]


def import_plan(path: Path, plugins: Plugins) -> Imported:
    format_name, plan = _read(path, plugins)
    phases, remarks = phases_of(plan)
    origin = display_path(plan.sources[0])
    if not phases and (plan.groups or not plan.notes.strip()):
        why = "no group has an open task" if plan.groups else "it is empty"
        remedy = ". ".join(["name another plan, or reopen a task", *plan.remarks])
        raise GauntletError(one_line(f"{origin}: nothing is left to do, as {why}; {remedy}", 900))
    documents = {"prd.md": prd_text(plan, phases), "plan.md": plan_text(plan, phases)}
    for name, text in documents.items():
        if len(text.encode(errors="replace")) > _MAX_DOCUMENT_BYTES:
            raise GauntletError(f"{origin}: {name} would be larger than 2 MiB; split the plan")
    return Imported(documents, [*_report(format_name, plan, phases), *remarks, *plan.remarks])


def _read(path: Path, plugins: Plugins) -> tuple[str, OutsidePlan]:
    if not (path.is_file() or path.is_dir()):
        raise GauntletError(f"{display_path(path)}: no such file or folder; check the path")
    formats = plugins.registry("gauntlet_plan_formats")
    for name in formats:
        if plan := formats[name](path):
            return name, plan
    if inside := [found for place in _PLACES_OF_PLANS for found in sorted(path.glob(place))]:
        inside.sort(key=lambda found: found.name != "tasks.md")
        names = ", ".join(str(found.relative_to(path)) for found in inside[:_MAX_SUGGESTIONS])
        raise GauntletError(f"{display_path(path)}: not one plan; name one in it, such as {names}")
    known = ", ".join(formats) or "none is installed"
    raise GauntletError(f"{display_path(path)}: not a plan in a known format ({known})")


def _report(format_name: str, plan: OutsidePlan, phases: list[Phase]) -> Iterator[str]:
    first, *others = plan.sources
    names = filter(None, [display_path(first), _names(plan, others)])
    yield f"Read as {format_name}: {', '.join(names)}"
    has_graph = any(phase.depends_on is not None for phase in phases)
    if not phases:
        yield "Took it whole. The planner will add what it lacks, such as phases."
    elif not has_graph:
        yield "Took, in this order (the planner will say which phases are independent):"
    else:
        yield "Took:"
    for phase in phases:
        yield f"  {phase.id}: {phase.title}{_needs(phase) if has_graph else ''}"
    left_out = defaultdict(list)
    for group in plan.groups:
        if group.left_out:
            left_out[group.left_out].append(f"  {one_line(group.title)}")
    for reason, titles in left_out.items():
        yield f"Left out, as {reason}:"
        yield from titles
    if plan.unread:
        yield f"Not read, only named in the plan: {_names(plan, plan.unread)}"


def _needs(phase: Phase) -> str:
    if phase.depends_on is None:
        return " (the planner will say what it needs)"
    return f" (after {', '.join(phase.depends_on)})" if phase.depends_on else " (needs no other)"


def _names(plan: OutsidePlan, paths: list[Path]) -> str:
    return ", ".join(os.path.relpath(path, plan.sources[0].parent) for path in paths)
