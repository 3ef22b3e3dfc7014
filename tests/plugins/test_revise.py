"""`gauntlet revise` sends a done run back. All agents here are scripted."""

import pytest

from helpers import (
    assert_refused,
    bash,
    calls,
    commit,
    cycle,
    drive,
    gate,
    on_base,
    on_branch,
    script,
    shell,
    step_file,
    subjects,
)
from hollow_work import KITS, WITHOUT_PLUGINS, building, set_up_phase
from reviewing import FIX, NO_FIX, NOTHING_NEW, confirm, finding, review, triage

RESOLVED = confirm(N1="resolved", N2="resolved", F1="resolved", **{"FAILURE-3": "resolved"})


def build(scratch, *turns, then=(), to="done"):
    script(scratch, *turns, NOTHING_NEW, triage(), FIX, RESOLVED)
    scratch.configure(test_command="! grep broken a.txt")
    tests = shell("tests", "{{config.test_command}}")
    scratch.pipeline(shell("make", "echo first > a.txt"), tests, commit(), cycle(), *then)
    drive(scratch, "run", to=to)


def test_each_note_is_a_finding_and_the_fix_is_reviewed_and_tested(scratch):
    build(scratch)
    notes = ["--notes", "a.txt:1 Say more.", "--notes", "And add\n```\nan example\n```"]

    output = drive(scratch, "revise", *notes, to="done").stdout

    assert calls(scratch)[1:] == ["r1-fix", "r1-confirm", "r2-review"]
    assert "N1 fixed (blocking, a.txt:1)" in output
    assert "an example" in step_file(scratch, "revise-review/r1-fix/prompt.md")
    assert "+fix" in step_file(scratch, "revise-review/r2-review/prompt.md")
    assert scratch.run().state.step("revise-tests").status == "done"
    assert subjects(scratch)[-1].startswith("REVISE.1: Address review")
    drive(scratch, "revise", "--notes", "Once more.", to="done")
    assert scratch.cli("finish", "feature").exit_code == 0
    assert (scratch.root / "a.txt").read_text() == "first\nfix\nfix\n"


def test_what_the_review_finds_in_the_fix_is_fixed_too(scratch):
    build(scratch, review(finding(), call="r2-review"))

    drive(scratch, "revise", "--notes", "Say more.", to="done")

    assert on_branch(scratch, "a.txt") == "first\nfix\nfix"


def test_a_fix_that_breaks_the_tests_goes_back(scratch):
    breaks = {"call": "r1-fix", "tools": [bash("echo broken > a.txt")]}
    build(scratch, breaks, {"call": "r3-fix", "tools": [bash("echo mended > a.txt")]})

    drive(scratch, "revise", "--notes", "Say more.", to="done")

    assert on_branch(scratch, "a.txt") == "mended"


def test_a_fix_that_weakens_a_test_is_caught_by_the_experiments(scratch):
    kit = KITS["pytest"]
    on_base(scratch, kit.base)
    scratch.configure(test_command=WITHOUT_PLUGINS)
    deletes = {"call": "r1-fix", "tools": [bash("git rm -q test_add.py")]}
    restores = {"call": "r3-fix", "tools": [bash("git checkout main -- test_add.py")]}
    set_up_phase(scratch, building(kit.honest, kit.citations[1]), deletes, restores, RESOLVED)
    drive(scratch, "run", to="done")

    drive(scratch, "revise", "--notes", "Tidy up.", to="done")

    assert "was removed" in step_file(scratch, "revise-review/r3-fix/prompt.md")
    assert "test_adds" in on_branch(scratch, "test_add.py")


def test_a_builder_that_changes_nothing_stops_for_the_person(scratch):
    build(scratch, NO_FIX)

    output = drive(scratch, "revise", "--notes", "Say more.", to="parked_for_response").stdout

    assert "changed nothing for N1" in output


@pytest.mark.parametrize(
    ("notes", "to", "complaint"), [(" ", "done", "empty"), ("More.", "parked_gate", "is not done")]
)
def test_what_cannot_be_revised_gets_one_line(scratch, notes, to, complaint):
    build(scratch, then=[gate()] if to == "parked_gate" else [], to=to)

    assert_refused(scratch.cli("revise", "feature", "--notes", notes), complaint)
