"""Conflicts, amendments and preconditions, in the standard pipeline."""

import json
import os

import side_by_side
from helpers import (
    BRANCH,
    DOCUMENTS,
    PLAN,
    assert_refused,
    commit,
    drive,
    gate,
    journal,
    on_branch,
    script,
    step_file,
    subjects,
    task,
    write,
)
from reviewing import confirm, finding, review, triage

CONFLICT = "UPSTREAM CONFLICT: the plan says two.txt, but that name is taken."
AMENDED = PLAN.replace("Make two.txt.", "Make deux.txt.").replace(
    "one.txt exists", "one.txt is long"
)


def standard(scratch, *turns, plan=PLAN):
    scratch.configure(test_command="true")
    script(
        scratch,
        *turns,
        {"step": "plan-author", "reply": plan},
        {"step": "implement.0", "tools": [write("one.txt")]},
        {"step": "implement.1", "tools": [write("two.txt")]},
        {"step": "phase-commit", "reply": ""},
        review(call="*"),
    )
    drive(scratch, "run", to="parked_gate")
    drive(scratch, "approve", to="parked_gate")


def in_conflict(scratch, *turns):
    """A run whose second phase has stopped over a conflict, with some work done."""
    stop = {
        "step": "implement.1",
        "call": "task-1",
        "tools": [write("half.txt")],
        "reply": CONFLICT,
    }
    standard(scratch, stop, *turns)
    drive(scratch, "approve", to="parked_gate")
    drive(scratch, "approve", to="parked_for_response")


def started(scratch):
    return [row["step"] for row in journal(scratch, "StepStarted")]


def test_a_decision_is_attributed_kept_in_git_and_uses_no_retry(scratch):
    unclear = {"call": "task-2", "reply": "UPSTREAM CONFLICT: which other name?"}
    in_conflict(scratch, unclear)
    os.environ["GAUNTLET_USER_EMAIL"] = "lead@example.com"

    assert (
        "which other name?"
        in drive(scratch, "resume", "--response", "Rename.", to="parked_for_response").stdout
    )
    drive(scratch, "resume", "--response", "Keep the name.", to="parked_gate")

    history = scratch.git("log", "--format=%ae %B", "--grep=^gauntlet: response", BRANCH)
    assert "lead@example.com gauntlet: response implement.1-resp-2 consumed" in history
    assert all(words in history for words in ("Rename.", "Keep the name.", "that name is taken"))
    manifest = json.loads((scratch.run().folder / "manifest.json").read_text())
    responses = [r for step in manifest["steps"] for r in step["human_responses"]]
    assert [(r["response_text"], r["user"]) for r in responses] == [
        ("Rename.", "lead@example.com"),
        ("Keep the name.", "lead@example.com"),
    ]
    assert (journal(scratch, "Routed"), on_branch(scratch, "half.txt")) == ([], "text")


def test_an_amended_document_is_reviewed_and_approved_again_and_no_phase_is_redone(scratch):
    needed = {"call": "task-[23]", "reply": "AMENDMENT NEEDED: plan.md must name deux.txt."}
    polish = {"call": "r2-fix", "tools": [write(f"{DOCUMENTS}/plan.md", AMENDED + "\nPolished.\n")]}
    second_review = review(finding(location="plan.md"), step="plan-cycle", call="r2-review/0-*")
    in_conflict(scratch, needed, second_review, triage(), polish, confirm(F1="resolved"))
    for _ in range(2):
        stopped = drive(scratch, "resume", "--response", "Use deux.", to="parked_for_response")
        assert "needs an amendment first: plan.md must name deux.txt" in stopped.stdout
    before = len(started(scratch))
    scratch.write(f"{DOCUMENTS}/plan.md", AMENDED)

    shown = drive(scratch, "resume", "--response", "Amended.", to="parked_gate").stdout

    assert "plan.md awaits your approval" in shown
    assert "P1 was built before its clauses changed" in shown
    assert "Polished." in (scratch.root / DOCUMENTS / "plan.md").read_text()
    drive(scratch, "approve", "--gate", "plan-approve", to="parked_gate")
    again = ["plan-cycle", "plan-lint", "plan-approve", "plan-approve", "implement.1", "tests.1"]
    assert started(scratch)[before:][:6] == again
    assert "Make deux.txt." in step_file(scratch, "implement.1/prompt.md")
    assert "half.txt" in step_file(
        scratch, "impl-cycle.1/r1-review/0-reviewer-correctness/prompt.md"
    )
    drive(scratch, "approve", to="done")


def test_accepting_the_artifacts_ratifies_an_edit_loudly_and_with_no_review(scratch):
    in_conflict(scratch)
    before = len(started(scratch))
    scratch.write(f"{DOCUMENTS}/plan.md", AMENDED)

    result = drive(scratch, "resume", "--accept-artifacts", to="parked_gate")

    assert "plan.md DIFFERS from the text that was approved" in result.stdout
    assert started(scratch)[before] == "implement.1"
    assert scratch.run().state.approved["plan.md"] in scratch.git("log", "--format=%b", BRANCH)


def test_a_prd_that_is_edited_at_a_later_gate_goes_back_through_its_own(scratch):
    standard(scratch)
    scratch.write(f"{DOCUMENTS}/prd.md", "A wider PRD.\n")

    drive(scratch, "approve", to="parked_gate")

    assert started(scratch)[-2:] == ["prd-cycle", "prd-approve"]
    assert "PRD: Edit prd.md by hand" in subjects(scratch)


NEEDY_PLAN = PLAN.replace(
    "phases\n", "phases\npreconditions: [{env: SHOP_TOKEN, description: for the API}]\nphases:\n"
).replace("[FR-2]", "[FR-2]\n  preconditions: [{path: data.db}]")


def test_approve_refuses_while_a_precondition_is_unmet(scratch):
    standard(scratch, plan=NEEDY_PLAN)
    assert (
        "Unmet: the variable SHOP_TOKEN (for the API) is not set"
        in scratch.cli("status", "feature").stdout
    )

    assert_refused(scratch.cli("approve", "feature"), "SHOP_TOKEN", "data.db", "--skip-preflight")

    assert "plan.md" not in scratch.run().state.approved
    checklist = (scratch.run().folder / "preflight/plan-approve.md").read_text()
    assert checklist == "- [ ] the variable SHOP_TOKEN (for the API)\n- [ ] data.db\n"


def test_a_waived_precondition_halts_no_phase_that_is_built_in_a_tree_of_its_own(scratch):
    needy = '"preconditions": [{"path": "data.db"}], "goal"'
    side_by_side.set_up(scratch, side_by_side.plan(P1=[], P2=[]).replace('"goal"', needy))
    steps = [task(preconditions_from="plan"), commit()]
    scratch.pipeline(
        stages=[
            {"id": "plan", "steps": [gate(preflight="plan_preconditions")]},
            {"id": "phases", "foreach": "plan.phases", "steps": steps},
        ]
    )
    drive(scratch, "run", to="parked_gate")

    drive(scratch, "approve", "--skip-preflight", to="done")

    assert sorted(scratch.run().state.joined) == ["P1", "P2"]


def test_a_waived_precondition_halts_nothing_and_each_phase_still_checks_the_others(scratch):
    standard(scratch, plan=NEEDY_PLAN)
    data = scratch.run().worktree / "data.db"
    scratch.write(".git/info/exclude", "data.db\n")
    data.touch()

    result = drive(scratch, "approve", "--skip-preflight", to="parked_gate")

    assert "skipped the preflight: the variable SHOP_TOKEN" in result.stdout
    data.unlink()
    assert "data.db is missing" in drive(scratch, "approve", to="halted").stdout
    assert "implement.1" not in [row["step"] for row in journal(scratch, "TurnStarted")]
    data.touch()
    drive(scratch, "resume", to="parked_gate")
