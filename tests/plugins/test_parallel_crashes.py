"""Wherever a run with children is killed, the same work lands. Agents are scripted."""

import os
import random
from collections import Counter

import psutil
import pytest

from crashing import kill_after
from gauntlet import events
from helpers import commit, drive, gate, on_branch, shell, task, trees, write
from side_by_side import assert_no_child_is_left, builds, meeting, plan, set_up

pytestmark = pytest.mark.slow

# `run` builds P1 and P2, joins P1 and parks at P2's gate. `approve` goes on in that child, and then
# in the parent, which has P2's conflict resolved and reviewed, and builds P3.
LENGTHS = {"run": 326, "approve": 380}
MOMENTS = [(verb, n) for verb, length in LENGTHS.items() for n in range(1, length)]
# The order is seeded, so a run of them all that is cut short has still tested a random sample.
SHUFFLED = random.Random(1).sample(MOMENTS, len(MOMENTS))
CHOSEN = SHUFFLED if os.environ.get("ALL_CRASHES") else SHUFFLED[:2]


def processes_in_trees():
    found = psutil.process_iter(["cwd"])
    return [each for each in found if (each.info["cwd"] or "").startswith(str(trees()))]


@pytest.mark.parametrize(("verb", "moment"), CHOSEN)
def test_a_killed_family_pays_nothing_twice_and_leaves_nothing(scratch, tmp_path, verb, moment):
    clashing = [builds(n, f"echo {n} > same.txt") for n in (1, 2)]
    resolving = {"call": "resolve", "tools": [write("same.txt", "both\n")]}
    turns = [*clashing, resolving, builds(3, "cp same.txt p3.txt")]
    # While one phase waits for the other, it has processes that a kill leaves behind.
    meet = meeting(tmp_path, "P1", "P2")
    meet["run"] = f"sleep 120 >/dev/null 2>&1 & {meet['run']}"
    steps = [task(), meet, shell("check", "test -s same.txt"), commit(), gate(when="item.id == P2")]
    fork = plan(P1=[], P2=[], P3=["P1", "P2"])
    set_up(scratch, fork, *(turn | {"usage": {"cost_usd": 1}} for turn in turns), steps=steps)
    if verb == "approve":
        drive(scratch, "run", to="parked_gate")

    assert kill_after(scratch, moment, verb)

    if "has no run" in scratch.cli("status", "feature").stderr:
        drive(scratch, "run", to="parked_gate")
    if scratch.run().situation != "done":
        scratch.cli("resume", "feature")
    if scratch.run().situation != "done":
        drive(scratch, "approve", to="done")
    run = scratch.run()
    ended = (each for each in run.history() if isinstance(each, events.TurnEnded))
    assert set(Counter((turn.step, turn.key) for turn in ended if turn.reply).values()) == {1}
    assert run.state.totals.cost_usd == len(turns)
    assert (on_branch(scratch, "p3.txt"), list(run.state.joined)) == ("both", ["P1", "P2", "P3"])
    assert [each.kind for each in run.state.decisions] == ["approve"]
    assert_no_child_is_left(scratch)
    assert processes_in_trees() == []
