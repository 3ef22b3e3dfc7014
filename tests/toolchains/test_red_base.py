"""What real test runners say on a base that is red, or that has no tests yet."""

import json

import pytest

from helpers import DOCUMENTS, drive, script, shell
from sample_projects import SAMPLES, assert_confined

pytestmark = pytest.mark.slow

BASE = {"id": "base", "type": "base_tests"}


@pytest.fixture
def start(scratch, init_sample):
    """Call it to commit a sample with these files, and run `init`."""

    def start_sample(sample, files, *steps):
        init_sample(sample, files)
        script(scratch)
        scratch.pipeline(BASE, *steps)
        scratch.write(f"{DOCUMENTS}/prd.md", "# Double\n\nFR-1: It doubles.\n")

    return start_sample


def broken(name):
    """The sample's files, with a new test that fails beside an old one that passes."""
    sample = SAMPLES[name]
    change = {path: text.replace("2 * n", "3 * n") for path, text in sample.change.items()}
    old = {"tests/old.rs": sample.files["src/lib.rs"]} if name == "cargo" else {}
    return sample.files | change | old


@pytest.mark.parametrize(
    ("name", "failure"),
    [
        ("go", "example.com/calc::TestDouble::of_two"),
        ("cargo", "src/sums.rs - sums::double (line 1)"),
        ("maven", "CalcTest::doubles"),
        ("web-and-api", "web/double.test.js::calc::doubles"),
    ],
)
def test_a_run_names_a_failure_and_goes_on_with_it(scratch, start, name, failure):
    # A doctest's name has its line number, which any edit may change.
    shift = shell("shift", "test ! -e src/sums.rs || sed -i.old '1s,^,/// Twice.\\n,' src/sums.rs")
    start(SAMPLES[name], broken(name), shift, shell("tests", "{{config.test_command}}"))

    said = drive(scratch, "run", to="parked_waiting").stdout
    assert failure in said
    assert "Likely cause" not in said
    drive(scratch, "resume", to="done")
    assert_confined(scratch.run())

    tests = scratch.run().state.step("tests")
    assert "has no new failure" in tests.note
    assert tests.evidence.doubts == []


def test_the_doctor_names_the_failures_of_each_part_in_both_trees(scratch, start):
    start(SAMPLES["web-and-api"], broken("web-and-api"))

    checks = json.loads(scratch.cli("doctor", "--run-tests", "--json").stdout)["checks"]

    found = {each["subject"]: each["finding"] for each in checks}
    assert [each["status"] for each in checks if each["check"] == "sandbox"] == ["ok"]
    assert found["tests in a worktree"] == found["tests in the scratch tree"]
    assert found["tests in a worktree"] == (
        "2 failed on main: web/double.test.js::calc::doubles, api/tests.test_double::test_double"
    )


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("go", ["go.mod"]),
        ("npm-jest", [".gitignore", "package.json"]),
        ("npm-vitest", [".gitignore", "package.json"]),
    ],
)
def test_a_project_with_no_tests_yet_is_not_red(scratch, start, name, kept):
    start(SAMPLES[name], {path: SAMPLES[name].files[path] for path in kept})

    drive(scratch, "run", to="done")

    assert_confined(scratch.run())
    assert scratch.run().state.step("base").note == "the project has no tests yet"
