import os

from helpers import assert_refused, commit, drive, gate, script, shell, task


def test_a_gate_shows_what_led_to_it_and_records_who_passed_it(scratch):
    scratch.pipeline(shell("make", "echo x > new.txt"), commit(), gate(show=["prd.md"]))
    shown = drive(scratch, "run", to="parked_gate").stdout
    assert "new.txt | 1 +" in shown
    assert "Read: .gauntlet/runs/feature/prd.md" in shown
    os.environ["GAUNTLET_USER_EMAIL"] = "lead@example.com"

    drive(scratch, "approve", "--notes", "Fine.", to="done")

    assert scratch.run().state.step("gate").note == "approved by lead@example.com: Fine."


def test_naming_another_gate_approves_nothing(scratch):
    scratch.pipeline(gate("first"), gate("second"))
    drive(scratch, "run", to="parked_gate")

    assert_refused(scratch.cli("approve", "feature", "--gate", "second"), "waits at first")


def test_a_decision_needs_a_name(scratch):
    scratch.pipeline(gate())
    drive(scratch, "run", to="parked_gate")
    scratch.git("config", "--unset", "user.email")

    assert_refused(scratch.cli("approve", "feature"), "GAUNTLET_USER_EMAIL")


def test_with_nothing_to_send_back_only_a_terminal_rejection_works(scratch):
    scratch.pipeline(shell("a"), gate())
    drive(scratch, "run", to="parked_gate")

    assert_refused(scratch.cli("reject", "feature", "--notes", "No."), "--terminal")
    drive(scratch, "reject", "--notes", "No.", "--terminal", to="failed", exit_code=0)


def test_a_rejection_that_changed_nothing_is_not_shown_as_addressed(scratch):
    script(scratch, {})
    scratch.pipeline(task(), gate())
    drive(scratch, "run", to="parked_gate")

    result = drive(scratch, "reject", "--notes", "Do better.", to="parked_gate")

    assert "nothing has changed since you rejected" in result.stdout
