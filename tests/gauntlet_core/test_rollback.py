import pytest

from gauntlet import Driver, Project
from gauntlet.spend import RunSpend
from helpers import BRANCH, assert_refused, commit, drive, gate, shell, status, subjects


def five_phases(scratch, *last):
    make = shell("make", 'echo x >> "$HOME/made"; wc -l < "$HOME/made" > $GAUNTLET_ITEM.txt')
    stage = {"id": "phases", "foreach": "vars.all", "steps": [make, commit(), *last]}
    after = {"id": "after", "steps": [shell("end")]}
    scratch.pipeline(stages=[stage, after], vars={"all": [1, 2, 3, 4, 5]})


def test_a_done_run_goes_back_to_a_phase_and_builds_the_rest_again(scratch):
    five_phases(scratch)
    drive(scratch, "run", to="done")
    tip, spent = scratch.git.resolve(BRANCH), RunSpend.of(scratch.run())

    result = drive(scratch, "rollback", "--phase", "2", to="parked_waiting")

    still = RunSpend.of(scratch.run())
    assert (still.total, still.by_step) == (spent.total, spent.by_step)
    assert still.by_activity == spent.by_activity
    assert [subject[:2] for subject in subjects(scratch)] == ["P1", "P2"]
    assert [step["status"] for step in status(scratch)["steps"]] == ["done"] * 4 + ["pending"] * 7
    snapshot = result.stdout.partition("kept as ")[2].split()[0]
    assert scratch.git.resolve(f"{snapshot}^1") == tip
    drive(scratch, "resume", to="done")
    assert [scratch.git("show", f"{BRANCH}:{n}.txt").strip() for n in (2, 3)] == ["2", "6"]


def test_later_approvals_and_loose_work_do_not_carry_over(scratch):
    five_phases(scratch, gate())
    drive(scratch, "run", to="parked_gate")
    for _ in range(2):
        drive(scratch, "approve", to="parked_gate")
    (scratch.run().worktree / "loose.txt").touch()

    drive(scratch, "rollback", "--phase", "P1", to="parked_waiting")
    drive(scratch, "resume", to="parked_gate")

    assert status(scratch)["current_step"] == "gate.1"
    assert not (scratch.run().worktree / "loose.txt").exists()


@pytest.mark.parametrize(
    ("phase", "complaint"), [("1", "has not gone past P1"), ("4", "no commit of P4")]
)
def test_a_rollback_that_has_nowhere_to_go_is_refused(scratch, phase, complaint):
    five_phases(scratch, gate())
    drive(scratch, "run", to="parked_gate")

    assert_refused(scratch.cli("rollback", "feature", "--phase", phase), complaint)


def test_a_merged_run_cannot_be_rolled_back(scratch):
    five_phases(scratch)
    drive(scratch, "run", to="done")
    drive(scratch, "finish", to="done")

    assert_refused(scratch.cli("rollback", "feature", "--phase", "1"), "cannot roll back")


def test_a_rollback_that_is_cut_short_is_completed_by_the_next_verb(scratch):
    five_phases(scratch)
    drive(scratch, "run", to="done")

    def crash(run, event):
        raise SystemExit

    with pytest.raises(SystemExit):
        Driver(Project(scratch.root), "feature", listener=crash).rollback("P2")

    assert_refused(scratch.cli("finish", "feature"), "parked_waiting")
    drive(scratch, "resume", to="done")
    assert [subject[:2] for subject in subjects(scratch)] == ["P1", "P2", "P3", "P4", "P5"]
