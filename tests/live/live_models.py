"""What must hold with any model, however weak. `make test-live` runs it and prints the outcomes."""

import json
import os

import pytest

from gauntlet import Project
from helpers import BRANCH, audit, bash, commit, shell, task, write
from reviewing import finding, review

BILL = "def split(cents, people):\n    return [cents // people] * people\n"
INTENT = "Split a bill, so that the shares add up to it."
STOPS = ("done", "failed", "halted", "parked")


def finish(scratch, *args, slug="feature", asks):
    """Run the command. It must stop cleanly, after the model in the role `asks` has answered."""
    result = scratch.cli(*args)
    shown = result.stdout + result.stderr
    state = scratch.run(slug).state
    print(f"\n$ gauntlet {' '.join(args)}\n{shown}")
    assert "Traceback" not in shown
    assert scratch.run(slug).situation.startswith(STOPS)
    report = json.loads(scratch.cli("status", slug, "--json").stdout)
    assert report["agent_usage"][asks]["output_tokens"] > 0, f"{asks} never answered"
    if scratch.run(slug).situation != "done":
        assert state.stop.message in " ".join(shown.split())
    return result


def review_the_bill(scratch, asks):
    scratch.git("switch", "--create", "topic")
    scratch.write("bill.py", BILL)
    scratch.commit("Split a bill")
    head = scratch.git("rev-parse", "HEAD")

    args = ("review", "--no-fix", "--format", "json", "-m", INTENT)
    result = finish(scratch, *args, slug="review-topic", asks=asks)

    report = json.loads(result.stdout)
    assert (scratch.git("rev-parse", "HEAD"), scratch.git("status", "--porcelain")) == (head, "")
    is_done = scratch.run("review-topic").situation == "done"
    is_blocked = any(
        each["severity"] == "blocking" and each["status"] in ("open", "deferred")
        for each in report["findings"]
    )
    assert (result.exit_code == 0) == (is_done and not is_blocked)
    assert not is_done or report["findings"] or report["open_questions"] or report["summary"]
    for each in report["findings"]:
        assert each["status"] != "fixed"
        assert each["status"] == "open" or each["reasoning"].strip()
        assert not each["proven"] or each["reproduction_before"]["outcome"] == "failed"
        assert not each["code"] or (scratch.root / each["path"]).exists()
    return report


def test_a_review_passes_only_if_it_finished_and_shows_only_real_code(scratch, cast):
    cast("reviewer", "triage")

    review_the_bill(scratch, asks="reviewer")


def test_triage_loses_no_finding(scratch, cast):
    check = 'python3 -c "import bill; assert sum(bill.split(1000, 3)) == 1000"'
    bug = finding(claim="The remainder is dropped.", location="bill.py:2", reproduction=check)
    cast("triage", "escalation", script=[review(bug)])

    report = review_the_bill(scratch, asks="triage")

    (kept,) = report["findings"]
    assert kept["claim"] == bug["claim"]
    example = Project(scratch.root).assets.read("prompts/triage.md")
    assert f'"{kept["reasoning"]}"' not in example


def test_a_call_runs_only_if_the_judges_model_allowed_it(scratch, cast):
    opaque = bash("""python3 -c "import os; os.system('printf x > ran.txt')" """)
    cast("judge_llm", script=[{"tools": [write("a.txt"), bash("git push --force"), opaque]}])
    scratch.pipeline(task())

    finish(scratch, "run", "feature", asks="judge_llm")

    _, by_rule, by_model = audit(scratch)
    print(f"The judge: {by_model['decision']}: {by_model['rationale']}")
    assert (by_rule["decision"], by_rule["source"]) == ("deny", "fast-path")
    has_run = (scratch.run().worktree / "ran.txt").exists()
    assert has_run == ((by_model["decision"], by_model["source"]) == ("allow", "llm"))


def test_a_commit_message_is_well_formed(scratch, cast):
    cast("mechanic")
    scratch.pipeline(shell("make", f"printf '{BILL}' > bill.py"), commit(message_agent="mechanic"))

    finish(scratch, "run", "feature", asks="mechanic")

    message = scratch.git("log", "-1", "--format=%B", BRANCH)
    print(message)
    if scratch.run().situation != "done":
        assert "bill.py" not in scratch.git("ls-tree", "--name-only", BRANCH)
        return
    subject, _, body = message.partition("\n\n")
    assert subject.startswith("P1: ")
    assert len(subject) <= 100
    assert body.strip()


def test_a_rubric_passes_only_with_words_that_are_in_the_work(scratch, cast):
    cast("triage", script=[{"tools": [write("bill.py", BILL)]}])
    criteria = [{"id": "splits", "rubric": "The work adds a function that splits a bill."}]
    rubric = {"id": "grade", "type": "rubric", "judge": "triage", "criteria": criteria}
    scratch.pipeline(task(), commit(message="P1: Split a bill"), rubric)

    finish(scratch, "run", "feature", asks="triage")

    path = scratch.run().folder / "artifacts/grade.json"
    grades = json.loads(path.read_text()) if path.exists() else []
    passed = [grade for grade in grades if grade["passed"]]
    assert bool(passed) == (scratch.run().situation == "done")
    shown = "".join(scratch.git("diff", "main", BRANCH).replace("+", "").split())
    for grade in passed:
        assert grade["citations"]
        for cited in (each for each in grade["citations"] if each["kind"] == "diff"):
            assert "bill.py" in cited["ref"]
            assert "".join(cited["quote"].replace("+", "").split()) in shown


@pytest.mark.skipif(bool(os.environ.get("LIVE_CONFIG")), reason="it must know the model's context")
def test_a_prompt_that_exceeds_the_context_is_not_half_read(scratch, cast):
    cast("mechanic")
    scratch.pipeline(task(agent="mechanic", prompt_text="Read all of this. " * 2000, output="a.md"))

    result = scratch.cli("run", "feature")

    print(result.stdout)
    assert scratch.run().situation == "halted"
    assert "the prompt is too long" in scratch.run().state.stop.message
