"""`new --from`, on small plans in the shapes that other tools write."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, strategies as st

import gauntlet
from gauntlet_plan.plan import Plan
from gauntlet_project.importing import import_plan
from helpers import assert_refused, shell

PLUGINS = gauntlet.Plugins()
SPEC_KIT = {
    "spec.md": "# Export\n\n- **FR-001**: Orders are exported.\n",
    "plan.md": "# Design\n\nStream the rows.\n",
    "research.md": "CSV is old.\n",
    "tasks.md": """\
---
description: Tasks
---
# Tasks: Export

## Format: `[ID] Description`

## Phase 1: Read

- [X] T001 Read the orders

## Phase 2: Write

### Tests

- [x] T002 Test the writer (FR-001-FR-003)

### Code

- [ ] T003 [P] Write the writer (NFR-002), in UTF-8

## Final phase: Command

- [ ] T004 Add the command

## Validation checklist

- [ ] Every story has a task
""",
}
KIRO = {
    "requirements.md": "# Requirements\n\n### Requirement 1\n\n1. Orders are exported.\n",
    "design.md": "# Design\n\nStream the rows.\n",
    "tasks.md": """\
# Implementation Plan

- [x] 1. Read
  - _Requirements: 1.1_
- [x] 2. Write
- [x] 2.1 Write the writer
  - _Requirements: 1.2-1.4_
  - [ ]* 2.2 Test the writer, in 3 ways
    - _Requirements: 2.1, 1.2_

- [-] 3. Command
""",
}
OPENSPEC = {
    "proposal.md": "## Why\n\nOrders are exported.\n",
    "design.md": "Stream the rows.\n",
    "specs/export/spec.md": "## ADDED Requirements\n\n### Requirement: CSV\n",
    "tasks.md": """\
## 1. Read
- [x] 1.1 Read the orders
```
- [ ] This is an example, and no task
```
<!--
- [ ] Nor is this
-->
- [a link](x.md)
## 2. Write
- [ ] 2.1 Write the writer
## 3. Command
* [ ] 3.1 Add the command
""",
}
RALPHEX = {
    "export.md": """\
# Export

Orders are exported.

## Success criteria

- [ ] People like it

## Steps

### Task 1: Read

- [x] Read the orders

### Task 2: Write

- [ ] Write the writer

### Task 3: Command

- [ ] Add the command

## Details

Stream the rows.
""",
}


def item(number, title, *needs, status="pending", **keys):
    return {"id": number, "title": title, "status": status, "dependencies": needs, **keys}


def tasks(*items):
    return {"tasks.json": json.dumps({"master": {"tasks": items}}, indent=1)}


TASK_MASTER = tasks(
    item(1, "Read", status="done"),
    item(2, "Write", 1, status="done", subtasks=[item(1, "Write the writer")]),
    item(3, "Command", "2", description="Orders are exported.", details="Stream the rows."),
)
FORMATS = {
    "spec-kit": (SPEC_KIT, [["FR-001", "FR-002", "FR-003", "NFR-002"], []]),
    "Kiro": (KIRO, [["FR-1.2", "FR-1.3", "FR-1.4", "FR-2.1"], []]),
    "OpenSpec": (OPENSPEC, [[], []]),
    "ralphex": (RALPHEX, [["FR-1"], ["FR-2"]]),
    "Task Master": (TASK_MASTER, [["FR-1"], ["FR-2"]]),
}


def bring(scratch, files, name="."):
    for path, text in files.items():
        scratch.write(f"outside/{path}", text)
    return scratch.cli("new", "export", "--from", str(scratch.root / "outside" / name))


def document(scratch, name):
    return (scratch.root / ".gauntlet/runs/export" / name).read_text()


def plan_of(scratch):
    return Plan.parse(document(scratch, "plan.md"), "plan.md")


def titles(scratch):
    return [phase.title.rpartition(": ")[2] for phase in plan_of(scratch).phases]


def as_pasted_on_windows(text):
    return "\ufeff" + text.replace("\n", "\r\n").replace("## ", "##\N{NO-BREAK SPACE}")


@pytest.mark.parametrize("saved", [str, as_pasted_on_windows])
@pytest.mark.parametrize("name", FORMATS)
def test_each_group_with_an_open_task_becomes_a_phase(scratch, name, saved):
    files, frs = FORMATS[name]

    said = bring(scratch, {path: saved(text) for path, text in files.items()}).stdout

    plan = plan_of(scratch)
    assert titles(scratch) == ["Write", "Command"]
    assert [phase.frs for phase in plan.phases] == frs
    assert plan.graph == {"P1": [], "P2": ["P1"]}
    assert "Write the writer" in plan.sections["P1"]
    assert "A ticked task is already done." in plan.sections["P2"]
    assert "Stream the rows." in document(scratch, "plan.md")
    assert "Orders are exported." in document(scratch, "prd.md")
    assert "Read (done)" in document(scratch, "prd.md")
    assert said.startswith(f"Read as {name}: ")
    assert said.partition("Left out, as done:\n")[2].splitlines()[0].endswith("Read")


@pytest.mark.parametrize("name", FORMATS)
def test_a_plan_with_nothing_left_to_do_is_refused(scratch, name):
    files = {
        path: text.replace("[ ]", "[x]").replace("[-]", "[x]").replace("pending", "done")
        for path, text in FORMATS[name][0].items()
    }

    result = bring(scratch, files)

    assert_refused(result, "nothing is left to do")
    assert "research.md" not in result.stderr
    assert not (scratch.root / ".gauntlet/runs/export").exists()


@pytest.mark.parametrize("name", ["tasks.md", "spec.md", "plan.md"])
def test_any_document_of_a_folder_stands_for_it_and_the_rest_is_named(scratch, name):
    said = bring(scratch, SPEC_KIT, name).stdout

    assert titles(scratch) == ["Write", "Command"]
    assert "1 open item in no group, from outside/tasks.md:28" in said
    assert "Not read, only named in the plan: research.md" in said
    assert "- `outside/research.md`" in document(scratch, "plan.md")
    assert "- [ ] Every story has a task" in document(scratch, "plan.md")


def test_work_with_no_tick_boxes_is_never_dropped_in_silence(scratch):
    unboxed = "## Task 1: Write\n\nThe writer.\n\n## Task 2: Command\n\nThe command.\n\n"

    said = bring(
        scratch, OPENSPEC | {"tasks.md": unboxed + "## Done when\n- [ ] It works\n"}
    ).stdout

    assert "Took it whole" in said
    assert document(scratch, "plan.md").startswith(unboxed)

    scratch.write("outside/tasks.md", unboxed + "## Task 3: Docs\n- [ ] Write them\n")
    said = scratch.cli("new", "other", "--from", str(scratch.root / "outside")).stdout

    assert "Not made a phase, as it has no tick box: Task 2: Command" in said


def test_openspec_requirements_are_given_numbers(scratch):
    bring(scratch, OPENSPEC)

    assert "# FR-1: CSV" in document(scratch, "prd.md")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {
                "requirements.md": "需求",
                "TASKS.MD": "## 任务\n- [ ] 1. 写入\n  - _需求\uff1a1.1, 2_\n- [ ] 2. 命令\n",
            },
            [("写入", ["FR-1.1", "FR-2"]), ("命令", [])],
        ),
        (
            {"tasks.md": "- [ ] 1. Zapis\n  - _Wymagania: 1.1_\n  - _Depends: 4.2_\n"},
            [("Zapis", ["FR-1"])],
        ),
        (
            {
                "requirements.md": "Wymagania",
                "tasks.md": "## 1. Zapis\n- [ ] 1.1 A\n  - _Wymagania: 3.1_\n  - _Depends: 4.2_\n",
            },
            [("Zapis", ["FR-3.1"])],
        ),
        (
            {
                "spec.md": "Especificación",
                "tasks.md": "# T\n## Tareas\n### Fase 1\n#### A\n- [ ] a\n### Fase 2\n- [ ] b\n"
                "## Criterios\n- [ ] c\n",
            },
            [("Fase 1", []), ("Fase 2", [])],
        ),
        (
            {"spec.md": "规格", "tasks.md": "## 第一阶段\n- [ ] a\n## 下一步\n- [ ] b\n"},
            [("第一阶段", [])],
        ),
        ({"proposal.md": "Why", "tasks.md": "# All\n1. [ ] a\n2. [] b\n"}, [("All", ["FR-1"])]),
        (
            {"docs/plans/a.md": "### Задача 1: Запись\n- [ ] a\n"},
            [("Задача 1: Запись", ["FR-1"])],
        ),
        ({"tasks.json": json.dumps({"tasks": [item("a-b", "Old")]})}, [("Old (a-b)", ["FR-1"])]),
        ({"tasks.json": json.dumps({"master": [item(1, "Bare")]})}, [("Bare", ["FR-1"])]),
    ],
)
def test_a_plan_may_stray_from_its_template_and_its_language(scratch, files, expected):
    bring(scratch, files, [*files][-1])

    assert [(phase.title, phase.frs) for phase in plan_of(scratch).phases] == expected


def test_dependencies_are_kept_and_what_cannot_be_kept_is_said(scratch):
    files = tasks(
        item(1, "Late", 3, status="fertig"),
        item(2, "Second", 9, 4),
        item(3.0, "Early"),
        item(4, "Put off", 3, 2, status="deferred"),
        item(5, "Last", "3.1", subtasks=[item(1, "Part", "2.1", 1)]),
    )

    said = bring(scratch, files).stdout

    assert titles(scratch) == ["Early", "Late", "Second", "Last"]
    assert plan_of(scratch).graph == {"P1": [], "P2": ["P1"], "P3": ["P1"], "P4": ["P1", "P3"]}
    assert "This was number 3 in the original plan." in plan_of(scratch).sections["P1"]
    assert "P3 depends on task 9, which is not in the plan" in said
    assert "P3 depends on task 4, which is deferred" in said
    assert "Unknown statuses count as open: fertig" in said
    assert "Left out, as deferred:\n  4. Put off\n" in said


def stories(*entries, extra=""):
    names = ["Setup", "Foundational", "User Story 1", "User Story 2", "User Story 3", "Polish"]
    phases = (f"## Phase {n}: {name}\n- [ ] T00{n} Do\n" for n, name in enumerate(names, 1))
    regular = [
        "**Setup (Phase 1)**: No dependencies - can start immediately",
        "**Foundational (Phase 2)**: Depends on Setup completion - BLOCKS all user stories",
        "**User Stories (Phase 3-5)**: All depend on Foundational phase completion",
        "**User Story 1 (P1)**: Can start after Setup - No dependencies on other stories",
    ]
    listed = "".join(f"- {entry}\n" for entry in (*regular, *entries))
    return {"spec.md": "Spec", "tasks.md": f"{''.join(phases)}{extra}## Dependencies\n{listed}"}


def waves(*tasks):
    listed = "".join(f"- [ ] {n}. Part\n  - [ ] {n}.1 A\n  - [ ] {n}.2 B\n" for n in range(1, 6))
    graph = json.dumps({"waves": [{"tasks": wave.split()} for wave in tasks]})
    return {"tasks.md": f"{listed}## Task Dependency Graph\n```json\n{graph}\n```\n"}


def labelled(*labels, done=()):
    parts = (
        f"### Task {n}: Part\n**Dependencies**: {label}\n- [{'x' if n in done else ' '}] Do\n"
        for n, label in enumerate(labels, 1)
    )
    return {"parts.md": "".join(parts)}


US2 = "US2 (Phase 4): Can start after Phase 2 - Independent of US1"
US3 = "**User Story 3 (P3)**: Depends on Foundational"
PROSE = "**Prerequisites**: US2\n**Checkpoint**: User Stories 1 and 3 work\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        # Each word has the numbers of the phases that one needs: `-` for none, `?` if not written.
        (stories(US2, f"{US3} - Can run parallel to US1/US2"), "- 1 2 2 2 345"),
        (stories(US2, f"{US3} - May use US1", "Polish: Depends on all stories"), "- 1 2 2 3 45"),
        (stories(US2, US3, "US2 and US3 can run at once after US1"), "- 1 2 3 3 45"),
        (stories(US2, US3, "US1 (P1) → US2 (P2)"), "- 1 2 3 2 45"),
        (stories(US2, f"{US3} (Phase 2) and the login page"), "- 1 2 2 34 ?"),
        (stories(US2, f"{US3} and\n  User Story 1"), "- 1 2 2 3 45"),
        (stories(US2, f"{US3}\n  - Uses US1"), "- 1 2 2 3 45"),
        (stories(US2, US3, "US1 must be finished before US3"), "- 1 2 2 3 45"),
        (stories(US2, US3, "Polish: Requires US1", extra=PROSE), "- 1 2 2 2 34"),
        (stories(US2, US3, "Polish: Requires US1", extra="- [ ] T007 Use T004\n"), "- 1 2 2 2 34"),
        (stories("Polish: Depends on all user stories"), "- 1 2 ? ? 345"),
        (stories("US2: Depends on US3"), "? ? ? ? ? ?"),
        (waves("1.1 1.2", "2.1 2.2 3.1", "3.2", "5.1 5.2"), "- 1 2 ? 34"),
        (waves("1.1", "1.2 2.1", "2.2 3.1 3.2", "4.1 4.2 5.1 5.2"), "- 1 2 3 3"),
        (waves("1.1 1.2 2.1 2.2", "3.1 3.2 4.1 4.2"), "- - 12 12 34"),
        (labelled("None", "None", "Tasks 1-2", "Task 1 (its parser)"), "- - 12 1"),
        (labelled("None", "None", "Task 1", "Task 3", done=[3]), "- - 1"),
        (labelled("None", "Task 1", "Task 9", "Task 1, libfoo"), "- 1 ? ?"),
        (labelled("None", "None", "Task 1,\nTask 2", "None, but the previous task"), "- - 12 3"),
        (labelled("None", "None", "`requests`"), "? ? ?"),
        ({"tasks.md": "- [ ] 1. A\n- [ ] 2. B\n- [ ] 3. C\n  - _Depends: 1_\n"}, "? ? ?"),
        ({"tasks.md": '- [ ] 1. A\n- [ ] 2. B\n```\n{"waves": [1, 2]}\n```\n'}, "? ?"),
    ],
)
def test_phases_are_independent_only_where_the_plan_says_so(tmp_path, files, expected):
    for name, text in files.items():
        gauntlet.write_text(tmp_path / name, text)

    plan = Plan.parse(import_plan(tmp_path, PLUGINS).documents["plan.md"], "plan.md")

    needs = (["?"] if each.depends_on is None else each.depends_on for each in plan.phases)
    assert " ".join("".join(each).replace("P", "") or "-" for each in needs) == expected


def test_tasks_are_not_independent_just_because_nobody_gave_dependencies(scratch):
    bring(scratch, tasks(item(1, "Set up"), item(2, "Build")))

    assert [phase.depends_on for phase in plan_of(scratch).phases] == [None, None]


def test_only_the_current_tag_of_task_master_is_read(scratch):
    tags = {"master": {"tasks": [item(1, "Old")]}, "next": {"tasks": [item(1, "New")]}}
    files = {"tasks/tasks.json": json.dumps(tags), "state.json": '{"currentTag": "next"}'}

    said = bring(scratch, {f".taskmaster/{path}": text for path, text in files.items()}).stdout

    assert titles(scratch) == ["New"]
    assert "For the open tasks of master, first run" in said


def test_any_other_markdown_is_kept_whole(scratch):
    text = "# Export\n\n## Steps\n\n### 1. Write\n\n- [ ] Stream the rows.\n"

    assert "Took it whole" in bring(scratch, {"calm-river.md": text}).stdout
    assert document(scratch, "plan.md") == text
    assert "Stream the rows." in document(scratch, "prd.md")


@pytest.mark.parametrize(
    "text",
    [
        "```gauntlet-phases\n- {id: P9, title: Other, goal: No.}\n```",
        "> ~~~Gauntlet-Phases\n> []\n> ~~~",
        "```python\nnever closed",
        "<!-- never closed",
        "# P2: Not the second\n\nUnderlined\n===",
        "<!-- GAUNTLET-PRD-STUB -->",
        'Colons: "quotes", \x1b[31m, \x7f, \x85, \u2028 and half of \ud83d',
    ],
)
def test_imported_text_stays_in_its_section_and_the_run_starts(scratch, text):
    first = item(1, text, description=text, details=f"{text}\n\nThe end.")
    files = tasks(first, item(2, "Two", details="The second."))
    prd = text.encode(errors="replace").decode()
    scratch.pipeline(shell("each", foreach="plan.phases"))

    said = bring(
        scratch,
        {".taskmaster/tasks/tasks.json": files["tasks.json"], ".taskmaster/docs/prd.md": prd},
    ).stdout

    assert "\x1b" not in said
    assert "The end." in plan_of(scratch).sections["P1"]
    assert "The second." in plan_of(scratch).sections["P2"]
    assert scratch.cli("run", "export").exit_code == 0


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"tasks.json": '{\n"tasks": [,]}'}, "tasks.json:2: not JSON"),
        ({"tasks.json": "[" * 100_000}, "too deep"),
        (tasks({"id": 1}), "master.tasks[0]: must be an object with id and title"),
        (tasks(item(1, "A", subtasks="none")), "tasks[0].subtasks: must be a list"),
        (tasks(item(1, "A", 2), item(2, "B", 1)), "in a circle: 1 -> 2 -> 1"),
        (tasks(item(1, "A"), item("1", "B")), "2 open tasks have the id '1'"),
        (OPENSPEC | {"tasks.md": "## A\n```\n- [ ] a\n"}, "tasks.md:2: this code block"),
        (KIRO | {"tasks.md": "\n"}, "tasks.md: is empty"),
        ({"a.md": "\n"}, "a.md: nothing is left to do, as it is empty"),
        ({"a.md": "- [x] Done\n"}, "every box is ticked"),
        ({"a.md": "word " * 500_000}, "larger than 2 MiB"),
        ({"a.pdf": "%PDF"}, "not a plan in a known format (Task Master, "),
        ({"a/tasks.md": "", "b/tasks.md": ""}, "name one in it, such as a/tasks.md, b/tasks.md"),
        ({}, "outside: no such file or folder"),
    ],
)
def test_a_plan_that_cannot_be_read_gets_its_place_and_cause(scratch, files, complaint):
    assert_refused(bring(scratch, files), complaint)
    assert not (scratch.root / ".gauntlet/runs/export").exists()


@pytest.mark.parametrize("name", ["prd.md", "plan.md"])
def test_a_document_of_the_user_is_never_overwritten(scratch, name):
    mine = scratch.write(f".gauntlet/runs/export/{name}", "Mine.\n")

    assert_refused(bring(scratch, KIRO), f"{name} exists")
    assert [path.read_text() for path in mine.parent.iterdir()] == ["Mine.\n"]


def test_an_untouched_stub_is_replaced(scratch):
    scratch.cli("new", "export")

    assert bring(scratch, KIRO).exit_code == 0
    assert "Orders are exported." in document(scratch, "prd.md")


@given(
    st.sampled_from([SPEC_KIT, KIRO, OPENSPEC, RALPHEX, TASK_MASTER]),
    st.integers(0, 400),
    st.integers(0, 20),
    st.lists(st.sampled_from([*'-[]x#`\n\r\t "1.:_>=é\0', "```", "<!--", "- [ ] "]), max_size=6),
)
def test_a_mangled_plan_is_refused_or_gives_phases_that_can_be_read(
    tmp_path_factory, files, place, length, insertion
):
    folder = tmp_path_factory.mktemp("plan")
    for name, text in files.items():
        gauntlet.write_text(folder / name, text)
    gauntlet.write_text(folder / name, text[:place] + "".join(insertion) + text[place + length :])

    imported = None
    with suppress(gauntlet.GauntletError):
        imported = import_plan(folder, PLUGINS)

    if imported and "Took it whole" not in imported.report[1]:
        plan = Plan.parse(imported.documents["plan.md"], "plan.md")
        assert plan.sections.keys() >= plan.graph.keys()
        assert list(plan.faults_of_order()) == []
