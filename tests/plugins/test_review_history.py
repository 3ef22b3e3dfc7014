"""`gauntlet review` as people change a branch in less tidy ways. The agents are scripted."""

import copy
import json
import shutil

import pytest

from helpers import assert_refused, on_base
from review_branch import (
    BUG,
    SLUG,
    SMELL,
    agent_calls,
    edit,
    prompt,
    reviewed,
    start_a_branch,
    statuses,
)
from reviewing import confirm, finding, triage

UNCOMMITTED = ["--no-fix", "--uncommitted"]


@pytest.fixture(autouse=True)
def on_a_branch(scratch):
    start_a_branch(scratch)


def dismiss(scratch, name, *flags):
    result = scratch.cli("review", "--dismiss", name, "--notes", "It is meant so.", *flags)
    assert result.exit_code == 0, result.stderr


def test_taking_back_the_change_of_a_file_is_new_and_can_fix_a_finding(scratch):
    reviewed(scratch, finding(location="b.txt:1"))
    scratch.git("rm", "b.txt")
    scratch.git("commit", "--message", "Take b back")

    report = reviewed(scratch, turns=[confirm(call="r1-follow-up", F1="resolved")])

    assert "-the old work" in prompt(scratch)
    assert statuses(report) == {"F1": "fixed"}


def test_a_renamed_file_is_not_read_again_and_its_reproduction_closes_nothing(scratch):
    reviewed(scratch, finding(location="b.txt:1", reproduction="! grep -q old b.txt"))
    scratch.git("mv", "b.txt", "c.txt")
    scratch.git("commit", "--message", "Rename b")

    report = reviewed(scratch)

    assert [(f["status"], f["path"]) for f in report["findings"]] == [("open", "c.txt")]
    assert "rename to c.txt" in prompt(scratch)
    assert "the old work" not in prompt(scratch)


def test_a_finding_gets_its_place_back_with_its_file(scratch):
    reviewed(scratch, finding(location="b.txt:1"))
    scratch.git("rm", "b.txt")
    scratch.git("commit", "--message", "Take b back")
    assert reviewed(scratch)["findings"][0]["path"] is None
    scratch.git("revert", "--no-edit", "HEAD")

    assert reviewed(scratch)["findings"][0]["path"] == "b.txt"


@pytest.mark.parametrize("undo", [["reset", "--hard", "HEAD~"], ["revert", "--no-edit", "HEAD"]])
def test_dropping_a_fix_opens_its_finding_again(scratch, undo):
    reviewed(scratch, BUG, flags=(), turns=[confirm(F1="resolved")])
    scratch.git(*undo)

    assert (statuses(reviewed(scratch)), agent_calls(scratch)) == ({"F1": "open"}, [])


def test_a_finding_whose_fix_was_dropped_can_be_dismissed(scratch):
    reviewed(scratch, BUG, flags=(), turns=[confirm(F1="resolved")])
    scratch.git("reset", "--hard", "HEAD~")

    dismiss(scratch, "F1")

    assert statuses(reviewed(scratch, flags=())) == {"F1": "waived"}


def test_a_declined_finding_that_is_raised_again_is_triaged_again(scratch):
    claim = finding(severity="major", claim="The input is not checked.")
    reviewed(scratch, claim, turns=[triage("not_applicable", "reject")])
    edit(scratch, "b.txt", "the caller no longer checks\n")

    report = reviewed(scratch, claim | {"evidence": "The caller has changed."})

    assert statuses(report) == {"F1": "open"}
    assert report["findings"][0]["evidence"] == "The caller has changed."


def test_code_that_is_only_read_again_is_not_taken_for_a_fix(scratch):
    reviewed(scratch, SMELL)

    reviewed(scratch, flags=["--no-fix", "-m", "Another purpose."])

    assert agent_calls(scratch) == ["r1-review"]


@pytest.mark.parametrize("narrow", [["--", "c.txt"], ["HEAD~..HEAD"]])
def test_a_narrow_review_does_not_make_the_whole_branch_new_again(scratch, narrow):
    reviewed(scratch)
    edit(scratch, "d.txt", "in between\n")
    edit(scratch, "c.txt", "more\n")
    reviewed(scratch, flags=["--no-fix", *narrow])

    reviewed(scratch)

    assert "+in between" in prompt(scratch)
    assert "the old work" not in prompt(scratch)


def test_starting_afresh_in_some_paths_keeps_the_findings_in_the_others(scratch):
    reviewed(scratch, BUG, finding("F3", location="b.txt:1"))

    report = reviewed(scratch, flags=["--no-fix", "--full", "--", "b.txt"])

    assert statuses(report) == {"F1": "open"}


def test_a_file_that_the_base_stops_leaving_out_is_read(scratch):
    def set_attributes(text):
        scratch.git("switch", "main")
        on_base(scratch, {".gitattributes": text})
        scratch.git("switch", "topic")
        scratch.git("rebase", "main")

    set_attributes("b.txt linguist-generated\n")
    assert reviewed(scratch)["new_and_unread"] == ["b.txt"]
    assert "NOT REVIEWED: the change adds 1 file" in scratch.cli("review", "--no-fix").stdout
    set_attributes("")

    assert reviewed(scratch)["new_and_unread"] == []
    assert "+the old work" in prompt(scratch)


def test_a_branch_name_that_is_used_again_after_a_squash_merge_starts_afresh(scratch):
    reviewed(scratch, SMELL, flags=["--no-fix", "-m", "The first purpose."])
    scratch.git("switch", "main")
    scratch.git("merge", "--squash", "topic")
    scratch.git("commit", "--message", "Squashed")
    scratch.git("switch", "--force-create", "topic")
    edit(scratch, "c.txt", "other work\n")

    assert statuses(reviewed(scratch)) == {}
    assert "The first purpose." not in prompt(scratch)


def test_committing_a_part_of_uncommitted_work_keeps_the_findings_of_the_rest(scratch):
    scratch.write("c.txt", "done\n")
    scratch.write("d.txt", "wrong\n")
    reviewed(scratch, finding(location="d.txt:1"), flags=UNCOMMITTED)
    on_base(scratch, {"c.txt": "done\n"})

    assert statuses(reviewed(scratch, flags=UNCOMMITTED)) == {"F1": "open"}

    edit(scratch, "d.txt", "wrong\n")
    scratch.write("d.txt", "other work\n")
    assert statuses(reviewed(scratch, flags=UNCOMMITTED)) == {}


def test_an_unfinished_review_of_0_1_0_keeps_its_findings_and_obeys_no_fix(scratch):
    limit = {"call": "*-fix", "error": "usage_limit"}
    first, tip = reviewed(scratch, BUG, flags=(), turns=[limit]), scratch.git.head()
    stored = scratch.run(SLUG).folder / "pipeline.yaml"
    stored.write_text(stored.read_text().replace("review_request", "unknown_to_0_1_0"))

    report = reviewed(scratch)

    assert report["run_id"] != first["run_id"]
    assert (statuses(report), scratch.git.head()) == ({"F1": "open"}, tip)


def test_a_report_of_0_1_0_does_not_claim_that_no_file_was_checked(scratch):
    reviewed(scratch)
    stored = scratch.run(SLUG).step_folder("review-cycle") / "ledger.json"
    stored.write_text(json.dumps(json.loads(stored.read_text()) | {"files": []}))

    assert "Checked by reviewer.\n" in scratch.cli("review", "--no-fix").stdout


def move_to_another_checkout(scratch):
    other = copy.copy(scratch)
    other.root = scratch.root.with_name("other")
    other.git = scratch.git.at(other.root)
    scratch.git("switch", "--detach")
    scratch.git("worktree", "add", str(other.root), "topic")
    shutil.copytree(scratch.root / ".gauntlet", other.root / ".gauntlet")
    return other


def test_another_checkout_of_the_branch_shares_its_memory(scratch):
    reviewed(scratch, BUG, SMELL)
    other = move_to_another_checkout(scratch)
    dismiss(other, "F2")
    assert reviewed(other)["reused"]
    edit(other, "c.txt", "more\n")

    assert statuses(reviewed(other)) == {"F1": "open", "F2": "waived"}
    assert "the old work" not in prompt(other)


def test_a_review_that_is_open_in_another_checkout_is_named(scratch):
    reviewed(scratch, BUG, flags=(), turns=[{"call": "*-fix", "reply": "No."}])

    assert_refused(move_to_another_checkout(scratch).cli("review"), "has a review of topic open")
