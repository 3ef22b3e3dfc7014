"""Replies that a very small model really gave, played back by scripted agents."""

import json

import pytest
from markdown_it import MarkdownIt

from gauntlet import Project
from helpers import calls, drive
from reviewing import confirm, details, finding, outcome, play, review, triage


def example_in(scratch, prompt):
    tokens = MarkdownIt().parse(Project(scratch.root).assets.read(f"prompts/{prompt}.md"))
    return next(json.loads(token.content) for token in tokens if token.type == "fence")


@pytest.mark.parametrize("is_copied", [True, False])
def test_a_triage_without_reasoning_of_its_own_declines_nothing(scratch, is_copied):
    reasoning = example_in(scratch, "triage")["reasoning"] if is_copied else " "
    declined = triage("not_applicable", "reject", reasoning=reasoning)
    play(scratch, review(finding(severity="minor")), declined, confirm(F1="resolved"))

    drive(scratch, "run", to="done")

    assert "1 fixed" in outcome(scratch)


def test_a_copy_of_the_confirmers_example_closes_nothing(scratch):
    copy = {"call": "*-confirm", "reply": example_in(scratch, "cycle-confirm")}
    unjudged = finding(severity="major", reproduction="git push --force")
    play(scratch, review(unjudged), copy)

    drive(scratch, "run", to="done")

    assert "1 open" in outcome(scratch)
    assert "Reproduction before the fix (could not run" in details(scratch)
    assert "printed nothing" not in details(scratch)


def test_a_blank_review_is_no_pass(scratch):
    blank = {"call": "r1-review", "reply": {"findings": [], "summary": ""}, "times": 3}
    play(scratch, blank)

    result = drive(scratch, "run", to="failed")

    assert "reviewer gave a blank reply" in result.stdout
    assert calls(scratch) == ["r1-review"] * 3
    drive(scratch, "resume", to="done")
