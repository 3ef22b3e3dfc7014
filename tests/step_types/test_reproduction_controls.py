"""A broken environment is no proof, and a reproduction's output is shown with its label."""

import json
import os
import shlex
import sys

import pytest
from markdown_it import MarkdownIt

from consoles import Console
from helpers import SLUG, bash, drive, gate, on_base, script, step_file
from reviewing import confirm, details, finding, outcome, play, review, triage

PYTHON = shlex.quote(sys.executable)
SHOWS_THE_FILE = 'grep -q fix a.txt || { echo "$(cat a.txt | tr a-z A-Z) <b>ANSWER</b>"; exit 1; }'


def run(scratch, command, *turns, to="done", claim=None, **keys):
    found = finding(reproduction=command, claim=claim)
    play(scratch, review(found), *turns, confirm(F1="resolved"), **keys)
    return drive(scratch, "run", "--no-judge", to=to)


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ('echo "The licence ran out after 0.$$s"; exit 3', "it fails in the same way without"),
        (f"cat a.txt; {PYTHON} -m absent_runner", "the module absent_runner is not installed"),
        ("absent-runner a.txt | grep ok", "absent-runner is not installed"),
    ],
)
def test_a_correct_fix_lands_although_its_reproduction_can_never_pass(scratch, command, reason):
    run(scratch, command)

    assert outcome(scratch) == "1 finding in 1 round: 1 fixed"
    assert f"(could not run: {reason}" in details(scratch)
    for prompt in ("r1-triage/F1", "r1-fix"):
        assert reason in step_file(scratch, f"cycle/{prompt}/prompt.md")


def test_a_defect_that_the_base_has_too_is_proven(scratch):
    on_base(scratch, {"a.txt": "wrong\nas well\n"})

    run(scratch, "cat a.txt >/dev/null && grep -q fix a.txt || { echo No fix.; exit 1; }")

    assert outcome(scratch).endswith("1 proven")
    assert "No such file" in step_file(scratch, "cycle/r1-review-proof/F1/control/output.txt")


def test_a_module_that_was_never_written_can_be_proven_missing(scratch):
    fix = {"call": "*-fix", "tools": [bash("touch export.py")]}

    run(scratch, f"{PYTHON} -c 'import export'", fix, claim="There is no export.py.")

    assert outcome(scratch).endswith("1 fixed; 1 proven")


def test_an_environment_that_breaks_after_the_proof_leaves_the_fix_to_the_confirmer(scratch):
    run(scratch, "grep -q fix a.txt && absent-runner")

    assert "F1 fixed (blocking, a.txt:1, proven, but its reproduction could not" in details(scratch)
    doubts = scratch.run().state.step("cycle").evidence.doubts
    assert "the reproduction of F1 could not run after its fix" in doubts


@pytest.mark.parametrize("afterwards", ["sleep 30", "./deleted-script"])
def test_a_fix_that_only_stops_the_reproduction_from_finishing_is_no_fix(scratch, afterwards):
    command = f"grep -q fix a.txt && {afterwards}"

    result = run(scratch, command, to="parked_for_response", reproduction_timeout_s=2, max_rounds=1)

    assert "Reproduction (could not run: " in result.stdout


def test_the_output_is_shown_as_redacted_text_wherever_the_label_is(scratch):
    os.environ["SHOP_TOKEN"] = "dummy-token-value"
    on_base(scratch, {"noise.txt": "\x1b[31mdummy-token\x1b[0m-value\n"})

    result = run(scratch, f"cat noise.txt; {SHOWS_THE_FILE}", after=[gate()], to="parked_gate")

    plain = [
        result.stdout,
        scratch.cli("status", SLUG).stdout,
        step_file(scratch, "cycle/r1-triage/F1/prompt.md"),
        step_file(scratch, "cycle/r1-fix/prompt.md"),
    ]
    page = Console(scratch).page(f"/runs/{SLUG}/gate").body
    drive(scratch, "approve", to="done")
    draft = scratch.run().published("PR.md").read_text()
    assert all("WRONG <b>ANSWER</b>" in text for text in plain)
    assert "WRONG &lt;b&gt;ANSWER&lt;/b&gt;" in page
    assert "WRONG &lt;b&gt;ANSWER&lt;/b&gt;" in MarkdownIt().render(draft)
    for text in (*plain, page, draft):
        assert "redacted SHOP" in text
        assert "\x1b[31m" not in text


@pytest.mark.parametrize("form", ["text", "markdown", "json", "sarif"])
def test_a_review_shows_the_output_in_every_format(scratch, form):
    scratch.git("switch", "--create", "topic")
    on_base(scratch, {"a.txt": "wrong\n"})
    script(scratch, review(finding(reproduction="diff a.txt README.md")), triage())

    printed = scratch.cli("review", "--no-fix", "--format", form).stdout

    if form == "json":
        printed = json.loads(printed)["findings"][0]["reproduction_before"]["output"]
    elif form == "sarif":
        printed = json.loads(printed)["runs"][0]["results"][0]["message"]["text"]
    assert "A scratch project." in printed
