import pytest

from helpers import (
    DOCUMENTS,
    PLAN,
    assert_refused,
    audit,
    drive,
    script,
    status,
    step_file,
    subjects,
    write,
)
from reviewing import review

PRD = f"{DOCUMENTS}/prd.md"


@pytest.fixture(autouse=True)
def agents(scratch):
    scratch.configure(test_command="test -e a.txt")
    script(
        scratch,
        {"step": "implement.1", "tools": [write("b.txt")]},
        {"step": "implement", "tools": [write(PRD, "Easier.\n"), write("a.txt")]},
        {"call": "draft", "reply": "P1: Add a\n\nAs asked."},
        review(call="*"),
    )


def test_quick_takes_a_message_as_the_spec_and_stops_at_one_gate(scratch):
    (scratch.root / PRD).unlink()

    drive(scratch, "run", "--pipeline", "quick", "-m", "# Add a.txt", to="parked_gate")
    drive(scratch, "approve", to="done")

    assert subjects(scratch) == ["P1: Add a"]
    assert [row["decision"] for row in audit(scratch)] == ["deny", "allow"]
    for prompt in ("implement/prompt.md", "review/r1-review/prompt.md"):
        assert "# Add a.txt" in step_file(scratch, prompt)


@pytest.mark.parametrize(("message", "complaint"), [("Other.", "prd.md exists"), (" ", "is empty")])
def test_a_message_never_replaces_a_written_prd(scratch, message, complaint):
    assert_refused(scratch.cli("run", "feature", "--pipeline", "quick", "-m", message), complaint)

    assert "It works" in (scratch.root / PRD).read_text()


def test_bootstrap_builds_a_plan_that_is_already_approved(scratch):
    assert_refused(
        scratch.cli("run", "feature", "--pipeline", "bootstrap"), "plan.md; write it first"
    )
    scratch.write(f"{DOCUMENTS}/plan.md", PLAN)

    drive(scratch, "run", "--pipeline", "bootstrap", to="parked_gate")

    assert status(scratch)["current_step"] == "phase-gate.0"
    assert scratch.run().state.approved.keys() == {"prd.md", "plan.md"}
    drive(scratch, "approve", to="parked_gate")
    drive(scratch, "approve", to="done")
