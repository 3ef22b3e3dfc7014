"""`gauntlet review` remembers a branch: what it has read, what it found, and what was dismissed."""

import random

import pytest

from gauntlet import Finding
from gauntlet.findings import Ledger, LineTracker
from helpers import assert_refused, script
from review_branch import (
    BUG,
    LINES,
    SLUG,
    SMELL,
    agent_calls,
    edit,
    prompt,
    reviewed,
    start_a_branch,
    statuses,
)
from reviewing import confirm, finding, review, triage


@pytest.fixture(autouse=True)
def on_a_branch(scratch):
    start_a_branch(scratch)


def rebase_onto_a_new_first_line(scratch):
    scratch.git("switch", "main")
    edit(scratch, "a.txt", "".join(["from main\n", *LINES[:15]]))
    scratch.git("switch", "topic")
    scratch.git("rebase", "main")


@pytest.mark.parametrize("how", ["commit", "amend", "rebase"])
def test_only_what_is_new_is_read_and_open_findings_move_with_their_lines(scratch, how):
    reviewed(scratch, BUG, SMELL)
    if how == "rebase":
        rebase_onto_a_new_first_line(scratch)
    text = (scratch.root / "a.txt").read_text().replace("line 16\n", "the new work\nline 16\n")
    edit(scratch, "a.txt", text, *(["--amend"] if how == "amend" else []))

    report = reviewed(scratch)

    shift = 2 if how == "rebase" else 1
    assert [(f["id"], f["status"], f["line"], f["earlier"]) for f in report["findings"]] == [
        ("F1", "open", 20 + shift, True),
        ("F2", "deferred", 30 + shift, True),
    ]
    assert report["findings"][0]["reproduction_after"]["outcome"] == "failed"
    assert "+the new work" in prompt(scratch)
    assert "ignores the discount" in prompt(scratch)
    assert not any(old in prompt(scratch) for old in ("+the old work", "+line 30", "+from main"))


def test_findings_that_the_author_has_fixed_are_closed_and_then_forgotten(scratch):
    reviewed(scratch, BUG, SMELL)
    edit(scratch, "a.txt", "".join([*LINES, "fix\n"]))

    report = reviewed(scratch, turns=[confirm(call="r1-follow-up", F2="resolved")])

    assert statuses(report) == {"F1": "fixed", "F2": "fixed"}
    edit(scratch, "c.txt", "more\n")
    assert statuses(reviewed(scratch)) == {}


def test_the_same_commit_with_the_same_options_calls_no_model(scratch):
    first = reviewed(scratch, SMELL, flags=["-m", "Add lines."])
    scratch.git("commit", "--amend", "--message", "Better words")

    again = scratch.cli("review", "--format", "markdown", "--fail-on", "major")

    assert (again.exit_code, scratch.run(SLUG).id) == (1, first["run_id"])
    assert "F2 deferred" in again.stdout
    assert "no model was called" in again.stdout


def test_a_review_that_fixed_something_is_not_repeated_for_its_own_fixes(scratch):
    first = reviewed(scratch, BUG, flags=(), turns=[confirm(F1="resolved")])

    assert reviewed(scratch, flags=()) == first | {"reused": True, "head": scratch.git.head()}


def test_a_rebase_alone_calls_no_model(scratch):
    reviewed(scratch, SMELL)
    rebase_onto_a_new_first_line(scratch)

    report = reviewed(scratch)

    assert (report["findings"][0]["line"], agent_calls(scratch)) == (31, [])


def test_a_file_whose_reviewed_change_no_longer_applies_is_read_again(scratch):
    reviewed(scratch)
    scratch.git("switch", "main")
    edit(scratch, "a.txt", "".join([*LINES[:15], "a clash\n"]))
    scratch.git("switch", "topic")
    scratch.git("rebase", "--strategy-option", "theirs", "main")

    reviewed(scratch)

    assert "+line 30" in prompt(scratch)
    assert "the old work" not in prompt(scratch)


def test_what_was_only_reported_can_be_fixed_without_another_review(scratch):
    reviewed(scratch, BUG)

    report = reviewed(scratch, flags=(), turns=[confirm(F1="resolved")])

    assert (statuses(report), agent_calls(scratch)) == ({"F1": "fixed"}, ["r1-fix", "r1-confirm"])


@pytest.mark.parametrize("flags", [["--full"], ["-m", "Another purpose."]])
def test_full_or_another_intent_reads_all_of_it_again(scratch, flags):
    reviewed(scratch, SMELL)

    report = reviewed(scratch, flags=["--no-fix", *flags])

    assert "+the old work" in prompt(scratch)
    assert statuses(report) == ({} if flags == ["--full"] else {"F2": "deferred"})


def test_a_review_of_some_paths_does_not_count_for_the_others(scratch):
    reviewed(scratch, flags=["--no-fix", "--", "a.txt"])

    reviewed(scratch)

    assert "+the old work" in prompt(scratch)


def test_a_branch_name_that_is_used_again_after_a_merge_starts_afresh(scratch):
    reviewed(scratch, SMELL)
    scratch.git("branch", "--force", "main", "topic")
    edit(scratch, "c.txt", "other work\n")

    assert statuses(reviewed(scratch)) == {}


@pytest.mark.parametrize("flags", [[], ["--full"]])
def test_a_dismissed_finding_is_not_raised_again_in_other_words(scratch, flags):
    reviewed(scratch, SMELL)
    dismissed = scratch.cli("review", "--dismiss", "f2", "--notes", "Coupons are gone.")
    assert "F2 is dismissed" in dismissed.stdout
    assert scratch.cli("review", "--no-fix", "--fail-on", "nit").exit_code == 0
    edit(scratch, "c.txt", "more\n")
    again = finding("F1", "blocking", "A coupon discount is left out of the total.")

    report = reviewed(scratch, again | {"location": "a.txt:31"}, flags=["--no-fix", *flags])

    assert [(f["status"], f["dismissal"]) for f in report["findings"]] == [
        ("waived", "Coupons are gone.")
    ]
    assert "Dismissed by a person: Coupons are gone." in prompt(scratch)


def test_dismissing_what_a_review_waits_for_finishes_it_with_no_empty_commit(scratch):
    script(
        scratch, review(finding(location="a.txt:3")), triage(), {"call": "*-fix", "reply": "No."}
    )
    tip = scratch.git.head()
    assert '--dismiss F1 --notes "<why>"' in scratch.cli("review").stderr

    scratch.cli("review", "--dismiss", "F1", "--notes", "It is meant so.")
    finished = scratch.cli("review")

    assert (finished.exit_code, scratch.git.head()) == (0, tip)
    assert "Dismissed: It is meant so." in finished.stdout


def test_a_fix_that_never_reached_the_branch_leaves_its_finding_open(scratch):
    other = finding("F3", location="a.txt:5")
    parked = reviewed(
        scratch, BUG, other, flags=(), turns=[confirm(F1="resolved", F3="unresolved")]
    )
    assert (parked["state"], statuses(parked)["F1"]) == ("parked_for_response", "fixed")
    edit(scratch, "c.txt", "by hand\n")

    report = reviewed(scratch, turns=[confirm(call="r1-follow-up", F3="resolved")])

    assert statuses(report) == {"F1": "open", "F3": "fixed"}


def test_what_cannot_be_dismissed_gets_one_line(scratch):
    dismiss = ("review", "--notes", "No.", "--dismiss")
    assert_refused(scratch.cli(*dismiss, "F1"), "has not been reviewed")
    reviewed(scratch, SMELL)
    assert_refused(scratch.cli(*dismiss, "F9"), "no finding 'F9'")
    assert scratch.cli("review", "--dismiss", "F2").exit_code == 2


def test_a_line_is_followed_through_any_edits_and_a_rename(scratch):
    dice, before = random.Random(3), scratch.git.head()
    scratch.git("mv", "a.txt", "new name.txt")
    for turn in range(12):
        lines = list(LINES)
        for n in range(dice.randint(1, 5)):
            start = dice.randrange(len(lines))
            lines[start : start + dice.randrange(3)] = [f"new {turn} {n}\n"] * dice.randrange(3)
        edit(scratch, "new name.txt", "".join(lines).replace("\n", dice.choice(["\n", "\r\n"])))
        tracker = LineTracker(scratch.git, scratch.git.head())

        for number, line in enumerate(LINES, 1):
            entry = Ledger().add(Finding(severity="nit", location=f"a.txt:{number}", claim=""), [])
            entry.commit = before
            place = tracker.follow(entry).place

            assert (place.path, 1 <= place.lines[0] <= len(lines)) == ("new name.txt", True)
            assert line not in lines or lines[place.lines[0] - 1] == line
