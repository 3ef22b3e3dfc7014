"""Kiro: `requirements.md`, `design.md`, and a `tasks.md` with numbered tasks and sub-tasks."""

import re
from bisect import bisect_right
from pathlib import Path

import attrs

from gauntlet.plans import OutsidePlan
from gauntlet_plan_formats.checklist import Checklist, Section
from gauntlet_plan_formats.folder import PlanFolder
from gauntlet_plan_formats.requirements import listed

_TOP_TASK = re.compile(r"\W*(?:[^\W\d]+ )?\d+[.:)]?\**\s")
_WORDS = (
    "requirements?|requisitos?|requisiti|exigences?|anforderung(?:en)?|"
    "требования|требование|需求|要件|요구사항"
)
_CITATIONS = (
    re.compile(rf"(?:{_WORDS})[_*]*\s?(?:[:\uff1a]|(?=\d))(.*)", re.IGNORECASE),
    # In any other language, it is a line in italics with a label and nothing but numbers.
    re.compile(r"^\W*_(?!dep)[^\d:]+:([\d.,\s-]+)_\s*$", re.IGNORECASE),
)
_LEGEND = "The plan calls requirement 2 FR-2, and its third acceptance criterion FR-2.3."


def read(path: Path) -> OutsidePlan | None:
    folder = PlanFolder.at(path)
    if folder is None or folder.files("spec.md"):
        return None
    prd, numbered = folder.files("requirements.md", "bugfix.md"), _top_tasks(folder.checklist)
    if not (prd or numbered):
        return None
    plan = folder.plan(
        numbered or folder.checklist.top_sections(),
        prd=prd,
        design=folder.files("design.md"),
        requirements=_requirements,
    )
    return attrs.evolve(plan, prd=f"{_LEGEND}\n\n{plan.prd}") if prd else plan


def _top_tasks(checklist: Checklist) -> list[Section]:
    """Each runs to the next one, or to a heading. Its sub-tasks need not be indented."""
    if not (checklist.tasks and _TOP_TASK.match(checklist.tasks[0].text)):
        return []
    headings = {section.start for section in checklist.root.descendants()}
    margin = checklist.tasks[0].indent
    tops = [t for t in checklist.tasks if t.indent <= margin and _TOP_TASK.match(t.text)]
    ends = sorted({*headings, *(task.line for task in tops), len(checklist.lines)})
    sections = [Section(top.text, top.line, ends[bisect_right(ends, top.line)]) for top in tops]
    covered = sum(len(checklist.tasks_in(section)) for section in sections)
    # If many tasks are outside them, it is the headings that group this plan.
    return sections if covered * 2 > len(checklist.tasks) else []


def _requirements(text: str) -> list[str]:
    return [
        name
        for line in text.splitlines()
        if (citation := next(filter(None, (pattern.search(line) for pattern in _CITATIONS)), None))
        for name in listed(citation[1])
    ]
