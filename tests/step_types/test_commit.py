import pytest

from helpers import BRANCH, calls, commit, drive, gate, script, shell, subjects

MAKE = shell("make", "echo x > new.txt")
OWN_COMMIT = "echo x >> new.txt && git add -A && git commit -qm '{}'".format


def message(scratch):
    return scratch.git("log", "-1", "--format=%B", BRANCH).strip()


def test_a_cheap_model_drafts_and_the_builder_is_the_author(scratch):
    script(scratch, {"prompt": "+x", "reply": "P3: Add x\n\n#1 reason: $(why) `not`."})
    scratch.configure(identities={"builder": {"name": "Builder", "email": "b@example.com"}})
    scratch.pipeline(MAKE, commit(message_agent="mechanic", phase="P3"))

    drive(scratch, "run", to="done")

    assert message(scratch) == "P3: Add x\n\n#1 reason: $(why) `not`."
    assert scratch.git("log", "-1", "--format=%an|%cn", BRANCH) == "Builder (scripted)|Tester"


@pytest.mark.parametrize(
    ("draft", "header", "turns"),
    [
        ("P1: Add\0 x\x1b[31m\n\nWhy.", "P1: Add x", 1),
        ("```\nP1: Add x\n\nWhy.\n```", "P1: Add x", 1),
        ("P1: " + "word " * 21 + "\n\nWhy.", "P1: " + "word " * 18 + "word…", 3),
        ("P9: Add x", "P1: Add x", 3),
        ("", "P1: Commit the work on feature", 3),
    ],
)
def test_a_bad_draft_never_strands_the_work(scratch, draft, header, turns):
    script(scratch, {"reply": draft})
    scratch.pipeline(MAKE, commit(message_agent="mechanic"))

    drive(scratch, "run", to="done")

    subject, blank, *body = message(scratch).split("\n")
    assert (subject, blank, bool(body)) == (header, "", True)
    assert len(calls(scratch)) == turns


def test_a_person_can_supply_the_message(scratch):
    script(scratch, {"error": "refused"})
    scratch.pipeline(MAKE, commit(message_agent="mechanic"))
    drive(scratch, "run", to="halted")

    drive(scratch, "resume", "--response", "P1: Mine\n\nMy body.", to="done")

    assert message(scratch) == "P1: Mine\n\nMy body."


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        (["P1: Whole"], ["P1: Whole"]),
        (["P1: Whole", "On top"], ["P1: Whole", "On top"]),
        (["P1 wip: Half"], ["P1 wip: Half", "P1: Close"]),
    ],
)
def test_commits_that_exist_are_adopted(scratch, made, expected):
    scratch.pipeline(shell("make", " && ".join(map(OWN_COMMIT, made))), commit(message="P1: Close"))

    drive(scratch, "run", to="done")

    assert subjects(scratch) == expected


def test_a_phase_that_changed_nothing_fails(scratch):
    scratch.pipeline(MAKE, commit("first"), commit("second"))

    assert "nothing to commit" in drive(scratch, "run", to="failed").stdout
    assert scratch.run().state.current.id == "second"


def test_the_repositorys_hooks_run_and_a_refusal_can_be_mended(scratch):
    scratch.pipeline(gate(), MAKE, commit())
    drive(scratch, "run", to="parked_gate")
    hook = scratch.write(".git/hooks/pre-commit", "#!/bin/sh\necho lint says no; exit 1\n")
    hook.chmod(0o755)
    assert "lint says no" in drive(scratch, "approve", to="halted").stdout

    hook.unlink()

    drive(scratch, "resume", to="done")
    assert len(subjects(scratch)) == 1


def test_checkpoints_on_top_are_squashed_and_any_other_commit_stays(scratch):
    made = ["P1 wip: Early", "Mine", "P1 wip: One", "P1 wip: Two"]
    scratch.configure(checkpoint_commits="squash")
    scratch.pipeline(shell("make", " && ".join(map(OWN_COMMIT, made))), commit(message="P1: Close"))

    drive(scratch, "run", to="done")

    assert subjects(scratch) == ["P1 wip: Early", "Mine", "P1: Close"]
    assert message(scratch).endswith("Checkpoints:\n\nP1 wip: One\nP1 wip: Two")
    assert scratch.git("show", f"{BRANCH}:new.txt").count("x") == 4
