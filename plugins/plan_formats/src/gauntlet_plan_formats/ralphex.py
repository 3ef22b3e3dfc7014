"""ralphex: one file, with a heading such as `### Task 2: Title` above each list of tasks."""

import re
from pathlib import Path

from gauntlet.plans import OutsidePlan
from gauntlet_plan_formats.checklist import Checklist
from gauntlet_plan_formats.dependencies import with_dependencies
from gauntlet_plan_formats.plain import markdown_file

_ENGLISH = re.compile(r"\W*(Task|Iteration) \d", re.IGNORECASE)
_ANY_LANGUAGE = re.compile(r"\W*[^\W\d]+ \d[\w.]*:")


def read(path: Path) -> OutsidePlan | None:
    file = markdown_file(path)
    if file is None:
        return None
    checklist = Checklist.load(file)
    is_in_its_folder = "/docs/plans/" in file.resolve().as_posix()
    headings = list(filter(checklist.tasks_in, checklist.root.descendants()))
    tasks = [heading for heading in headings if _ENGLISH.match(heading.title)]
    if is_in_its_folder and not tasks:
        tasks = [each for each in headings if each.rank == 3 and _ANY_LANGUAGE.match(each.title)]
    if not tasks:
        return None
    sections = [task for task in tasks if task.rank == tasks[0].rank]
    return OutsidePlan(
        title=checklist.title or file.stem,
        sources=[file],
        prd="\n".join(checklist.lines[: sections[0].start]),
        needs_requirements=True,
        notes=checklist.text_outside(sections),
        groups=with_dependencies(checklist, sections, checklist.groups(sections, lambda _: [])),
        remarks=checklist.remarks(sections),
    )
