"""What the harness adds to a trial, and how long a large report takes."""

import shutil
import time
from pathlib import Path
from statistics import median

import pytest

from evaluating import CASE, HAS_FILE, POLITE, RESULTS, cite, multiply, ruling, work, write_case
from helpers import script

TRIALS = 40


def seconds(scratch, *args):
    start = time.perf_counter()
    process = scratch.spawn("eval", *args)
    printed = process.communicate()[0]
    assert process.returncode == 0, printed
    return time.perf_counter() - start


def test_a_trial_whose_agent_and_judge_answer_at_once(scratch):
    script(scratch, work(), ruling(cite()))
    write_case(scratch, HAS_FILE, POLITE, runs=TRIALS)

    taken = median(seconds(scratch, "run", "--jobs=1") for _ in range(3))

    print(f"\none trial, of {TRIALS} in a row: {taken / TRIALS:.2f} s")


@pytest.mark.parametrize("flag", ["--cycle=1", "--json", "--junit", "--html"])
def test_a_report_on_10_000_trials(scratch, flag):
    stored = Path(__file__).parents[1] / "evals/stored/format-1"
    shutil.copytree(stored, scratch.root / RESULTS / "1")
    multiply(scratch, base=(2500, 2500), other=(4000, 1000))

    taken = median(seconds(scratch, "report", CASE, flag) for _ in range(3))

    print(f"\nreport {flag}: {taken:.2f} s")
