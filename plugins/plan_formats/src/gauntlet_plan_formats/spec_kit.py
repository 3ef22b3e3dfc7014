"""spec-kit: `spec.md`, `plan.md`, and a `tasks.md` with a heading for each phase."""

import re
from pathlib import Path

from gauntlet.plans import OutsidePlan
from gauntlet_plan_formats.checklist import Checklist, Section
from gauntlet_plan_formats.folder import PlanFolder
from gauntlet_plan_formats.requirements import cited

_TASK_ID = re.compile(r"\W*T-?\d")


def read(path: Path) -> OutsidePlan | None:
    folder = PlanFolder.at(path)
    if folder is None:
        return None
    checklist = folder.checklist
    if not (folder.files("spec.md") or _has_task_ids(checklist, checklist.root)):
        return None
    sections = checklist.top_sections()
    # The template ends with checklists about the plan itself, which are not work.
    phases = [each for each in sections if each.is_numbered or _has_task_ids(checklist, each)]
    return folder.plan(
        phases or sections,
        prd=folder.files("spec.md"),
        design=folder.files("plan.md"),
        requirements=cited,
    )


def _has_task_ids(checklist: Checklist, section: Section) -> bool:
    return any(_TASK_ID.match(task.text) for task in checklist.tasks_in(section))
