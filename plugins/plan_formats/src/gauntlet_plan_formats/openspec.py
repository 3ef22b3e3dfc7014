"""OpenSpec: a change's `proposal.md`, `specs/`, `design.md`, and `tasks.md` with its headings."""

import re
from itertools import count
from pathlib import Path

import attrs

from gauntlet.plans import OutsidePlan
from gauntlet_plan_formats.folder import PlanFolder
from gauntlet_plan_formats.requirements import cited

_REQUIREMENT = re.compile(r"^(#+[^\S\n]+)Requirement:", re.MULTILINE)


def read(path: Path) -> OutsidePlan | None:
    folder = PlanFolder.at(path)
    if folder is None or not (folder.files("proposal.md") or _is_in_changes(folder.path)):
        return None
    specs = [spec for specs in folder.files("specs") for spec in sorted(specs.rglob("*.md"))]
    plan = folder.plan(
        folder.checklist.top_sections(),
        prd=[*folder.files("proposal.md"), *specs],
        design=folder.files("design.md"),
        requirements=cited,
    )
    if cited(plan.prd):
        return plan
    numbers = count(1)
    prd, found = _REQUIREMENT.subn(lambda heading: f"{heading[1]}FR-{next(numbers)}:", plan.prd)
    return attrs.evolve(plan, prd=prd, needs_requirements=not found)


def _is_in_changes(folder: Path) -> bool:
    return folder.resolve().parent.parts[-2:] == ("openspec", "changes")
