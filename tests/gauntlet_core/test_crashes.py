"""A driver is killed, and `resume` loses nothing and pays for nothing twice."""

import os
import signal
from pathlib import Path

import psutil
import pytest

from crashing import PAUSE, is_running, kill, start_until_paused
from helpers import (
    BRANCH,
    assert_refused,
    bash,
    calls,
    commit,
    cycle,
    drive,
    on_branch,
    script,
    shell,
    status,
    subjects,
    task,
    write,
)


def test_resume_ends_the_dead_drivers_children_and_repeats_no_finished_step(scratch):
    scratch.pipeline(shell("first", "echo x >> trail"), shell("second", PAUSE))
    kill(start_until_paused(scratch))
    leftover = psutil.Process(int((Path.home() / "paused").read_text()))
    assert (status(scratch)["state"], status(scratch)["driver"]["state"]) == ("orphaned",) * 2

    drive(scratch, "resume", to="done")

    assert not is_running(leftover)
    assert (scratch.run().worktree / "trail").read_text() == "x\n"


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_the_run_in_good_order(scratch, sent):
    scratch.pipeline(shell("wait", PAUSE))
    # A test runner in the background may have been started with the signal ignored.
    inherited = signal.signal(sent, signal.SIG_DFL)
    driver = start_until_paused(scratch)
    signal.signal(sent, inherited)

    driver.send_signal(sent)

    output, _ = driver.communicate()
    assert driver.returncode == 130
    assert "Interrupted at wait" in output
    assert "gauntlet resume feature" in output
    assert not is_running(int((Path.home() / "paused").read_text()))
    drive(scratch, "resume", to="done")


def test_a_second_driver_is_refused(scratch):
    scratch.pipeline(shell("wait", PAUSE))
    start_until_paused(scratch)

    for verb in ("run", "resume", "approve", "finish"):
        assert_refused(scratch.cli(verb, "feature"), "another process is driving 'feature'")
    assert status(scratch)["state"] == "in_progress"


def test_of_two_starts_at_once_one_wins(scratch):
    scratch.pipeline(shell("a"), {"id": "gate", "type": "human_gate"})

    racers = [scratch.spawn("run", "feature") for _ in range(2)]

    assert sorted(racer.wait() for racer in racers) == [0, 1]
    assert len(list(scratch.run().folder.parent.glob("run-*"))) == 1


def test_checkpoints_survive_and_a_reset_discards_only_loose_work(scratch):
    checkpoint = bash("git add -A && git commit -qm 'P1 wip: first half'")
    script(
        scratch,
        {"times": 1, "tools": [write("kept.txt"), checkpoint, write("loose.txt"), bash(PAUSE)]},
        {},
    )
    scratch.pipeline(task(), commit())
    kill(start_until_paused(scratch, "--no-judge"))

    result = drive(scratch, "resume", "--reset-interrupted", to="done")

    assert subjects(scratch) == ["P1 wip: first half", "P1: Commit the work on feature"]
    assert "loose.txt" not in scratch.git("ls-tree", "--name-only", BRANCH)
    snapshot = result.stdout.partition("git stash apply --index ")[2].partition("`")[0]
    assert scratch.git("show", f"{snapshot}:loose.txt") == "text"


def test_a_reset_in_the_middle_of_a_squash_loses_no_checkpoint(scratch):
    scratch.configure(checkpoint_commits="squash")
    hook = f'#!/bin/sh\ngrep -q Close "$1" || exit 0\n{PAUSE}\n'
    scratch.write(".git/hooks/commit-msg", hook).chmod(0o755)
    checkpoint = "echo x > a.txt; git add a.txt; git commit -qm 'P1 wip: Half'"
    scratch.pipeline(shell("make", checkpoint), commit(message="P1: Close"))
    kill(start_until_paused(scratch))

    drive(scratch, "resume", "--reset-interrupted", to="done")

    assert (subjects(scratch), on_branch(scratch, "a.txt")) == (["P1: Close"], "x")


def test_a_snapshot_restores_staged_and_unstaged_edits_links_and_modes(scratch):
    mess = (
        'test -e "$HOME/paused" && exit; echo staged > README.md; git add README.md; '
        "echo unstaged >> README.md; echo x > 'né w.sh'; chmod +x 'né w.sh'; ln -s README.md link; "
    )
    scratch.pipeline(shell("mess", mess + PAUSE))
    kill(start_until_paused(scratch))
    tree = scratch.run().worktree
    in_tree = ("-C", str(tree))
    before = scratch.git(*in_tree, "status", "--porcelain")

    result = drive(scratch, "resume", "--reset-interrupted", to="done")

    assert scratch.git(*in_tree, "status", "--porcelain") == ""
    snapshot = result.stdout.partition("git stash apply --index ")[2].partition("`")[0]
    scratch.git(*in_tree, "stash", "apply", "--index", snapshot)
    assert "MM README.md" in before
    assert scratch.git(*in_tree, "show", ":README.md") == "staged"
    assert (tree / "README.md").read_text() == "staged\nunstaged\n"
    assert os.access(tree / "né w.sh", os.X_OK)
    assert (tree / "link").is_symlink()


def test_a_fix_committed_just_before_the_crash_is_adopted_once(scratch):
    hook = scratch.write(
        ".git/hooks/post-commit", f"#!/bin/sh\ngit log -1 | grep -q Address || exit 0\n{PAUSE}\n"
    )
    hook.chmod(0o755)
    finding = {"id": "F1", "severity": "major", "location": "a.txt:1", "claim": "Wrong."}
    accepted = {
        "verdict": "legitimate",
        "action": "fix_now",
        "confidence": "high",
        "reasoning": "Yes.",
    }
    script(
        scratch,
        {"step": "work", "tools": [write("a.txt")]},
        {"call": "*review", "reply": {"findings": [finding], "summary": ""}},
        {"call": "*triage*", "reply": accepted},
        {"call": "*fix", "tools": [write("a.txt", "right\n")]},
        {"call": "*confirm", "reply": {"verdicts": [{"finding_id": "F1", "verdict": "resolved"}]}},
    )
    scratch.pipeline(task(), commit(), cycle())
    kill(start_until_paused(scratch))

    drive(scratch, "resume", to="done")

    assert calls(scratch) == ["task-1", "r1-review", "r1-triage/F1", "r1-fix", "r1-confirm"]
    assert subjects(scratch)[1:] == ["P1.1: Address review — 1 fixed, 0 declined"]
    assert on_branch(scratch, "a.txt") == "right"


def kill_with_its_git(driver):
    family = psutil.Process(driver.pid).children(recursive=True)
    kill(driver)
    for process in family:
        process.kill()


def test_a_half_made_worktree_is_made_again(scratch):
    scratch.write(".gitattributes", "a.txt filter=slow\n")
    for name in ("a.txt", "z.txt"):
        scratch.write(name, "kept\n")
    scratch.commit()
    scratch.git("config", "filter.slow.smudge", f"{PAUSE}; cat")
    scratch.pipeline(shell("look", "cat a.txt z.txt"))
    kill_with_its_git(start_until_paused(scratch))

    drive(scratch, "resume", to="done")

    assert subjects(scratch) == []


def test_the_locks_of_a_killed_git_do_not_block_a_resume(scratch):
    scratch.write(".git/hooks/pre-commit", f"#!/bin/sh\n{PAUSE}\n").chmod(0o755)
    scratch.pipeline(shell("a"))
    kill_with_its_git(start_until_paused(scratch))
    assert list(scratch.root.glob(".git/worktrees/*/index.lock"))

    drive(scratch, "resume", to="done")


def test_a_document_that_was_being_written_leaves_no_draft_on_the_branch(scratch):
    scratch.pipeline(shell("wait", PAUSE))
    kill(start_until_paused(scratch))
    (scratch.run().worktree / ".gauntlet/runs/feature/.plan.md.12-345.tmp").touch()

    drive(scratch, "resume", to="done")

    assert ".tmp" not in scratch.git("ls-tree", "-r", "gauntlet/feature")


def test_abort_stops_a_live_driver_and_its_children(scratch):
    scratch.pipeline(shell("wait", PAUSE))
    driver = start_until_paused(scratch)
    assert [action["label"] for action in status(scratch)["next_actions"]] == ["logs", "abort"]

    drive(scratch, "abort", to="aborted")

    assert driver.wait() == 130
    assert not is_running(int((Path.home() / "paused").read_text()))
