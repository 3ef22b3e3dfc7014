import json

import pytest

from gauntlet.findings import read_ledger
from helpers import (
    BRANCH,
    DOCUMENTS,
    bash,
    calls,
    commit,
    cycle,
    drive,
    gate,
    on_branch,
    script,
    shell,
    status,
    step_file,
    subjects,
    write,
)
from reviewing import FIX, NO_FIX, NOTHING_NEW, confirm, finding, outcome, play, review, triage


@pytest.mark.parametrize("type_name", ["review_cycle", "adversarial_cycle"])
def test_a_round_reviews_triages_fixes_and_confirms(scratch, type_name):
    play(
        scratch,
        review(finding(), finding("F2", "nit")),
        triage("bikeshedding", "reject", call="*/F2"),
        confirm(F1="resolved"),
        after=[gate()],
        type=type_name,
    )

    drive(scratch, "run", to="parked_gate")

    assert sorted(calls(scratch)) == [
        "r1-confirm",
        "r1-fix",
        "r1-review",
        "r1-triage/F1",
        "r1-triage/F2",
    ]
    assert scratch.git("log", "-1", "--format=%B", BRANCH).strip().splitlines() == [
        "P1.1: Address review — 1 fixed, 1 declined",
        "",
        "- F1 [legitimate/fix_now] F1 is wrong.",
        "  Reason: Because.",
        "- F2 [bikeshedding/reject] F2 is wrong.",
        "  Reason: Because.",
    ]
    assert "F2" not in step_file(scratch, "cycle/r1-fix/prompt.md")
    assert "+wrong" not in step_file(scratch, "cycle/r1-confirm/prompt.md")
    report = json.loads((scratch.run().folder / "artifacts/r1/triage.json").read_text())
    assert [verdict["finding_id"] for verdict in report["verdicts"]] == ["F1", "F2"]
    assert status(scratch)["gate"]["convergence"]["per_round"] == [
        {"round": 1, "raised": 2, "fixed": 1, "declined": 1}
    ]


def test_a_document_is_fixed_on_the_branch_and_published(scratch):
    fix = {"call": "r1-fix", "tools": [write(f"{DOCUMENTS}/prd.md", "Clearer.\n")]}
    found = review(finding(location="prd.md:1"), prompt="It works.")
    script(scratch, found, triage(), fix, confirm(F1="resolved"))
    scratch.pipeline(cycle(artifact="prd.md"))

    drive(scratch, "run", to="done")

    assert subjects(scratch) == ["PRD.1: Address review — 1 fixed, 0 declined"]
    assert (scratch.root / DOCUMENTS / "prd.md").read_text() == "Clearer.\n"


def test_the_reviewer_gets_a_clean_tree_and_the_whole_phase(scratch):
    script(scratch, review(tools=[bash("git status --porcelain")]))
    checkpoint = (
        "echo early > b.txt; git add -A; git commit -qm 'P1 wip: b'; mkdir d; echo late > d/c"
    )
    scratch.pipeline(shell("make", checkpoint), cycle(phase="P1"))

    drive(scratch, "run", to="done")

    prompt = step_file(scratch, "cycle/r1-review/prompt.md")
    assert "+early" in prompt
    assert "+late" in prompt
    assert "?? d/" not in step_file(scratch, "cycle/r1-review/transcript.md")
    assert subjects(scratch) == ["P1 wip: b", "P1 wip: Commit loose work"]


@pytest.mark.parametrize("verdicts", [{"F1": "unresolved"}, {"F1": "partially_resolved"}, {}])
def test_a_silent_second_review_closes_no_blocker(scratch, verdicts):
    play(scratch, review(finding()), confirm(**verdicts))

    result = drive(scratch, "run", to="parked_for_response")

    assert "round 2 was the last, and it leaves open F1" in result.stdout
    assert "r2-triage/F1" not in calls(scratch)


def test_at_the_cap_a_person_can_waive_what_is_open(scratch):
    play(scratch, review(finding()), confirm(F1="unresolved"), max_rounds=1)
    drive(scratch, "run", to="parked_for_response")
    before = calls(scratch)

    drive(scratch, "resume", "--accept-artifacts", to="done")

    assert (calls(scratch), outcome(scratch)) == (before, "1 finding in 1 round: 1 waived")
    assert "F1 waived" in (scratch.root / DOCUMENTS / "PR.md").read_text()


def test_at_the_cap_a_persons_words_go_to_the_fixer_and_are_not_asked_for_again(scratch):
    play(scratch, review(finding()), confirm(F1="unresolved"), max_rounds=1)
    drive(scratch, "run", to="parked_for_response")

    drive(scratch, "resume", "--response", "Use a lock.", to="done")

    assert "Use a lock." in step_file(scratch, "cycle/r2-fix/prompt.md")
    assert outcome(scratch) == "1 finding in 2 rounds: 1 open"


@pytest.mark.parametrize(
    ("convergence", "state"), [("blocking", "done"), ("strict", "parked_for_response")]
)
def test_an_open_major_finding_holds_up_only_a_strict_cycle(scratch, convergence, state):
    play(
        scratch,
        review(finding(severity="major")),
        confirm(F1="unresolved"),
        convergence=convergence,
    )

    drive(scratch, "run", to=state)

    assert "F1 open" in scratch.run().state.step("cycle").details[0]


def test_a_blocker_that_the_fix_brought_in_gets_its_own_round_and_id(scratch):
    regression = confirm(call="r1-confirm", F1="resolved", new=[finding(claim="Now it crashes.")])
    play(scratch, review(finding()), regression, confirm(F2="resolved"))

    drive(scratch, "run", to="done")

    assert calls(scratch)[4:] == ["r2-review", "r2-triage/F2", "r2-fix", "r2-confirm"]
    assert outcome(scratch) == "2 findings in 2 rounds: 2 fixed"


def test_a_fixer_may_commit_its_own_fix(scratch):
    own = {"call": "*-fix", "tools": [bash("echo fix > a.txt && git commit -qam 'My fix'")]}
    play(scratch, review(finding()), own, confirm(F1="resolved"))

    drive(scratch, "run", to="done")

    assert subjects(scratch)[1] == "My fix"
    assert "+fix" in step_file(scratch, "cycle/r1-confirm/prompt.md")


def test_a_fixer_that_changes_nothing_is_put_to_a_person(scratch):
    play(scratch, review(finding(severity="minor")), NO_FIX)

    result = drive(scratch, "run", to="parked_for_response")

    assert "builder changed nothing for F1" in result.stdout
    assert "I see nothing to fix." in result.stdout


@pytest.mark.parametrize(
    ("first", "second", "state"),
    [
        (("not_applicable", "reject", "high"), None, "parked_for_response"),
        (("not_applicable", "reject", "high"), ("not_applicable", "reject", "high"), "done"),
        (("legitimate", "fix_now", "high"), ("not_applicable", "reject", "high"), "done"),
        (("legitimate", "fix_now", "high"), ("legitimate", "defer", "high"), "parked_for_response"),
        (("legitimate", "fix_now", "low"), ("legitimate", "fix_now", "low"), "parked_for_response"),
    ],
)
def test_a_cheap_model_alone_cannot_drop_a_blocker(scratch, first, second, state):
    escalation = [triage(*second, call="*-escalated")] if second else []
    keys = {"escalation_agent": "escalation"} if second else {}
    play(scratch, review(finding()), *escalation, triage(*first), **keys)

    drive(scratch, "run", to=state)

    assert "r1-fix" not in calls(scratch)


def test_a_fix_that_needs_the_prd_changed_is_put_to_a_person(scratch):
    play(scratch, review(finding(severity="minor")), triage(target_artifact="prd.md"))

    assert "triage cannot settle F1" in drive(scratch, "run", to="parked_for_response").stdout


def test_a_reply_without_a_verdict_is_neither_a_pass_nor_a_rejection(scratch):
    play(scratch, {"call": "r1-review", "times": 3, "reply": "Looks good to me!"})

    assert "gave no usable reply" in drive(scratch, "run", to="halted").stdout

    drive(scratch, "resume", to="done")


def test_a_limit_in_triage_repeats_only_the_missing_call(scratch):
    limit = {"call": "*/F2", "times": 1, "error": "usage_limit"}
    play(scratch, review(finding(), finding("F2")), limit, confirm(F1="resolved", F2="resolved"))
    drive(scratch, "run", to="parked_usage_limit")

    drive(scratch, "resume", to="done")

    assert sorted(calls(scratch)[:4]) == [
        "r1-review",
        "r1-triage/F1",
        "r1-triage/F2",
        "r1-triage/F2",
    ]
    assert len(calls(scratch)) == 6


@pytest.mark.parametrize("edit", ["echo mine > a.txt", "echo mine > a.txt; git commit -qam Sneak"])
@pytest.mark.parametrize(
    ("policy", "state", "content"),
    [
        ("commit", "done", "mine"),
        ("revert", "done", "wrong"),
        ("halt", "parked_for_response", None),
    ],
)
def test_a_reviewers_edit_or_commit_meets_the_mutation_policy(
    scratch, edit, policy, state, content
):
    turns = review(tools=[bash(edit)]), triage("not_applicable", "reject")
    play(scratch, *turns, reviewer_mutation=policy)

    drive(scratch, "run", "--no-judge", to=state)

    step = scratch.run().state.step("cycle")
    assert "reviewer changed files while reviewing" in " ".join([step.note, *step.details])
    assert content is None or on_branch(scratch, "a.txt") == content


def test_each_line_comment_of_a_rejection_is_a_finding_with_its_own_answer_and_state(scratch):
    answers = (
        "Done.\n\n- **COMMENT-2**: It is needed.\n1. REJECTION-2, COMMENT-1 - Renamed.\n\nBye."
    )
    verdicts = {"REJECTION-2": "resolved", "COMMENT-1": "resolved", "COMMENT-2": "unresolved"}
    play(scratch, FIX | {"reply": answers}, confirm(**verdicts), after=[gate()], max_rounds=1)
    drive(scratch, "run", to="parked_gate")
    notes = "Nearly.\n\na.txt:1\n> wrong\nRename it.\n\nPlease.\n\nb.txt:4 (removed)\n>\nWhy?"

    drive(scratch, "reject", "--notes", notes.replace("\n", "\r\n"), to="parked_for_response")
    result = drive(scratch, "resume", "--accept-artifacts", "--notes=Keep it.", to="parked_gate")

    general, *comments = read_ledger(scratch.run().step_folder("cycle")).entries.values()
    assert (general.finding.claim.endswith(": Nearly."), general.answer) == (True, "Renamed.")
    assert [(c.finding.claim, c.place.lines, c.answer, c.status) for c in comments] == [
        ("Rename it.\n\nPlease.", [1, 1], "Renamed.", "fixed"),
        ("Why?", None, "It is needed.", "waived"),
    ]
    assert "Answer: It is needed." in result.stdout
    assert scratch.run().state.decisions[-1].text.endswith("as they stand.\n\nKeep it.")


def test_a_rejection_reruns_its_own_phases_cycle_and_what_follows(scratch):
    script(scratch, NOTHING_NEW, FIX, confirm(**{"REJECTION-2": "resolved"}))
    steps = [
        shell("make", "echo $GAUNTLET_ITEM >> a.txt"),
        commit(),
        cycle(),
        shell("recheck", 'echo x >> "$HOME/rechecks"'),
        gate(),
    ]
    scratch.pipeline(
        stages=[{"id": "phases", "foreach": "vars.all", "steps": steps}], vars={"all": [1, 2]}
    )
    drive(scratch, "run", to="parked_gate")
    drive(scratch, "approve", to="parked_gate")

    result = drive(scratch, "reject", "--notes", "Name it better.", to="parked_gate")

    assert "Name it better." in step_file(scratch, "cycle.1/r2-fix/prompt.md")
    assert subjects(scratch)[-1] == "P2.2: Address review — 1 fixed, 0 declined"
    assert (scratch.root.parent / "home/rechecks").read_text() == "x\n" * 3
    assert "awaits your approval" in result.stdout


def test_starting_afresh_forgets_no_open_finding(scratch):
    once = review(finding(), times=1)
    play(scratch, once, {"call": "r1-fix", "error": "refused"}, confirm(F1="resolved"))
    drive(scratch, "run", to="halted")

    drive(scratch, "resume", "--response", "Try again.", to="done")

    assert outcome(scratch) == "1 finding in 2 rounds: 1 fixed"


def test_a_findings_id_cannot_name_a_path(scratch):
    play(scratch, review(finding("../../x")), confirm(F1="resolved"))

    drive(scratch, "run", to="done")

    assert "r1-triage/F1" in calls(scratch)


@pytest.mark.parametrize(
    ("edit", "state"),
    [("true", "done"), ("touch b; git add b; git commit -qm B", "parked_for_response")],
)
def test_across_a_park_a_reviewers_commit_is_seen_and_a_persons_edit_is_not_blamed(
    scratch, edit, state
):
    limit = {"call": "r1-review", "times": 1, "tools": [bash(edit)], "error": "usage_limit"}
    play(scratch, limit, reviewer_mutation="halt")
    drive(scratch, "run", "--no-judge", to="parked_usage_limit")
    scratch.write(f"{DOCUMENTS}/prd.md", "Edited meanwhile.\n")

    drive(scratch, "resume", to=state)


def test_a_declined_nit_that_comes_back_as_a_blocker_is_triaged_again(scratch):
    play(
        scratch,
        review(finding(), finding("F2", "nit", "It leaks.")),
        review(finding("F3", "blocking", "It leaks."), call="r2-review"),
        triage("bikeshedding", "reject", call="*/F2"),
        confirm(call="r1-confirm", F1="unresolved"),
        confirm(F1="resolved", F3="resolved"),
    )

    drive(scratch, "run", to="done")

    assert outcome(scratch) == "3 findings in 2 rounds: 2 fixed, 1 declined"


def test_an_insatiable_reviewer_ends_at_the_round_cap(scratch):
    demands = [
        confirm(
            call=f"r{n}-confirm", new=[finding("NEW", claim=f"Demand {n}.")], **{name: "resolved"}
        )
        for n, name in enumerate(("F1", "NEW", "F3"), 1)
    ]
    play(scratch, review(finding()), *demands, max_rounds=3)

    result = drive(scratch, "run", to="parked_for_response")

    assert "round 3 was the last, and it leaves open F4" in result.stdout


def test_new_wishes_that_do_not_block_bring_no_further_round(scratch):
    wishes = [finding("W1", "major"), finding("W2", "nit")]
    play(scratch, review(finding()), confirm(F1="resolved", new=wishes), max_rounds=9)

    drive(scratch, "run", to="done")

    assert outcome(scratch) == "3 findings in 1 round: 1 fixed, 1 open, 1 noted"


def test_a_stalemate_parks_long_before_the_cap(scratch):
    play(scratch, review(finding()), confirm(F1="unresolved"), max_rounds=9)

    result = drive(scratch, "run", to="parked_for_response")

    assert "two fixes in a row have made no progress on F1" in result.stdout
    assert "r3-review" not in calls(scratch)
    second_look = step_file(scratch, "cycle/r2-review/prompt.md")
    assert ("+wrong" in second_look, "+fix" in second_look, "F1 open" in second_look) == (
        False,
        True,
        True,
    )


def test_what_was_declined_before_is_shown_to_triage(scratch):
    script(
        scratch,
        review(finding("F1", "nit", "The name is too short."), step="first"),
        review(finding("F1", "nit", "This name is far too short."), finding("F2", "nit", "Slow.")),
        triage("bikeshedding", "reject"),
    )
    scratch.pipeline(shell("make", "echo x > a.txt"), cycle("first"), cycle())

    drive(scratch, "run", to="done")

    precedent = "The name is too short. (a.txt:1) was bikeshedding: Because."
    assert precedent in step_file(scratch, "cycle/r1-triage/F1/prompt.md")
    assert precedent not in step_file(scratch, "cycle/r1-triage/F2/prompt.md")


def test_a_rejection_outlives_a_restart_of_its_cycle(scratch):
    garbled = {"call": "r2-review", "reply": "Hm."}
    play(scratch, garbled, confirm(**{"REJECTION-2": "resolved"}), after=[gate()])
    drive(scratch, "run", to="parked_gate")
    drive(
        scratch, "reject", "--notes", "Rename it.\n" + "And more. " * 40 + "The end.", to="halted"
    )

    drive(scratch, "resume", "--response", "Reply in JSON.", to="parked_gate")

    assert "The end." in step_file(scratch, "cycle/r3-fix/prompt.md")


def test_a_fix_whose_confirmation_was_cut_off_is_confirmed_after_a_restart(scratch):
    lost = {"call": "r1-confirm", "error": "refused"}
    play(scratch, review(finding()), lost, NO_FIX | {"call": "r2-fix"}, confirm(F1="resolved"))
    drive(scratch, "run", to="halted")

    drive(scratch, "resume", "--response", "Again.", to="done")

    assert "+fix" in step_file(scratch, "cycle/r2-confirm/prompt.md")
