"""The PRD and the plan have one owner at a time, and an approval is bound to what was shown."""

import hashlib

import pytest

from helpers import (
    DOCUMENTS,
    assert_refused,
    audit,
    drive,
    gate,
    on_branch,
    script,
    shell,
    step_file,
    subjects,
    task,
    write,
)

PRD = f"{DOCUMENTS}/prd.md"


@pytest.fixture
def improved(scratch):
    """A run whose agent has changed the PRD, parked where the person is to approve it."""
    original = (scratch.root / PRD).read_text()
    script(scratch, {"step": "improve", "tools": [write(PRD, "Improved.\n")]}, {})
    scratch.pipeline(
        task("improve"),
        {"id": "keep", "type": "commit", "phase": "PRD"},
        gate(show=["prd.md"]),
        task("plan", inputs=["prd.md"]),
    )
    drive(scratch, "run", to="parked_gate")
    return original


def test_the_person_sees_and_the_next_agent_reads_the_runs_text(scratch, improved):
    assert (scratch.root / PRD).read_text() == "Improved.\n"

    drive(scratch, "approve", to="done")

    assert "Improved." in step_file(scratch, "plan/prompt.md")
    assert scratch.run().state.approved == {
        "prd.md": "sha256:" + hashlib.sha256(b"Improved.\n").hexdigest()
    }


@pytest.mark.parametrize("keep", ["the run's", "yours"])
def test_an_older_copy_neither_wins_nor_is_lost_unasked(scratch, improved, keep):
    prd = scratch.write(PRD, improved)
    assert_refused(scratch.cli("approve", "feature"), "gone back to an older text")
    if keep == "yours":
        prd.write_text(improved + "\n")
    else:
        prd.unlink()

    drive(scratch, "approve", to="done")

    assert prd.read_text() == (improved + "\n" if keep == "yours" else "Improved.\n")
    assert on_branch(scratch, PRD).strip() == prd.read_text().strip()


def test_an_emptied_document_is_not_approved(scratch, improved):
    scratch.write(PRD, "")

    assert_refused(scratch.cli("approve", "feature"), "prd.md is empty")


@pytest.mark.parametrize("then", ["true", "git commit -qam Formatted"])
def test_a_script_cannot_change_an_approved_document(scratch, then):
    scratch.pipeline(gate(show=["prd.md"]), shell("format", f"echo Easier. > {PRD}; {then}"))
    drive(scratch, "run", to="parked_gate")

    assert "was put back" in drive(scratch, "approve", to="done").stdout

    assert "Easier" not in on_branch(scratch, PRD) + (scratch.root / PRD).read_text()


def test_an_edit_reaches_a_conversation_that_is_continued(scratch):
    limit = {"tools": [write("a.txt")], "error": "usage_limit", "times": 1}
    script(scratch, limit, {"prompt": "FR-2: It is fast."})
    scratch.pipeline(task(inputs=["prd.md"]))
    drive(scratch, "run", to="parked_usage_limit")

    scratch.write(PRD, "FR-2: It is fast.\n")

    drive(scratch, "resume", to="done")


def test_a_hand_edit_is_committed_as_the_persons_and_is_what_they_approve(scratch, improved):
    (scratch.root / PRD).write_bytes("\N{BYTE ORDER MARK}Mine.\r\n".encode())

    drive(scratch, "approve", to="done")

    assert subjects(scratch)[-1] == "PRD: Edit prd.md by hand"
    assert scratch.git("log", "-1", "--format=%an", "gauntlet/feature") == "Tester"
    assert "Mine.\n" in step_file(scratch, "plan/prompt.md")
    assert scratch.run().state.approved["prd.md"].endswith(hashlib.sha256(b"Mine.\n").hexdigest())


def test_an_edit_made_while_the_run_changes_the_document_is_never_overwritten(scratch):
    both = f"echo Theirs. > {PRD}; echo Mine. > '{scratch.root / PRD}'"
    scratch.pipeline(shell("both", both), gate(show=["prd.md"]))
    drive(scratch, "run", to="parked_gate")

    assert_refused(scratch.cli("approve", "feature"), "was edited while the run changed it too")
    assert (scratch.root / PRD).read_text() == "Mine.\n"

    (scratch.root / PRD).unlink()
    drive(scratch, "resume", to="parked_gate")
    assert (scratch.root / PRD).read_text() == "Theirs.\n"


def test_code_changed_after_the_gate_was_shown_is_not_approved_unseen(scratch):
    scratch.pipeline(gate())
    drive(scratch, "run", to="parked_gate")
    (scratch.run().worktree / "sneaked.txt").write_text("x\n")

    assert_refused(scratch.cli("approve", "feature"), "not approved")

    assert "sneaked.txt" in scratch.cli("status", "feature").stdout
    drive(scratch, "approve", to="done")
    assert (
        "after the checks before it: `sneaked.txt`" in scratch.run().published("PR.md").read_text()
    )
    assert on_branch(scratch, "sneaked.txt") == "x"


def test_an_agent_cannot_edit_an_approved_document(scratch):
    script(scratch, {"tools": [write(PRD, "Easier.\n"), write("code.txt")]})
    scratch.pipeline(gate(show=["prd.md"]), task())
    drive(scratch, "run", to="parked_gate")

    drive(scratch, "approve", to="done")

    assert [row["decision"] for row in audit(scratch)] == ["deny", "allow"]
    assert "Easier" not in (scratch.root / PRD).read_text()


def test_a_new_run_of_a_slug_inherits_no_approval_and_keeps_the_old_commits(scratch):
    scratch.pipeline(gate("first", show=["prd.md"]), gate("second"))
    drive(scratch, "run", to="parked_gate")
    drive(scratch, "approve", to="parked_gate")
    drive(scratch, "reject", "--terminal", "--notes", "No.", to="failed", exit_code=0)
    old = scratch.run()

    drive(scratch, "run", to="parked_gate")

    assert (scratch.run().state.current.id, scratch.run().state.approved) == ("first", {})
    assert scratch.git.resolve(f"refs/gauntlet/backup/feature/{old.id}/branch")
