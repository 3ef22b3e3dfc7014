"""The standard pipeline, when `plan.md` is there before the run."""

import json
import re

import pytest

from gauntlet_plan.completion import complete_plan
from gauntlet_plan.plan import Plan
from helpers import (
    BRANCH,
    DOCUMENTS,
    PLAN,
    assert_refused,
    bash,
    drive,
    journal,
    on_base,
    script,
    step_file,
    subjects,
    task,
    write,
)
from hollow_work import KITS, WITHOUT_PLUGINS
from reviewing import review

PATH = f"{DOCUMENTS}/plan.md"
MINE = """\
# My plan

## P1: One

Make one.txt, my way.

```gauntlet-phases
- id: P1  # The only one.
  title: One
  goal: "There is a file."
  depends_on: []
```
"""
CLAUSES = "frs: [FR-1], acceptance: [{id: P1-A1, clause: It exists.}]"
ADDITIONS = f"```gauntlet-phases\n- {{id: P1, title: Other, goal: Other., {CLAUSES}}}\n```"
DRAFT = {"prompt": "prompts/plan-complete.md", "merge": "plan_phases"}
PLANNER = task("plan", output="plan.md", validate="plan_phases", repo_write=False, draft=DRAFT)


def to_the_plan_gate(scratch, reply):
    script(scratch, {"step": "plan-author", "reply": reply}, review(call="*"))
    scratch.configure(test_command="true")
    drive(scratch, "run", to="parked_gate")
    return drive(scratch, "approve", to="parked_gate").stdout


def steps_with_calls(scratch):
    return {row["step"] for row in journal(scratch, "TurnStarted")}


def test_the_planner_adds_what_is_missing_and_the_plan_is_reviewed(scratch):
    mine = scratch.write(PATH, MINE)

    shown = to_the_plan_gate(scratch, ADDITIONS)

    assert "builder completed your plan.md" in shown
    assert "P1 has no `acceptance`" in step_file(scratch, "plan-author/prompt.md")
    assert "plan-cycle" in steps_with_calls(scratch)
    assert mine.read_text().startswith(MINE.removesuffix("```\n"))
    assert Plan.parse(mine.read_text(), "it").phases[0].acceptance[0].clause == "It exists."
    assert subjects(scratch)[0] == "PLAN: Author plan.md"
    assert subjects(scratch)[-1] == "PLAN: Complete plan.md"
    assert scratch.git("show", f"{BRANCH}~:{PATH}").strip() == MINE.strip()


def test_a_plan_that_lacks_nothing_is_only_reviewed(scratch):
    mine = scratch.write(PATH, PLAN)

    assert "your plan.md lacks nothing" in to_the_plan_gate(scratch, "Unused.")
    assert steps_with_calls(scratch) == {"prd-cycle", "plan-cycle"}
    assert mine.read_text() == PLAN


@pytest.mark.parametrize(
    ("text", "reply"),
    [("## 1. One\n- [ ] Make one.txt.\n", ADDITIONS), ("Make one.txt.\n", f"## P1\n{ADDITIONS}")],
    ids=["OpenSpec", "Markdown"],
)
def test_what_new_from_writes_runs_at_once(scratch, text, reply):
    (scratch.root / DOCUMENTS / "prd.md").unlink()
    source = scratch.write("openspec/changes/one/tasks.md" if "[ ]" in text else "calm.md", text)
    scratch.cli("new", "feature", "--from", str(source))

    assert "plan-lint: 1 phase" in to_the_plan_gate(scratch, reply)
    assert "Make one.txt." in (scratch.root / PATH).read_text()


def builds(number, files):
    cited = [{"id": f"P{number}-A1", "evidence": [{"id": f"test_{number}.py::test_it"}]}]
    folder = f"{DOCUMENTS}/artifacts"
    files[f"{folder}/acceptance-map.json"] = json.dumps({"phase": f"P{number}", "clauses": cited})
    return {"step": f"implement.{number - 1}", "tools": [write(*each) for each in files.items()]}


def module(number, name):
    test = f"def test_it():\n    import {name}\n    assert {name}.value() == {number}\n"
    return {f"{name}.py": f"def value():\n    return {number}\n", f"test_{number}.py": test}


@pytest.mark.slow
def test_imported_dependencies_are_built_side_by_side_up_to_a_phase_that_only_checks(scratch):
    needs = {"One": [], "Two": [], "Checkpoint": [1, 2]}
    tasks = [{"id": n, "title": t, "dependencies": needs[t]} for n, t in enumerate(needs, 1)]
    additions = [
        {"id": f"P{n}", "acceptance": [{"id": f"P{n}-A1", "clause": "It works.", "kept": n == 3}]}
        for n in (1, 2, 3)
    ]
    together = "import one, two\n\ndef test_it():\n    assert one.value() + two.value() == 3\n"
    script(
        scratch,
        {"step": "plan-author", "reply": f"```gauntlet-phases\n{json.dumps(additions)}\n```"},
        builds(1, module(1, "one")),
        builds(2, module(2, "two")),
        builds(3, {"test_3.py": together}),
        review(call="*", tools=[bash("ls")]),
    )
    scratch.configure(test_command=WITHOUT_PLUGINS, parallel_phases=3)
    on_base(scratch, KITS["pytest"].base)
    (scratch.root / DOCUMENTS / "prd.md").unlink()
    source = scratch.write("../tasks.json", json.dumps({"tasks": tasks}))
    scratch.cli("new", "feature", "--from", str(source))
    drive(scratch, "run", to="parked_gate")

    assert "[P1 | P2] -> P3" in drive(scratch, "approve", to="parked_gate").stdout

    drive(scratch, "approve", to="done")
    assert scratch.git("show", f"{BRANCH}:test_3.py").strip() == together.strip()
    assert len(list((scratch.run().folder / "children").iterdir())) == 3


def test_useless_additions_leave_the_plan_as_it_was_for_its_author_to_mend(scratch):
    mine = scratch.write(PATH, MINE)
    script(scratch, {"reply": "```gauntlet-phases\n[: no\n```"})
    scratch.pipeline(PLANNER)

    assert "P1 has no `acceptance`" in drive(scratch, "run", to="parked_artifact_invalid").stdout
    assert mine.read_text() == MINE

    mine.write_text(PLAN)
    drive(scratch, "resume", to="done")


@pytest.mark.parametrize(
    ("own", "ending", "edit", "is_used"),
    [
        (None, "abort", "", False),
        (None, "abort", "My change.\n", True),
        (PLAN, "abort", "", True),
        (PLAN, "finish", "", False),
        (PLAN, "finish", "My change.\n", True),
    ],
    ids=["the agent's", "edited since", "the user's", "built", "built and edited"],
)
def test_a_plan_from_an_earlier_run_is_used_only_if_it_is_the_users_and_still_to_build(
    scratch, own, ending, edit, is_used
):
    script(scratch, {"reply": PLAN})
    scratch.pipeline(PLANNER, {"id": "gate", "type": "human_gate"})
    on_base(scratch, {"a.txt": "a\n"} | ({PATH: own} if own else {}))
    drive(scratch, "run", to="parked_gate")
    if ending == "finish":
        drive(scratch, "approve", to="done")
    assert scratch.cli(ending, "feature").exit_code == 0
    scratch.write(PATH, PLAN + edit)

    drive(scratch, "run", to="parked_gate")

    assert steps_with_calls(scratch) == (set() if is_used else {"plan"})
    assert (scratch.root / PATH).read_text() == PLAN + edit


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"output": "notes.md"}, "notes.md is not a document"),
        ({"draft": DRAFT | {"merge": "plan_phase"}}, "has the merger 'plan_phase'"),
    ],
)
def test_a_draft_that_cannot_work_is_refused(scratch, keys, complaint):
    script(scratch)
    scratch.pipeline(PLANNER | keys)

    assert_refused(scratch.cli("validate"), complaint)


@pytest.mark.parametrize(
    "draft",
    [
        MINE,
        MINE.replace("phases\n", "phases\npreconditions: [{env: KEY}]\nphases:\n"),
        MINE.replace("  depends_on: []", "  acceptance: []\n  frs:"),
    ],
    ids=["list", "mapping", "empty keys"],
)
def test_a_planner_that_rewrites_the_whole_plan_changes_nothing_that_was_there(draft):
    merged = complete_plan(draft, PLAN.replace("# Plan", "# My plan"))

    first, second = Plan.parse(merged, "it").phases
    assert (first.goal, first.frs, second.title) == ("There is a file.", ["FR-1"], "Two")
    assert first.acceptance[0].clause == "one.txt exists"
    assert [merged.count(text) for text in ("# My plan", "## P1", "my way", "## P2")] == [1] * 4


@pytest.mark.parametrize(
    "block",
    [
        "phases:\n  -  id: P1\n     title: One\n     goal: >\n       It\n       is.\n\n# End",
        "- id: P1\n  title:  One\n  goal: It is.  # Mine\n  preconditions:\n    - env: KEY\n# End",
        "- id: P1\n  title: &one One\n  acceptance: []  # Later.\n  goal: *one\n  frs:\n\n# End",
        "[\n  {id: P1, title: One, goal: It is., frs: null, },\n]",
        "[\n  {id: P1, title: One, goal: It is.}  # Mine.\n]",
        '[{"id": "P1", "title": "Één", "goal": "It is."}]',
    ],
)
def test_additions_are_inserted_and_the_layout_of_the_block_stays(block):
    draft = f"## P1\n\n```gauntlet-phases\n{block}\n```\n"

    merged = complete_plan(draft, PLAN)

    first, second = Plan.parse(merged, "it").phases
    assert (first.frs, first.acceptance[0].id, second.title) == (["FR-1"], "P1-A1", "Two")
    assert first.goal == Plan.parse(draft, "it").phases[0].goal
    characters = iter(merged)
    assert all(each in characters for each in re.sub(r"\[\]|null", "", draft))


@pytest.mark.parametrize("mistake", ["depends_on: [P7]", "frs: ["])
def test_a_block_with_a_mistake_is_replaced_and_kept_as_text(mistake):
    draft = MINE.replace("depends_on: []", mistake)

    merged = complete_plan(draft, ADDITIONS)

    assert merged.startswith(draft.replace("gauntlet-phases", "yaml"))
    assert Plan.parse(merged, "it").graph == {"P1": []}
