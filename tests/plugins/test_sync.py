"""`gauntlet sync` merges the base into a run. All agents here are scripted."""

import pytest

from helpers import (
    BRANCH,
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
    status,
    step_file,
    subjects,
    task,
    write,
)
from reviewing import review

TESTS = shell("tests", "{{config.test_command}}")


def resolve(*tools, **keys):
    return {"call": "resolve", "tools": list(tools), **keys}


def build(scratch, *turns, work="echo ours > a.txt", then=(), to="done"):
    on_base(scratch, {"a.txt": "first\n"})
    script(scratch, *turns, review())
    scratch.configure(test_command="sh -e test.sh")
    scratch.pipeline(shell("make", f"touch test.sh; {work}"), TESTS, commit(), cycle(), *then)
    drive(scratch, "run", to=to)


def steps(scratch):
    return {step["id"]: step["status"] for step in status(scratch)["steps"]}


def test_a_clean_merge_is_tested_and_costs_no_agent_call(scratch):
    build(scratch)
    on_base(scratch, {"b.txt": "theirs\n"})
    tip, paid = scratch.git.resolve(BRANCH), calls(scratch)

    drive(scratch, "sync", to="done")

    assert scratch.git("log", "-1", "--format=%P", BRANCH) == f"{tip} {scratch.git.head()}"
    assert calls(scratch) == paid
    assert (steps(scratch)["sync-tests"], steps(scratch)["sync-review"]) == ("done", "skipped")
    assert "Work on the base" not in scratch.run().published("PR.md").read_text()
    assert "already has all of main" in drive(scratch, "sync", to="done").stdout


def test_a_conflict_goes_to_the_builder_and_the_reviewer_sees_just_its_resolution(scratch):
    build(scratch, resolve(write("a.txt", "both\n"), bash("git commit -am Checkpoint")))
    on_base(scratch, {"a.txt": "theirs\n", "b.txt": "no part of the run\n"})
    assert_refused(scratch.cli("finish", "feature"), "conflicts", "`gauntlet sync feature`")

    drive(scratch, "sync", to="done")

    assert "a.txt" in step_file(scratch, "sync-merge/resolve/prompt.md")
    asked = step_file(scratch, "sync-review/r1-review/prompt.md")
    assert all(line in asked for line in ("\n-ours\n", "\n-theirs\n", "\n+both\n"))
    assert "no part of the run" not in asked
    assert subjects(scratch)[-1] == f"SYNC: Merge main into {BRANCH}"
    assert "Checkpoint" not in subjects(scratch)
    drive(scratch, "finish", to="done")
    assert (scratch.root / "a.txt").read_text() == "both\n"


def test_a_conflict_that_leaves_no_markers_is_reviewed_too(scratch):
    build(scratch, resolve())
    scratch.git("rm", "a.txt")
    scratch.git("commit", "--message", "Remove a.txt")

    drive(scratch, "sync", to="done")

    assert "+ours" in step_file(scratch, "sync-review/r1-review/prompt.md")


def test_markers_that_the_builder_leaves_are_never_committed(scratch):
    build(scratch, resolve())
    on_base(scratch, {"a.txt": "theirs\n"})

    drive(scratch, "sync", to="parked_artifact_invalid")

    assert on_branch(scratch, "a.txt") == "ours"
    assert_refused(scratch.cli("sync", "feature"), "gauntlet resume feature")
    (scratch.run().worktree / "a.txt").write_text("by hand\n")
    drive(scratch, "resume", to="done")
    assert on_branch(scratch, "a.txt") == "by hand"


def test_a_response_starts_the_merge_afresh(scratch):
    build(scratch, resolve(write("junk.txt"), times=3), resolve(write("a.txt", "both\n")))
    on_base(scratch, {"a.txt": "theirs\n"})
    drive(scratch, "sync", to="parked_artifact_invalid")

    drive(scratch, "resume", "--response", "Keep both.", to="done")

    assert on_branch(scratch, "a.txt") == "both"
    assert "junk.txt" not in scratch.git("ls-tree", BRANCH)


def test_tests_that_the_merge_breaks_go_to_the_builder_and_then_to_review(scratch):
    mend = resolve(write("test.sh", "grep renamed a.txt\n"))
    build(scratch, mend, work="echo 'grep first a.txt' > test.sh")
    on_base(scratch, {"a.txt": "renamed\n"})

    drive(scratch, "sync", to="done")

    assert "`sh -e test.sh` exited 1" in step_file(scratch, "sync-merge/resolve/prompt.md")
    assert "+grep renamed" in step_file(scratch, "sync-review/r1-review/prompt.md")
    assert steps(scratch)["sync-recheck"] == "done"


def test_a_run_at_a_gate_comes_back_to_it_and_later_diffs_leave_the_base_out(scratch):
    more = [shell("more", "echo more > c.txt"), gate(), commit("again"), cycle("later")]
    build(scratch, then=more, to="parked_gate")

    for name in ("b.txt", "d.txt"):
        on_base(scratch, {name: "no part of the run\n"})
        assert name not in drive(scratch, "sync", to="parked_gate").stdout
    drive(scratch, "approve", to="done")

    order = list(steps(scratch))
    assert order.index("more") < order.index("sync-merge") < order.index("sync-2-merge")
    assert order.index("sync-2-merge") < order.index("gate")
    asked = step_file(scratch, "later/r1-review/prompt.md")
    assert all(line in asked for line in ("+ours", "+more"))
    assert "no part of the run" not in asked


def test_a_red_base_that_the_person_has_fixed_is_tested_again(scratch):
    on_base(scratch, {"test.sh": "echo broken; false\n"})
    script(scratch, {"tools": [write("a.txt")]})
    scratch.configure(test_command="sh test.sh")
    scratch.pipeline({"id": "base", "type": "base_tests"}, task(), TESTS)
    drive(scratch, "run", to="parked_waiting")
    on_base(scratch, {"test.sh": "true\n"})

    drive(scratch, "sync", to="done")

    assert len(calls(scratch)) == 1


def test_a_commit_that_was_dropped_from_the_base_leaves_the_run_too(scratch):
    on_base(scratch, {"password.txt": "swordfish\n"})
    build(scratch)
    scratch.git("rebase", "--onto", "HEAD~2", "HEAD~1")

    drive(scratch, "sync", to="done")
    assert "password.txt" not in scratch.git("ls-tree", BRANCH)
    assert steps(scratch)["sync-review"] == "skipped"
    drive(scratch, "finish", to="done")

    assert "password.txt" not in scratch.git("log", "--name-only", "main")
    assert (scratch.root / "a.txt").read_text() == "ours\n"


def test_with_no_agents_a_person_resolves_and_approves(scratch):
    scratch.pipeline(shell("make", "echo ours > a.txt"), commit())
    drive(scratch, "run", to="done")
    on_base(scratch, {"a.txt": "theirs\n"})

    assert "no builder" in drive(scratch, "sync", to="parked_for_response").stdout
    (scratch.run().worktree / "a.txt").write_text("both\n")
    drive(scratch, "resume", "--accept-artifacts", to="parked_gate")
    drive(scratch, "approve", to="done")

    assert on_branch(scratch, "a.txt") == "both"


@pytest.mark.parametrize("approvals", [0, 1])
def test_a_rollback_undoes_a_later_merge_and_resume_makes_it_again(scratch, approvals):
    phase = [shell("make", "touch $GAUNTLET_STEP_ID"), commit(), gate()]
    stages = [{"id": "phases", "foreach": "vars.phases", "steps": phase}]
    scratch.pipeline(stages=stages, vars={"phases": [{"id": "P1"}, {"id": "P2"}]})
    drive(scratch, "run", to="parked_gate")
    for _ in range(approvals):
        drive(scratch, "approve", to="parked_gate")
    on_base(scratch, {"b.txt": "theirs\n"})
    drive(scratch, "sync", to="parked_gate")
    scratch.cli("approve", "feature")

    drive(scratch, "rollback", "--phase", "1", to="parked_waiting")

    assert "b.txt" not in scratch.git("ls-tree", BRANCH)
    drive(scratch, "resume", to="parked_gate")
    assert on_branch(scratch, "b.txt") == "theirs"
