"""Wherever `sync` or `finish` is killed, the same work lands. Agents are scripted."""

import os
import random
import subprocess
import sys

import pytest

from helpers import commit, cycle, drive, journal, on_base, script, shell, write
from reviewing import review

pytestmark = pytest.mark.slow

# It kills itself just after so many git commands and journal writes.
KILLED = """
import os, runpy, subprocess, sys
left = int(sys.argv.pop(1))

def counted(call):
    def wrapper(*args):
        global left
        result = call(*args)
        if (left := left - 1) == 0:
            os.kill(os.getpid(), 9)
        return result
    return wrapper

os.fsync = counted(os.fsync)
subprocess.Popen.__exit__ = counted(subprocess.Popen.__exit__)
runpy.run_module("gauntlet", run_name="__main__")
"""
MOMENTS = [*(("sync", n) for n in range(1, 150, 2)), *(("finish", n) for n in range(1, 50))]
CHOSEN = MOMENTS if os.environ.get("ALL_CRASHES") else random.Random(1).sample(MOMENTS, 4)


@pytest.mark.parametrize(("verb", "moment"), CHOSEN)
def test_a_killed_sync_or_finish_loses_nothing(scratch, verb, moment):
    def type_in(command):
        if command == verb:
            killed = [sys.executable, "-c", KILLED, str(moment), verb, "feature"]
            subprocess.run(killed, cwd=scratch.root, capture_output=True)
        if scratch.run().situation != "done":
            drive(scratch, "resume", to="done")
        elif not scratch.run().state.closed:
            drive(scratch, command, to="done")

    script(scratch, {"call": "resolve", "tools": [write("a.txt", "both\n")]}, review())
    scratch.configure(test_command="grep . a.txt")
    scratch.pipeline(shell("make", "echo ours > a.txt"), commit(), cycle())
    drive(scratch, "run", to="done")
    on_base(scratch, {"a.txt": "theirs\n"})

    type_in("sync")
    on_base(scratch, {"b.txt": "later\n"})
    type_in("finish")

    assert (scratch.root / "a.txt").read_text() == "both\n"
    assert scratch.git("status", "--porcelain", "--untracked-files=no") == ""
    assert len(scratch.git("rev-list", "--merges", "main").split()) == 2
    assert scratch.git("worktree", "list").count("\n") == 0
    replies = [turn["key"] for turn in journal(scratch, "TurnEnded") if turn.get("reply")]
    assert replies.count("resolve") == 1
