"""Four independent phases and one that needs them all, side by side and in turn."""

import json
import subprocess
import sys

import gauntlet
from gauntlet import events
from gauntlet_demo.sample import SLUG, make_sample
from helpers import write
from side_by_side import plan

NEEDS = {"P1": [], "P2": [], "P3": [], "P4": [], "P5": ["P1", "P2", "P3", "P4"]}
# A scripted agent waits so long before each tool call, and before its reply.
PAUSE_S = 10
NOTHING = {"findings": [], "summary": "Nothing to report."}
LOOK = {"tool": "Bash", "input": {"command": "ls"}}
TEST = """import unittest

from part{number} import part


class Part{number}Test(unittest.TestCase):
    def test_part(self):
        self.assertEqual(part(), {number})
"""


def turns_of_phase(number):
    evidence = [{"id": f"Part{number}Test.test_part"}]
    mapped = {"phase": f"P{number}", "clauses": [{"id": f"P{number}-A1", "evidence": evidence}]}
    tools = [
        write(f"part{number}.py", f"def part():\n    return {number}\n"),
        write(f"test_part{number}.py", TEST.format(number=number)),
        write(f".gauntlet/runs/{SLUG}/artifacts/acceptance-map.json", json.dumps(mapped)),
    ]
    yield {"step": f"implement.{number - 1}", "tools": tools}
    yield {"step": f"phase-commit.{number - 1}", "reply": f"P{number}: Add a part\n\nIt is new."}


def seconds_for_phases(folder, limit):
    """From the plan's approval to the start of the retrospective, in the `standard` pipeline."""
    root = make_sample(folder, None, parallel_phases=limit).root
    turns = [
        {"step": "plan-author", "reply": plan(**NEEDS)},
        *(turn for number in range(1, 6) for turn in turns_of_phase(number)),
        {"step": "retrospective", "reply": {"proposals": []}},
        {"call": "r*-verify", "tools": [LOOK], "reply": NOTHING},
        {"call": "r*-review*", "reply": NOTHING},
    ]
    (root / ".gauntlet/script.yaml").write_text(json.dumps(turns))
    (root / f".gauntlet/runs/{SLUG}/prd.md").write_text("# Parts\n\nFR-1: It has parts.\n")
    gauntlet.Git(root)("commit", "--all", "--message", "Script five phases")

    def type_in(verb):
        command = [sys.executable, "-m", "gauntlet", verb, SLUG]
        return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout

    type_in("run")
    type_in("approve")
    config = root / ".gauntlet/config.yaml"
    config.write_text(config.read_text().replace('"script":', f'"pause_s": {PAUSE_S}, "script":'))
    printed = type_in("approve")
    run = gauntlet.Project(root).run(SLUG)
    assert run.situation == "done", printed
    approved = run.state.step("plan-approve").attempts[-1].ended
    started = (each for each in run.history() if isinstance(each, events.StepStarted))
    return (
        next(each.at for each in started if each.step == "retrospective") - approved
    ).total_seconds()


def test_four_phases_and_one_that_needs_them_all(scratch, tmp_path):
    together, in_turn = (seconds_for_phases(tmp_path / f"limit-{n}", n) for n in (4, 1))

    print(f"\nin turn {in_turn:.0f} s, side by side {together:.0f} s: {together / in_turn:.2f}")
