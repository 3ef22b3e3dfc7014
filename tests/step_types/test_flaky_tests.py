"""The `shell` step that runs the tests names a flaky one, and blames nobody for it."""

import pytest

from helpers import drive, on_base, shell
from hollow_work import WITHOUT_PLUGINS

FLAKY = "Flaky tests, which both failed and passed on the same files:"


@pytest.fixture
def counter(scratch, tmp_path):
    """A file that gains a byte each time that the tests run."""
    file = tmp_path / "counter"
    scratch.configure(test_command=f"echo >> {file}; {WITHOUT_PLUGINS}")
    scratch.pipeline(shell("tests", "{{config.test_command}}"))
    return file


def failing_on(scratch, counter, **runs):
    """Commit tests, each of which fails on the runs with these numbers."""
    number = f"os.path.getsize({str(counter)!r})"
    tests = (f"def {name}(): assert {number} not in {runs[name]}\n" for name in runs)
    on_base(scratch, {"test_a.py": "import os\n" + "".join(tests)})


@pytest.mark.parametrize("runs", [{"test_one": [1]}, {"test_one": [1], "test_two": [2]}])
def test_a_flaky_test_is_named_and_does_not_fail_the_step(scratch, counter, runs):
    failing_on(scratch, counter, **runs)

    drive(scratch, "run", to="done")

    step = scratch.run().state.step("tests")
    assert step.note.endswith(f"passed, on run {len(runs) + 1}")
    assert list(step.details) == [FLAKY, *(f"  test_a::{name}" for name in runs)]


def test_a_failure_that_repeats_fails_the_step_and_is_told_from_a_flaky_one(scratch, counter):
    failing_on(scratch, counter, test_flaky=[2], test_broken=[1, 2])

    drive(scratch, "run", to="failed")

    assert list(scratch.run().state.stop.details[-2:]) == [FLAKY, "  test_a::test_flaky"]
    assert counter.stat().st_size == 2


def test_tests_that_pass_run_once(scratch, counter):
    failing_on(scratch, counter, test_good=[])

    drive(scratch, "run", to="done")

    assert counter.stat().st_size == 1
