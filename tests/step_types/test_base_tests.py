"""A run tests its base first, and what fails there is not held against the builder."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from crashing import PAUSE, kill, start_until_paused
from helpers import BRANCH, calls, drive, script, shell, status, step_file, task, write
from real_agents import need
from reviewing import review

PYTEST = f"{shlex.quote(sys.executable)} -B -m pytest -q -p no:cacheprovider"
BASE = {"id": "base", "type": "base_tests"}
TESTS = shell("tests", "{{config.test_command}}")
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
RED = "def test_good(): pass\ndef test_old(): assert False\n"


def commit_files(scratch, files):
    for name, text in files.items():
        scratch.write(name, text)
    scratch.git("add", "--", "README.md", *files)
    scratch.git("commit", "--quiet", "--allow-empty", "--message", "Add files")


def project(scratch, command, files, *steps):
    commit_files(scratch, files)
    scratch.configure(test_command=command)
    scratch.pipeline(BASE, *steps)


def step(scratch, key):
    return scratch.run().state.step(key)


@pytest.mark.parametrize("pipeline", ["standard", "quick", "bootstrap"])
def test_a_red_base_parks_before_any_agent_is_called(scratch, pipeline):
    project(scratch, PYTEST, {"test_a.py": RED})
    (scratch.root / ".gauntlet/pipelines/standard.yaml").unlink()
    if pipeline == "bootstrap":
        scratch.write(".gauntlet/runs/feature/plan.md", "# Plan\n")
    script(scratch, review(call="*"))

    said = drive(scratch, "run", "--pipeline", pipeline, to="parked_waiting").stdout

    assert calls(scratch) == []
    assert "fails on main, before any change" in said
    assert "These fail:\n    test_a::test_old\n" in said
    assert status(scratch)["next_actions"][0]["command"] == "gauntlet resume feature"


def test_after_going_on_only_a_new_failure_goes_back_to_the_builder(scratch):
    retried = TESTS | {"on_fail": {"route_to": "work", "max_retries": 1}}
    project(scratch, PYTEST, {"test_a.py": RED}, task(), retried)
    script(
        scratch,
        {"prompt": "New failures", "tools": [write("test_b.py", "def test_new(): pass\n")]},
        {"tools": [write("test_b.py", "def test_new(): assert False\n")]},
    )
    drive(scratch, "run", to="parked_waiting")

    drive(scratch, "resume", to="done")

    assert "this run began\n\n```\ntest_a::test_old\n" in step_file(scratch, "work/prompt-1.md")
    assert "not on the base:\n  test_b::test_new\n```" in step_file(scratch, "work/prompt.md")
    assert step(scratch, "tests").note.endswith("has no new failure, and 1 known failure")
    assert step(scratch, "tests").evidence.doubts == []
    assert "1 known failure" in (scratch.root / ".gauntlet/runs/feature/PR.md").read_text()


@pytest.mark.parametrize(("on_main", "exit_code"), [("pass", 0), ("assert False", 1)])
def test_a_known_failure_does_not_stop_a_landing(scratch, on_main, exit_code):
    project(scratch, PYTEST, {"test_a.py": RED}, TESTS)
    drive(scratch, "run", to="parked_waiting")
    drive(scratch, "resume", to="done")
    commit_files(scratch, {"test_b.py": f"def test_later(): {on_main}\n"})

    assert scratch.cli("finish", "feature").exit_code == exit_code


def test_a_fix_on_the_base_can_be_taken_in_while_the_run_waits(scratch):
    project(scratch, PYTEST, {"test_a.py": RED}, TESTS)
    drive(scratch, "run", to="parked_waiting")
    commit_files(scratch, {"test_a.py": RED.replace("old", "unseen")})
    assert "test_a::test_unseen" in drive(scratch, "sync", to="parked_waiting").stdout
    commit_files(scratch, {"test_a.py": RED.replace("False", "True")})

    drive(scratch, "sync", to="done")

    assert step(scratch, "base").note.endswith("passed on the base")


def test_a_green_base_is_tested_once_and_leaves_no_files(scratch):
    command = 'echo >> "$HOME/count"; touch litter; echo more >> README.md'
    project(scratch, command, {}, {"id": "gate", "type": "human_gate"})

    drive(scratch, "run", to="parked_gate")
    drive(scratch, "approve", to="done")

    assert (Path.home() / "count").read_text() == "\n"
    assert scratch.git("diff", "--name-only", "main", BRANCH) == ".gauntlet/runs/feature/prd.md"


def test_tidying_up_keeps_what_the_set_up_made(scratch):
    project(scratch, "touch litter", {}, shell("look", "test -L data && test -e made/file"))
    scratch.configure(worktree={"setup": 'ln -s "$HOME" data; mkdir made; touch made/file'})

    drive(scratch, "run", to="done")


def test_files_that_a_killed_attempt_left_are_removed(scratch):
    project(scratch, f"touch litter; {PAUSE}", {})
    kill(start_until_paused(scratch))

    drive(scratch, "resume", to="done")

    assert scratch.git("ls-tree", "--name-only", BRANCH, "litter") == ""


def test_what_is_fixed_while_the_run_waits_does_not_become_known(scratch):
    files = {"test_a.py": "import os\ndef test_db(): os.stat(os.path.expanduser('~/db'))\n"}
    project(scratch, PYTEST, files, shell("break", 'rm "$HOME/db"'), TESTS)
    drive(scratch, "run", to="parked_waiting")
    (Path.home() / "db").touch()

    drive(scratch, "resume", to="failed")

    assert step(scratch, "base").note.endswith("passed on the base")


def test_failures_that_were_not_shown_park_the_run_again(scratch):
    project(scratch, "false", {"test_a.py": RED}, TESTS)
    drive(scratch, "run", to="parked_waiting")
    scratch.configure(test_command=PYTEST)

    assert "test_a::test_old" in drive(scratch, "resume", to="parked_waiting").stdout

    drive(scratch, "resume", to="done")


@pytest.mark.parametrize(
    ("command", "change", "outcome"),
    [
        ("cat lint; echo took 0.$$s; false", "true", ["no test was seen to pass"]),
        ("cat lint; false", "echo b.py is unused >> lint", "failed"),
        ("false", "true", "failed"),
        (f"{PYTEST}; exit $(cat code)", "echo 3 > code", "failed"),
        (f"{PYTEST}; exit $(cat code)", "echo 1 > code", []),
        (f"cd . && {PYTEST}", "true", []),
        (f"{PYTEST} -x", "true", ["with `-x`, a known failure may keep other checks from running"]),
        (
            f"{PYTEST} && true",
            "true",
            ["with `&&`, a known failure may keep other checks from running"],
        ),
        (PYTEST, "rm test_c.py", ["3 tests were reported on the base, and now only 2"]),
        (PYTEST, "echo 'import nothing' > test_b.py", "failed"),
    ],
    ids=[
        "same output",
        "other output",
        "silence",
        "a crash",
        "a count",
        "a folder",
        "stops early",
        "a chain",
        "fewer tests",
        "not collected",
    ],
)
def test_a_known_failure_excuses_only_itself(scratch, command, change, outcome):
    files = {"test_a.py": RED, "lint": "a.py is unused\n", "code": "2"}
    files["test_c.py"] = "def test_other(): pass\n"
    project(scratch, command, files, shell("change", change), TESTS)
    drive(scratch, "run", to="parked_waiting")

    drive(scratch, "resume", to="failed" if outcome == "failed" else "done")

    tests = step(scratch, "tests")
    assert (tests.evidence.doubts if tests.evidence else tests.status) == outcome


def test_a_failure_with_a_secret_in_its_name_is_known_but_not_stored(scratch, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", secret := "very-secret-value-123")
    source = (
        "import os, pytest\n"
        "@pytest.mark.parametrize('key', [os.environ['SERVICE_TOKEN']])\n"
        "def test_key(key): assert False\n"
    )
    project(scratch, PYTEST, {"test_a.py": source}, TESTS)
    drive(scratch, "run", to="parked_waiting")

    drive(scratch, "resume", to="done")

    assert secret not in scratch.run().journal.path.read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "files"),
    [
        (PYTEST, {"app.py": ""}),
        (f"{PYTEST} tests", {"docs/test-plan.md": ""}),
        (PYTEST, {"tests/conftest.py": ""}),
        ("not-yet-installed test", {}),
        ("sh run-tests.sh", {}),
        ("npm test", {}),
        ("npm test", {"package.json": "{}"}),
        ("cargo test", {}),
        ("make test", {}),
        ("mvn --offline test", {}),
    ],
)
def test_a_project_with_no_tests_yet_is_not_red(scratch, monkeypatch, command, files):
    if (program := command.split()[0]) in ("npm", "cargo", "go", "make", "mvn"):
        need(shutil.which(program), program)
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    project(scratch, command, files, TESTS)

    drive(scratch, "run", to="failed")

    assert step(scratch, "base").note == "the project has no tests yet"


@pytest.mark.parametrize("name", ["tests/a.py", "a.test.ts", "src/ATest.java", "src/lib.rs"])
def test_a_missing_test_program_halts_until_it_is_installed(scratch, monkeypatch, tmp_path, name):
    project(scratch, "not-yet-installed test", {name: "#[test]\n"})

    said = drive(scratch, "run", to="halted").stdout

    assert "could not run: not-yet-installed was not found; put it on PATH" in said
    assert "before any change" not in said
    drive(scratch, "resume", to="halted")

    (tmp_path / "bin").mkdir(exist_ok=True)
    (tmp_path / "bin/not-yet-installed").symlink_to(shutil.which("echo"))
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    drive(scratch, "resume", to="done")
    assert step(scratch, "base").note.endswith("passed on the base")


def test_a_test_script_that_is_not_executable_halts(scratch):
    project(scratch, "./tests/run.sh", {"tests/run.sh": "true\n"})

    assert "git add --chmod=+x" in drive(scratch, "run", to="halted").stdout


def test_a_command_that_misses_the_projects_tests_is_red(scratch):
    project(scratch, f"{PYTEST} test/", {"tests/test_a.py": "def test_a(): assert False\n"}, TESTS)

    assert "not found" in drive(scratch, "run", to="parked_waiting").stdout
