"""Wherever `sync` or `finish` is killed, the same work lands. Agents are scripted."""

import os
import random

import pytest

from crashing import kill_after
from helpers import commit, cycle, drive, journal, on_base, script, shell, write
from reviewing import review

pytestmark = pytest.mark.slow

MOMENTS = [*(("sync", n) for n in range(1, 150, 2)), *(("finish", n) for n in range(1, 50))]
CHOSEN = MOMENTS if os.environ.get("ALL_CRASHES") else random.Random(1).sample(MOMENTS, 4)


@pytest.mark.parametrize(("verb", "moment"), CHOSEN)
def test_a_killed_sync_or_finish_loses_nothing(scratch, verb, moment):
    def type_in(command):
        if command == verb:
            kill_after(scratch, moment, verb)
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
