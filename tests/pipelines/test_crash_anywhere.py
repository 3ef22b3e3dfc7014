"""Wherever the driver of a whole standard run is killed, `resume` ends as if it had not been."""

import os
import random
import subprocess
import sys
from collections import Counter

import pytest

import gauntlet
from gauntlet import events
from gauntlet_demo.sample import SLUG, make_sample

pytestmark = pytest.mark.slow

JOURNAL_WRITES = 221
FULL_DISK = -1
# It drives to the end, unless it kills itself some time after the journal has reached a length, or
# from then on finds room for only a part of the next event.
DRIVER = """
import os, resource, sys, threading, gauntlet
length, delay_s = int(sys.argv[1]), float(sys.argv[2])

def listen(run, event):
    if run.journal.length == length and delay_s < 0:
        resource.setrlimit(resource.RLIMIT_FSIZE, [run.journal.path.stat().st_size + 20] * 2)
    elif run.journal.length == length:
        killer = threading.Timer(delay_s, os.kill, (os.getpid(), 9))
        killer.start() if delay_s else killer.run()

project = gauntlet.Project.find()
driver = gauntlet.Driver(project, sys.argv[3], listener=listen)
run = project.find_run(driver.slug) or driver.start(project.pipeline("standard"))
while run.situation in ("parked_gate", "orphaned"):
    run = driver.approve() if run.situation == "parked_gate" else driver.resume()
"""

# Whether the rules alone allow the reproduction depends on the machine's sandbox and on where its
# Python lies. With this rule the judge's model is always asked, so the journal has one length.
POLICY = "ask: [{name: reproduction, command_patterns: ['bill.split']}]"

chance = random.Random(5)
MOMENTS = [
    *((length, 0) for length in range(1, JOURNAL_WRITES + 1)),
    *(
        (chance.randint(1, JOURNAL_WRITES), round(chance.uniform(0.001, 0.08), 3))
        for _ in range(200)
    ),
    *((length, FULL_DISK) for length in range(10, JOURNAL_WRITES, 10)),
]


def sample_in(folder):
    sample = make_sample(folder, None, parallel_phases=1)
    (folder / ".gauntlet/policy.yaml").write_text(POLICY)
    git = gauntlet.Git(folder)
    git("add", ".gauntlet/policy.yaml")
    git("commit", "--message", "Have the judge's model weigh the reproduction")
    return sample


def drive(root, length=0, delay_s=0):
    command = [sys.executable, "-c", DRIVER, str(length), str(delay_s), SLUG]
    return subprocess.run(command, cwd=root, capture_output=True, text=True)


def outcome(root):
    run, git = gauntlet.Project(root).run(SLUG), gauntlet.Git(root)
    turns = (event for event in run.history() if isinstance(event, events.TurnEnded))
    return {
        "state": (run.situation, run.state.stop),
        "tree": git("rev-parse", f"gauntlet/{SLUG}^{{tree}}"),
        "commits": git("log", "--format=%s", f"gauntlet/{SLUG}"),
        "verdicts": [step.details for step in run.state.steps if "cycle" in step.id],
        "finished calls": Counter(
            (turn.step, turn.key) for turn in turns if turn.reply is not None
        ),
    }


@pytest.fixture(scope="module")
def undisturbed():
    return {}


@pytest.mark.parametrize(
    ("length", "delay_s"), MOMENTS[:: 1 if os.environ.get("ALL_CRASHES") else 47]
)
@pytest.mark.usefixtures("scratch")
def test_a_killed_run_ends_like_an_undisturbed_one(tmp_path, undisturbed, length, delay_s):
    if not undisturbed:
        calm = sample_in(tmp_path / "calm")
        drive(calm.root)
        assert calm.run(SLUG).journal.length == JOURNAL_WRITES
        undisturbed.update(outcome(calm.root))
    root = sample_in(tmp_path / "killed").root
    assert drive(root, length, delay_s).returncode == (1 if delay_s == FULL_DISK else -9)

    resumed = drive(root)

    assert (resumed.stderr, outcome(root)) == ("", undisturbed)
