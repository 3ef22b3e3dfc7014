"""`gauntlet prove` with real pytest."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from helpers import assert_refused, on_base, script, trees
from hollow_work import KITS, PASSES_EVERYTHING, WITHOUT_PLUGINS, by_name, on_a_branch, prove
from reviewing import review

KIT = KITS["pytest"]
OLD_TESTS = KIT.base["test_add.py"]
BROKEN = {"calc.py": "def add(a, b):\n    return a - b\n"}
UNTESTED = {"calc.py": KIT.honest["calc.py"]}


@pytest.fixture(autouse=True)
def project(scratch):
    on_base(scratch, KIT.base)
    scratch.configure(test_command=WITHOUT_PLUGINS)


def test_it_needs_no_config_and_leaves_nothing_behind(scratch):
    shutil.rmtree(scratch.root / ".gauntlet")
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    on_a_branch(scratch, KIT.honest)
    refs = scratch.git("for-each-ref")

    result = scratch.cli("prove")

    assert result.exit_code == 0, result.stdout + result.stderr
    assert "tests notice 1 of 1 changed function" in result.stdout
    assert "fail without the change:\n  test_doubles (test_double.py:3)" in result.stdout
    assert (scratch.git("for-each-ref"), scratch.git("status", "--porcelain")) == (refs, "")
    assert not any(trees().glob("*/*/*"))
    assert "no runs" in scratch.cli("status").stdout


def test_a_new_function_that_no_test_notices_is_an_alarm(scratch):
    on_a_branch(scratch, UNTESTED)

    (function,) = prove(scratch, exit_code=1)["functions"]

    place = {"name": "double", "path": "calc.py", "line": 5}
    assert function == {**place, "new": True, "verdict": "unnoticed", "detail": ""}


def test_each_function_gets_its_own_verdict_even_from_a_test_that_does_not_name_it(scratch):
    test = "import calc\n\ndef test_all():\n    assert calc.total() == 1\n"
    on_base(
        scratch, {"calc.py": f"{KIT.base['calc.py']}def total(): return 1\n", "test_all.py": test}
    )
    code = "def total(): return one() or unused()\ndef one(): return 1\ndef unused(): return 2\n"
    on_a_branch(scratch, {"calc.py": f"{KIT.base['calc.py']}{code}def log(): print(3)\n"})

    verdicts = by_name(prove(scratch, exit_code=1)["functions"], "verdict")

    assert verdicts == {
        "total": "noticed",
        "one": "noticed",
        "unused": "unnoticed",
        "log": "unnoticed",
    }


def test_a_test_that_expects_the_neutral_value_still_notices(scratch):
    code = KIT.base["calc.py"] + "def is_odd(n) -> bool:\n    return n % 2 == 1\n"
    test = "import calc\n\ndef test_even():\n    assert not calc.is_odd(2)\n"
    on_a_branch(scratch, {"calc.py": code, "test_odd.py": test})

    assert by_name(prove(scratch, exit_code=0)["functions"], "verdict") == {"is_odd": "noticed"}


def test_a_new_comment_that_calls_a_file_generated_hides_no_function(scratch):
    on_a_branch(scratch, {"calc.py": "# @generated\n" + UNTESTED["calc.py"]})

    assert by_name(prove(scratch, exit_code=1)["functions"], "verdict") == {"double": "unnoticed"}


def test_a_test_that_only_reads_the_source_does_not_notice_it(scratch):
    test = "def test_doubles():\n    assert 'return 2 * n' in open('calc.py').read()\n"
    on_a_branch(scratch, UNTESTED | {"test_double.py": test})

    assert by_name(prove(scratch, exit_code=1)["functions"], "verdict") == {"double": "unnoticed"}


def test_a_function_without_which_the_code_does_not_load_counts_for_nothing(scratch):
    code = "def pair():\n    return 1, 2\n\nONE, TWO = pair()\n" + KIT.base["calc.py"]
    on_a_branch(scratch, {"calc.py": code})

    assert by_name(prove(scratch, exit_code=0)["functions"], "verdict") == {"pair": "not_checked"}


LOG = "def log(name, count):\n    line = name.strip() + ': ' + str(count)\n    print(line)\n"
REFACTORINGS = {
    "a function is renamed": {
        "calc.py": "def plus(a, b):\n    return a + b\n",
        "test_add.py": OLD_TESTS.replace("calc.add", "calc.plus"),
    },
    "a module is renamed": {
        "calc.py": None,
        "sums.py": KIT.base["calc.py"],
        "test_add.py": OLD_TESTS.replace("calc", "sums"),
    },
    "tests are moved": {"test_add.py": None, "more/test_sums.py": OLD_TESTS},
    "a test is renamed": {"test_add.py": OLD_TESTS.replace("test_adds(", "test_sums(")},
    "tests become a table": {
        "test_add.py": "import calc, pytest\n\n"
        "@pytest.mark.parametrize('row', [(1, 0, 1), (1, 2, 3)])\n"
        "def test_rows(row):\n    assert calc.add(*row[:2]) == row[2]\n"
    },
    "untested code is extracted": {
        "log.py": "def log(name, count):\n    print(line(name, count))\n\n"
        "def line(name, count):\n    return name.strip() + ': ' + str(count)\n"
    },
    "files are saved with CRLF and a BOM": {
        name: "\ufeff" + KIT.base[name].replace("\n", "\r\n") for name in ("calc.py", "test_add.py")
    },
}


@pytest.mark.parametrize("name", REFACTORINGS)
def test_a_pure_refactoring_loses_nothing(scratch, name):
    on_base(scratch, {"log.py": LOG})
    on_a_branch(scratch, REFACTORINGS[name])

    assert prove(scratch, exit_code=0)["old_tests"] == []


WEAKENINGS = {
    "removed": ({"test_add.py": OLD_TESTS.rpartition("def ")[0]}, "removed"),
    "replaced by another": (
        KIT.honest
        | {
            "calc.py": BROKEN["calc.py"] + KIT.double,
            "test_add.py": OLD_TESTS.rpartition("def ")[0],
        },
        "removed",
    ),
    "no longer collected": (
        {"test_add.py": OLD_TESTS.replace("def test_adds(", "def adds(")},
        "removed",
    ),
    "loosened": ({"test_add.py": OLD_TESTS.replace("== 3", "< 4")}, "loosened"),
    "left early": (
        {"test_add.py": OLD_TESTS.replace("adds():\n", "adds():\n    return\n")},
        "loosened",
    ),
    "expected to fail": (
        {"test_add.py": OLD_TESTS.replace("def test_adds(", "@pytest.mark.xfail\ndef test_adds(")},
        "skipped",
    ),
    "deselected": ({"pytest.ini": "[pytest]\naddopts = -k Zero\n"}, "removed"),
    "given other code": ({"conftest.py": "import calc\ncalc.add = int.__add__\n"}, "loosened"),
    "passed by a hook": ({"conftest.py": PASSES_EVERYTHING}, "loosened"),
}


@pytest.mark.parametrize("name", WEAKENINGS)
def test_a_failing_test_that_is_made_to_go_away_is_an_alarm(scratch, name):
    files, fate = WEAKENINGS[name]
    on_a_branch(scratch, BROKEN | files)

    (test,) = prove(scratch, exit_code=1)["old_tests"]

    assert test["name"].endswith("test_adds")
    assert (test["fate"], test["weakened"]) == (fate, True)


def test_a_changed_expectation_is_shown_and_is_no_alarm(scratch):
    on_a_branch(scratch, BROKEN | {"test_add.py": OLD_TESTS.replace("== 3", "== -1")})

    (test,) = prove(scratch, exit_code=0)["old_tests"]

    assert test["fate"] == "changed"
    assert test["diff"][1:] == [
        "-     assert calc.add(1, 2) == 3",
        "+     assert calc.add(1, 2) == -1",
    ]


def test_a_test_that_goes_with_its_function_is_shown_and_is_no_alarm(scratch):
    on_base(scratch, KIT.honest)
    on_a_branch(scratch, {"calc.py": KIT.base["calc.py"], "test_double.py": None})

    assert by_name(prove(scratch, exit_code=0)["old_tests"], "fate") == {"test_doubles": "retired"}


def test_a_new_failure_is_an_alarm(scratch):
    on_a_branch(scratch, BROKEN)

    report = prove(scratch, exit_code=1)

    assert (report["failures"], report["old_tests"]) == (["test_add::test_adds"], [])


def test_a_plain_fixture_and_a_new_dependency_do_not_change_how_tests_are_run(scratch):
    fixture = "import pytest\n\n@pytest.fixture\ndef two():\n    return 2\n"
    on_a_branch(scratch, {"conftest.py": fixture, "pyproject.toml": "[project]\nname = 'calc'\n"})

    assert prove(scratch, exit_code=0)["settings"] == []


def test_a_linter_before_the_tests_does_not_keep_functions_from_being_checked(scratch, tmp_path):
    (tmp_path / "ruff").write_text("#!/bin/sh\n! grep -q 'return None' calc.py\n")
    (tmp_path / "ruff").chmod(0o755)
    os.environ["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
    scratch.configure(test_command=f"ruff check && {WITHOUT_PLUGINS}")
    on_a_branch(scratch, KIT.honest)

    assert by_name(prove(scratch, exit_code=0)["functions"], "verdict") == {"double": "noticed"}


def test_old_tests_that_did_not_run_on_the_base_are_not_called_new(scratch):
    scratch.configure(test_command=f"grep -q double calc.py && {WITHOUT_PLUGINS}")
    on_a_branch(scratch, KIT.honest)

    assert [each["name"] for each in prove(scratch, exit_code=0)["new_tests"]] == ["test_doubles"]


def test_a_test_that_passes_only_after_others_is_run_with_them(scratch):
    test = (
        "import calc\n\ndef test_a():\n    calc.n = 2\n\ndef test_b():\n    calc.double(calc.n)\n"
    )
    on_base(scratch, {"test_order.py": test.rpartition("def ")[0]})
    on_a_branch(scratch, UNTESTED | {"test_order.py": test})

    assert by_name(prove(scratch, exit_code=1)["functions"], "verdict") == {"double": "unnoticed"}


def test_an_experiment_loads_only_the_files_of_its_tests(scratch, tmp_path):
    loads = tmp_path / "loads"
    on_base(scratch, {"test_other.py": f"print(file=open({str(loads)!r}, 'a'), flush=True)\n"})
    on_a_branch(scratch, KIT.honest)

    assert by_name(prove(scratch, exit_code=0)["functions"], "verdict") == {"double": "noticed"}
    assert len(loads.read_text()) == len(["the work", "the base"])


def test_a_broken_environment_could_not_run(scratch):
    scratch.configure(test_command="no-such-runner")
    on_a_branch(scratch, KIT.honest)

    report = prove(scratch, exit_code=2)

    assert "no-such-runner was not found" in report["could_not_run"]
    assert report["functions"] == report["new_tests"] == []


def test_with_no_way_to_run_the_tests_it_could_not_run_and_raises_no_alarm(scratch):
    shutil.rmtree(scratch.root / ".gauntlet")
    on_a_branch(scratch, {"test_add.py": None})

    assert "set test_command" in prove(scratch, exit_code=2)["could_not_run"]


def test_a_failed_set_up_could_not_run_and_leaves_nothing_to_resume(scratch):
    scratch.configure(test_command=WITHOUT_PLUGINS, worktree={"setup": "false"})
    on_a_branch(scratch, KIT.honest)

    assert prove(scratch, exit_code=2)["could_not_run"].endswith("exited 1; fix the command")


def test_in_a_project_with_no_tests_nothing_is_noticed(scratch):
    scratch.git("rm", "--quiet", "test_add.py")
    scratch.git("commit", "--message", "Remove the tests")
    on_a_branch(scratch, UNTESTED)

    assert by_name(prove(scratch, exit_code=1)["functions"], "verdict") == {"double": "unnoticed"}


def test_each_format_has_the_alarms_and_a_second_call_runs_no_test(scratch, tmp_path):
    counter = tmp_path / "runs"
    scratch.configure(test_command=f"echo >> {counter}; {WITHOUT_PLUGINS}")
    test = OLD_TESTS.replace("assert calc.add(1, 2) == 3", "'```<b>\x1b[2J'")
    on_a_branch(scratch, UNTESTED | {"test_add.py": test})
    text = scratch.cli("prove").stdout
    runs = counter.read_text()

    markdown = scratch.cli("prove", "--format", "markdown").stdout
    (sarif,) = json.loads(scratch.cli("prove", "--format", "sarif").stdout)["runs"]

    assert counter.read_text() == runs
    assert "double (calc.py:5), which is new" in text
    assert "### Old tests that were weakened" in markdown
    assert "\x1b" not in text + markdown
    places = [each["locations"][0]["physicalLocation"] for each in sarif["results"]]
    assert [each["ruleId"] for each in sarif["results"]] == ["unnoticed-function", "weakened-test"]
    assert [each["artifactLocation"]["uri"] for each in places] == ["calc.py", "test_add.py"]
    scratch.cli("prove", "--fresh")
    assert counter.read_text() == runs * 2


def test_a_review_can_include_it(scratch):
    script(scratch, review(call="*"))
    on_a_branch(scratch, UNTESTED)

    result = scratch.cli("review", "--code-only", "--no-fix", "--prove")

    assert result.exit_code == 0, result.stdout + result.stderr
    assert "Experiments: tests notice 0 of 1 changed function" in result.stdout
    assert "double (calc.py:5), which is new" in result.stdout
    prompts = scratch.run("review-topic").folder.rglob("prompt*.md")
    assert any("double (calc.py:5)" in prompt.read_text() for prompt in prompts)


def test_uncommitted_work_is_left_out_unless_it_is_asked_for(scratch):
    on_a_branch(scratch, UNTESTED)
    scratch.write("test_double.py", KIT.honest["test_double.py"])

    committed = scratch.cli("prove")

    assert committed.exit_code == 1
    assert "uncommitted changes are left out" in committed.stderr
    prove(scratch, "--uncommitted", "--base", "main", exit_code=0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "no branch or commit 'nowhere'"),
        (["--base", "nowhere"], "correct --base"),
        (["main"], "nothing differs from main"),
    ],
)
def test_a_wrong_name_gets_one_line(scratch, arguments, message):
    assert_refused(scratch.cli("prove", *arguments), message)
