"""`doctor --run-tests`: the set-up and the tests, where a run would run them."""

import json
import shlex
import signal
import sys
from pathlib import Path

import pytest

import gauntlet
from crashing import PAUSE, kill
from helpers import script

PYTEST = f"{shlex.quote(sys.executable)} -B -m pytest -q -p no:cacheprovider"
WORKTREE, SCRATCH = "tests in a worktree", "tests in the scratch tree"


def project(scratch, command=PYTEST, test="pass", **worktree):
    scratch.write(".gitignore", ".env\nnode_modules/\nmade\n")
    scratch.write("test_a.py", f"def test_it():\n    {test}\n")
    scratch.commit()
    scratch.write(".env", "A=1\n")
    scratch.write("node_modules/.bin/runner", "")
    script(scratch)
    scratch.configure(test_command=command, worktree=worktree)


def examine(scratch, *flags):
    report = json.loads(scratch.cli("doctor", "--json", *flags).stdout)
    return {each["subject"]: each for each in report["checks"] if each["check"] == "test-run"}


def traces(scratch):
    listings = ("for-each-ref", "worktree list", "status --porcelain --ignored")
    return [
        *(scratch.git(*listing.split()) for listing in listings),
        gauntlet.Project(scratch.root).slugs(),
        [*Path.home().rglob("test_a.py")],
    ]


def test_the_set_up_and_the_tests_run_in_both_trees_and_leave_nothing(scratch):
    setup = 'pwd >> "$HOME/trees"; touch made'
    project(scratch, test="open('made'), open('.env')", setup=setup, copy=[".env"])
    before = traces(scratch)

    checks = examine(scratch, "--run-tests")

    assert {name: (each["status"], each["finding"]) for name, each in checks.items()} == {
        "set-up": ("ok", "it works in a worktree and in the scratch tree"),
        WORKTREE: ("ok", "1 passed on main"),
        SCRATCH: ("ok", "1 passed on main"),
        "test report": ("ok", "it names each test, such as test_a::test_it"),
    }
    assert len(set((Path.home() / "trees").read_text().splitlines()) - {str(scratch.root)}) == 2
    assert traces(scratch) == before


@pytest.mark.parametrize("flags", [[], ["--run-tests", "--skip", "test-run"]])
def test_the_tests_run_only_when_asked_for(scratch, flags):
    project(scratch, 'touch "$HOME/ran"')

    assert "gauntlet doctor --run-tests" in scratch.cli("doctor", *flags).stdout
    assert not (Path.home() / "ran").exists()


@pytest.mark.parametrize(
    ("keys", "subject", "finding", "remedy"),
    [
        ({"test": "assert False"}, WORKTREE, "1 failed on main: test_a::test_it", "as known"),
        ({"test": "open('.env')"}, WORKTREE, ".env is in your checkout", "worktree.copy"),
        ({"test": "import absent"}, WORKTREE, "module absent was not found", "worktree.setup"),
        ({"command": "node_modules/.bin/runner"}, WORKTREE, "node_modules/ is in", "install"),
        ({"command": "cd . && pytset"}, WORKTREE, "pytset was not found", "PATH"),
        ({"command": "./test_a.py"}, WORKTREE, "./test_a.py may not be run", "--chmod=+x"),
        ({"command": "echo ECONNREFUSED; false"}, WORKTREE, "a connection failed", "service"),
        ({"command": "echo odd; exit 3"}, WORKTREE, "exited 3 on main: odd", "test_command"),
        ({"command": "mkdir ~/once"}, SCRATCH, "they passed in the worktree", "an earlier run"),
        ({"command": "echo x > $GAUNTLET_JUNIT_REPORT"}, "test report", "neither", "junit_report"),
        ({"setup": "echo odd; exit 3"}, "set-up", "exited 3: odd", "correct worktree.setup"),
        ({"setup": "pnmp install"}, "set-up", "pnmp was not found", "PATH"),
        ({"setup": "sleep 60", "setup_timeout_s": 0.2}, "set-up", "timed out", "setup_timeout_s"),
        ({"setup": "mkdir ~/once"}, "set-up", "in the scratch tree", "a second time"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failure_has_its_cause_and_remedy(scratch, keys, subject, finding, remedy):
    project(scratch, **keys)
    before = traces(scratch)

    check = examine(scratch, "--run-tests")[subject]

    assert check["status"] == "blocker"
    assert finding in check["finding"]
    assert remedy in check["remedy"]
    assert traces(scratch) == before


def test_the_output_is_kept_without_its_secrets(scratch, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "very-secret-value-123")
    project(scratch, "echo refused $SERVICE_TOKEN; false")

    check = examine(scratch, "--run-tests")[WORKTREE]

    output = (scratch.root / check["remedy"].partition("the output is in ")[2]).read_text()
    assert "\nrefused " in output
    assert "very-secret" not in output + check["finding"]


def test_what_only_hampers_a_run_is_a_warning(scratch):
    project(scratch, "touch coverage.xml", copy=["absent"])

    checks = examine(scratch, "--run-tests")

    assert {name: each["finding"] for name, each in checks.items() if each["status"] != "ok"} == {
        "test report": "no test was reported, and without a report no clause can be verified",
        "test files": "the tests write coverage.xml, which a run would commit",
        "set-up": "worktree.copy: nothing matches 'absent'",
    }
    assert "blocker" not in [each["status"] for each in checks.values()]


def test_a_project_with_no_tests_yet_is_ready(scratch):
    script(scratch)
    scratch.configure(test_command=PYTEST)

    result = scratch.cli("doctor", "--run-tests")

    assert "✓ tests in a worktree: main has no tests yet" in result.stdout
    assert result.exit_code == 0


def paused_doctor(scratch):
    doctor = scratch.spawn("doctor", "--run-tests")
    scratch.wait_until((Path.home() / "paused").exists)
    return doctor


def test_a_second_doctor_waits_and_clears_up_after_a_killed_one(scratch):
    project(scratch, f"touch litter; {PAUSE}")
    before, first = traces(scratch), paused_doctor(scratch)
    assert "is running already" in examine(scratch, "--run-tests")["test-run"]["finding"]
    kill(first)

    assert examine(scratch, "--run-tests")[SCRATCH]["status"] == "ok"
    assert traces(scratch) == before


def test_an_interrupted_doctor_leaves_nothing(scratch):
    project(scratch, PAUSE)
    before, doctor = traces(scratch), paused_doctor(scratch)

    doctor.send_signal(signal.SIGTERM)

    assert doctor.wait() != 0
    assert traces(scratch) == before
