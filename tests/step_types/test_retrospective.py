"""Feedback, proposals, and the person who decides on them."""

import json
import re
import subprocess
import sys

import pytest

import gauntlet
from evaluating import HAS_FILE, write_case
from helpers import assert_refused, bash, calls, drive, executable, script, step_file, task, write
from reviewing import finding, play, review, triage

LESSON = "What an error message says is behaviour."
RETRO = {"id": "retro", "type": "retrospective", "proposer": "escalation"}
TRIAGE = ".gauntlet/prompts/triage.md"


def proposing(target="prompts/triage.md", old="", new=LESSON, **keys):
    edits = [{"old": old, "new": new}]
    draft = {"slug": "A lesson!", "rationale": "It was so.", "target_path": target, "edits": edits}
    return {"call": "*proposals*", "reply": {"proposals": [draft]}} | keys


NOTHING = {"prompt": "Propose edits", "reply": {"proposals": []}}


def run_with(scratch, *turns, retro=RETRO):
    raised = review(finding(severity="minor", claim="The error names no file."))
    play(scratch, *turns, raised, triage("bikeshedding", "reject"), after=[retro])
    scratch.commit()
    drive(scratch, "run", to="done")


def listed(scratch):
    return json.loads(scratch.cli("proposals", "list", "--json").stdout)


def typing(scratch, keys, *args):
    command = [sys.executable, "-m", "gauntlet", *args]
    return subprocess.run(command, cwd=scratch.root, input=keys, text=True, capture_output=True)


def test_a_correction_leads_to_a_proposal_that_shows_in_the_next_runs_prompt(scratch):
    run_with(scratch, proposing(call="*", prompt="Users act on errors."), NOTHING)
    before = scratch.run().state.start.asset_hashes
    assert listed(scratch) == []

    scratch.cli("feedback", "feature", "--rating=2", "--correct=f1=legitimate:Users act on errors.")
    assert not (scratch.root / TRIAGE).exists()
    shown = typing(scratch, "approve\n", "proposals", "review").stdout
    scratch.cli("clean", "feature", "--force")
    drive(scratch, "run", to="done")

    assert f"+{LESSON}" in shown
    assert scratch.git("show", "--name-only", "--format=%s").split("\n") == [
        "retro: apply proposal 001 a-lesson",
        "",
        ".gauntlet/origins.json",
        TRIAGE,
    ]
    prompt = step_file(scratch, "cycle/r1-triage/F1/prompt.md")
    assert LESSON in prompt
    assert "This is legitimate, and not bikeshedding. Users act on errors." in prompt
    after = scratch.run().state.start.asset_hashes
    changed = {name for name in after if after[name] != before[name]}
    assert changed == {"prompts/triage.md", "prompts/triage-examples.yaml"}


def test_feedback_asks_when_it_has_no_flags_and_adds_to_what_was_said(scratch):
    run_with(scratch, NOTHING)
    scratch.cli(
        "feedback", "feature", "--correct=F1=not-applicable", "--miss=A leak.", "--no-proposals"
    )

    done = typing(
        scratch, "4\nA crash.\n\nF9\nF1\nlegitimate\nReal: yes.\n\nThanks.\n", "feedback", "feature"
    )

    said = json.loads((scratch.run().folder / "retro/feedback.json").read_text())
    assert "cycle/F1 was bikeshedding" in done.stdout
    assert (said["rating"], said["misses"], said["notes"]) == (
        4,
        ["A leak.", "A crash."],
        ["Thanks."],
    )
    (example,) = gauntlet.YamlNode.load(
        scratch.root / ".gauntlet/prompts/triage-examples.yaml"
    ).value
    assert (example["verdict"], example["reason"]) == ("legitimate", "Real: yes.")
    assert_refused(scratch.cli("feedback", "feature", "--correct=F1=legit"), "'legitimate'")
    assert_refused(scratch.cli("feedback", "feature", "--correct=F7=legitimate"), "cycle/F1")


def test_nothing_is_applied_without_a_yes_and_a_no_is_final(scratch):
    run_with(scratch, proposing())
    head = scratch.git.head()

    for keys in ("", "\n"):
        typing(scratch, keys, "proposals", "review")
    assert [each["status"] for each in listed(scratch)] == ["pending"]
    scratch.cli("proposals", "review", "--reject=feature/001")
    scratch.cli("proposals", "draft", "feature")

    assert [each["status"] for each in listed(scratch)] == ["rejected"]
    assert (scratch.git.head(), (scratch.root / TRIAGE).exists()) == (head, False)
    page = (scratch.run().folder / "retro/proposals/001-a-lesson.md").read_text()
    assert "- status: rejected" in page


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"target": "config.yaml"}, "not a prompt, a pipeline or the policy"),
        ({"target": "prompts/../../README.md"}, "not a prompt"),
        ({"target": "prompts/new.md"}, "no prompts/new.md"),
        ({"old": "words that are not there"}, "does not apply"),
        ({"new": "Hidden \x1b[8m words"}, "could not see"),
        ({"target": "pipelines/standard.yaml", "old": '"shell"', "new": '"shel"'}, "does not load"),
        ({"target": "policy.yaml", "new": "alow: []"}, "does not load"),
    ],
)
def test_a_proposal_that_is_unfit_is_sent_back_once_and_then_marked(scratch, keys, reason):
    run_with(scratch, proposing(**keys))

    (proposal,) = listed(scratch)

    assert (proposal["status"], calls(scratch).count("proposals")) == ("invalid", 2)
    assert reason in proposal["invalid_reason"]
    assert_refused(scratch.cli("proposals", "review", "--approve=feature/001"), "is pending")


def test_a_persons_own_changes_are_neither_committed_nor_lost(scratch):
    run_with(scratch, proposing())
    approve = ("proposals", "review", "--approve=feature/001")
    own = scratch.write(TRIAGE, "Mine.\n")
    assert_refused(scratch.cli(*approve), "commit them first")
    own.unlink()
    (scratch.root / ".git/hooks").mkdir()
    hook = scratch.root / ".git/hooks/pre-commit"
    executable(hook, "#!/bin/sh\nexit 1\n")
    scratch.write("staged.txt", "x")
    scratch.git("add", "staged.txt")
    before = scratch.git("status", "--short")

    assert_refused(scratch.cli(*approve), "git commit failed")
    assert scratch.git("status", "--short") == before
    hook.unlink()
    assert scratch.cli(*approve).exit_code == 0
    assert scratch.git("status", "--short") == before


@pytest.mark.parametrize(
    "fault", [{"error": "usage_limit"}, {"error": "refused"}, {"reply": "Hm."}]
)
def test_a_failed_retrospective_fails_no_run_and_loses_no_feedback(scratch, fault):
    run_with(scratch, {"prompt": "Propose edits", **fault})

    result = scratch.cli("feedback", "feature", "--miss=A crash.")

    assert "came to nothing" in scratch.run().state.warnings[-1]
    assert (result.exit_code, "No proposal was drafted" in result.stdout) == (0, True)
    assert "A crash." in (scratch.run().folder / "retro/feedback.json").read_text()


def test_agents_look_back_before_the_proposer_does(scratch):
    hindsight = {"call": "retro-builder", "reply": "I was not told."}
    run_with(scratch, hindsight, NOTHING, retro=RETRO | {"agents": ["builder"]})

    assert "I was not told." in step_file(scratch, "retro/proposals/prompt.md")


def judged_by_a_model(scratch, *commands):
    def says(decision, **keys):
        reply = {"decision": decision, "rationale": "So.", "risk_category": "none"}
        return {"call": "judge/*", "reply": reply, **keys}

    script(
        scratch,
        says("deny", prompt="gen wipe"),
        says("allow"),
        {"tools": list(map(bash, commands))},
    )
    scripted = {"adapter": "scripted", "script": ".gauntlet/script.yaml"}
    scratch.configure(agents=dict.fromkeys(("builder", "escalation", "judge_llm"), scripted))
    scratch.pipeline(task(), RETRO)
    scratch.commit()
    drive(scratch, "run", to="done")


HABIT = ("acme gen one", "cd . && acme gen two 2>&1 | tail -1", "acme gen 3")


@pytest.mark.parametrize(
    "policy",
    [None, "allow: []\r\n", "allow:  # ours\n\n- {name: a, commands: [other]}\ndeny: []"],
)
def test_calls_that_a_model_keeps_allowing_become_rules(scratch, policy):
    if policy:
        scratch.write(".gauntlet/policy.yaml", policy)
    judged_by_a_model(scratch, *HABIT, *["frob -q"] * 3, "rare thing", "ls")

    assert "all 8 recorded calls, this rule allows 3" in listed(scratch)[0]["rationale"]
    assert "any one path or name after `acme gen`" in listed(scratch)[0]["rationale"]
    assert "proposals" not in calls(scratch)
    scratch.cli("proposals", "review", "--approve=feature/001", "--approve=feature/002")

    tried = ("acme gen new", "frob -q", "frob -q x", "acme gen --all", "acme gen a b", "rare thing")
    verdicts = [scratch.cli("judge", "check", each).stdout[:3] for each in tried]
    assert verdicts == ["all", "all", "ask", "ask", "ask", "ask"]


def test_no_rule_is_proposed_that_would_allow_what_was_denied(scratch):
    judged_by_a_model(scratch, *HABIT, "acme gen wipe", "touch made")

    assert listed(scratch) == []


def test_an_eval_runs_with_and_without_the_change_before_the_question(scratch):
    taught = {"prompt": LESSON, "step": "work", "tools": [write("hello.txt")]}
    step = task(prompt_text=None, prompt="prompts/work.md")
    scratch.write(".gauntlet/prompts/work.md", "Work.\n")
    scratch.write(
        ".gauntlet/pipelines/own.yaml", {"name": "own", "stages": [{"id": "s", "steps": [step]}]}
    )
    write_case(scratch, HAS_FILE, presets=[{"id": "own", "pipeline": "own"}, {"id": "plain"}])
    run_with(scratch, proposing("prompts/work.md"), taught, {"step": "work"})

    shown = typing(scratch, "later\n", "proposals", "review", "--eval=greet").stdout

    assert re.search(r"all criteria +0/1 0% +1/1 100%(.|\n)*Your decision", shown)
    assert "plain" not in shown
    assert (scratch.root / ".gauntlet/prompts/work.md").read_text() == "Work.\n"


def test_a_set_of_review_cases_tries_a_change_to_the_reviewers_prompt(scratch):
    patch = "--- /dev/null\n+++ b/a.py\n@@ -0,0 +1 @@\n+raise Exception\n"
    bug = {"defect": "The error says nothing.", "places": [{"path": "a.py", "lines": [1]}]}
    scratch.write(".gauntlet/evals/files/change.patch", patch)
    scratch.write(".gauntlet/evals/sets/reviews.yaml", {"judge": "escalation"})
    for name, known in (("bug", bug), ("control", None)):
        case = {"change": ".gauntlet/evals/files/change.patch", "bug": known}
        write_case(scratch, name=name, set="reviews", judge=None, review=case)
    found = finding(severity="minor", location="a.py:1", claim=bug["defect"])
    answer = {"finding": 1, "reasoning": "So.", "quote": bug["defect"], "names_the_defect": True}
    judged = {"call": "findings", "reply": {"answers": [answer]}}
    taught, silent = review(found, prompt=LESSON), review(prompt="Write a greeting.")
    run_with(scratch, proposing("prompts/review-code.md"), taught, silent, judged)

    shown = typing(scratch, "later\n", "proposals", "review", "--eval=reviews").stdout

    assert "the run stopped" not in shown
    assert "base without the change against base with the change, paired over 1 case" in shown
    assert re.search(r"pass rate +0% +100%(.|\n)*too small to tell(.|\n)*Your decision", shown)


def test_an_interview_that_is_broken_off_keeps_its_answers_and_the_report_counts_them(scratch):
    run_with(scratch, NOTHING)

    typing(scratch, "4\n\nF1\nlegitimate\nIt is.\n", "feedback", "feature")

    (run,) = json.loads(scratch.cli("report", "--json").stdout)["runs"]
    assert (run["rating"], run["legitimate_share"]) == (4, 1)


def test_a_proposal_waits_out_a_passing_fault_and_keeps_a_files_line_ends(scratch):
    run_with(scratch, proposing())
    own = scratch.write(TRIAGE, "")
    own.write_bytes(b"\xff")
    assert "cannot be used as things are" in scratch.cli("proposals", "review").stdout
    own.write_bytes(b"Mine.\r\n")
    scratch.commit()

    scratch.cli("proposals", "review", "--approve=feature/001")

    assert own.read_bytes() == f"Mine.\r\n\r\n{LESSON}\r\n".encode()


def test_the_proposer_is_shown_the_denials_with_the_policy(scratch):
    script(scratch, NOTHING, {"tools": [bash("git push"), bash("touch made")]})
    scratch.pipeline(task(), RETRO)

    drive(scratch, "run", to="done")

    prompt = step_file(scratch, "retro/proposals/prompt.md")
    assert "work: Bash git push" in prompt
    assert "## policy.yaml" in prompt
