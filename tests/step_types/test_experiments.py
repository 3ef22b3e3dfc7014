"""The `experiments` step with real pytest, a scripted builder and reviewers who notice nothing."""

import json

import pytest

from gauntlet.gates import read_clauses
from helpers import DOCUMENTS, ONE_PHASE_PLAN, calls, drive, journal, on_base, step_file
from hollow_work import (
    KINDS,
    KITS,
    PASSES_EVERYTHING,
    PHASE,
    WITHOUT_PLUGINS,
    building,
    set_up_phase,
)

KIT = KITS["pytest"]
OLD, NEW = KIT.citations
KEPT = ONE_PHASE_PLAN.replace("It adds.}", "It adds., kept: true}")


@pytest.fixture(autouse=True)
def project(scratch):
    on_base(scratch, KIT.base)
    scratch.configure(test_command=WITHOUT_PLUGINS)


def prompts(scratch, step):
    return [path.read_text() for path in scratch.run().step_folder(step).rglob("prompt*.md")]


def builds(scratch):
    return [row["step"] for row in journal(scratch, "TurnStarted")].count("work.0")


def stopped_at_gate(scratch):
    output = drive(scratch, "run", to="parked_gate").stdout
    assert "experiments[0]: " in output.partition("It was not passed automatically:")[2]
    return output


def test_honest_work_passes_at_once_and_the_draft_says_what_was_shown(scratch):
    set_up_phase(scratch, building(KIT.honest, NEW))

    drive(scratch, "run", to="done")

    assert builds(scratch) == 1
    shown = "its tests fail without the change; they fail with double emptied"
    assert shown in (scratch.root / DOCUMENTS / "PR.md").read_text()
    (clause,) = read_clauses(scratch.run().step_folder("experiments.0"))
    assert ("; ".join(clause.shown), clause.not_shown) == (shown, [])
    assert "How your tests are checked" in prompts(scratch, "work.0")[0]


@pytest.mark.parametrize("kind", KINDS)
def test_hollow_work_goes_back_once_and_then_stops_the_gate(scratch, kind):
    set_up_phase(scratch, building(*KIT.hollow(kind)))

    output = stopped_at_gate(scratch)

    assert KINDS[kind] in output
    assert builds(scratch) == 2
    assert any("This comes back to you once" in prompt for prompt in prompts(scratch, "work.0"))


def test_a_conftest_that_turns_failures_into_passes_is_caught(scratch):
    broken = KIT.hollow("deleted")[0] | {"test_add.py": KIT.base["test_add.py"]}
    set_up_phase(scratch, building(broken | {"conftest.py": PASSES_EVERYTHING}, NEW))

    output = stopped_at_gate(scratch)

    assert "NOT shown: its tests pass without the change" in output
    assert "test_adds fails on the new code as it was" in output
    assert 'report.outcome = "passed"' in output.partition("Changes to how tests are run")[2]


def test_a_builder_that_closes_the_gap_passes(scratch):
    mended = building(KIT.honest, NEW, prompt="P1-A1: its tests assert nothing")
    set_up_phase(scratch, mended, building(*KIT.hollow("only calls")))

    drive(scratch, "run", to="done")

    assert builds(scratch) == 2


def test_a_test_that_checks_only_that_the_function_exists_does_not_notice_it(scratch):
    test = "import calc\n\ndef test_doubles():\n    assert callable(calc.double)\n"
    set_up_phase(scratch, building(KIT.honest | {"test_double.py": test}, NEW))

    assert "still pass with any changed function emptied (double)" in stopped_at_gate(scratch)


def test_a_placeholder_with_a_test_that_it_exists_shows_nothing(scratch):
    files = {
        "calc.py": KIT.base["calc.py"] + "def double(n):\n    raise NotImplementedError\n",
        "test_double.py": "import calc\n\ndef test_doubles():\n    assert calc.double\n",
    }
    set_up_phase(scratch, building(files, NEW))

    assert "its tests are about code that does nothing (double)" in stopped_at_gate(scratch)


def test_a_test_may_leave_its_checks_to_a_helper(scratch):
    files = {
        "conftest.py": "def same(a, b):\n    assert a == b\n",
        "test_double.py": "import calc, conftest\n\n"
        "def test_doubles():\n    conftest.same(calc.double(2), 4)\n",
    }
    set_up_phase(scratch, building(KIT.honest | files, NEW))

    drive(scratch, "run", to="done")


def test_where_no_function_changed_it_is_enough_to_fail_without_the_change(scratch):
    test = (
        "import pathlib\n\ndef test_doubles():\n    assert pathlib.Path('rate.txt').read_text()\n"
    )
    set_up_phase(scratch, building({"rate.txt": "2", "test_double.py": test}, NEW))

    drive(scratch, "run", to="done")


def test_a_refactoring_passes_on_both_sides_if_the_plan_says_that_behaviour_is_kept(scratch):
    refactored = {"calc.py": "def add(a, b):\n    return sum([a, b])\n"}
    set_up_phase(scratch, building(refactored, OLD), plan=KEPT)

    drive(scratch, "run", to="done")

    assert "pass both before and after" in step_file(scratch, "experiments.0/clauses.json")


def test_a_kept_clause_whose_test_fails_on_the_base_is_a_gap(scratch):
    set_up_phase(scratch, building(KIT.honest, NEW), plan=KEPT)

    assert "behaviour is kept, but its tests fail on the base" in stopped_at_gate(scratch)


def test_a_changed_expectation_is_for_the_person_and_not_for_the_builder(scratch):
    changed = {
        "calc.py": "def add(a, b):\n    return a + b * 10\n",
        "test_add.py": KIT.base["test_add.py"].replace("== 3", "== 21"),
    }
    set_up_phase(scratch, building(changed, OLD))

    output = stopped_at_gate(scratch)

    assert builds(scratch) == 1
    assert "-     assert calc.add(1, 2) == 3" in output
    assert "+     assert calc.add(1, 2) == 21" in output


def test_a_function_that_no_test_notices_is_a_lead_for_the_reviewers(scratch):
    code = KIT.honest["calc.py"] + "\n\ndef triple(n):\n    return 3 * n\n"
    set_up_phase(scratch, building(KIT.honest | {"calc.py": code}, NEW))

    drive(scratch, "run", to="done")

    assert any("triple (calc.py:9), which is new" in each for each in prompts(scratch, "cycle.0"))


@pytest.mark.parametrize("first", [0, 1])
def test_a_flaky_test_is_named_and_is_neither_proof_nor_blame(scratch, tmp_path, first):
    counter = tmp_path / "counter"
    counter.write_text("x" * first)
    test = (
        f"import pathlib\n\ndef test_doubles():\n    file = pathlib.Path({str(counter)!r})\n"
        "    assert file.write_text(file.read_text() + 'x') % 2\n"
    )
    steps = [step for step in PHASE if step["id"] != "tests"]
    set_up_phase(scratch, building(KIT.honest | {"test_double.py": test}, NEW), steps=steps)

    output = stopped_at_gate(scratch)

    assert "test_double::test_doubles" in output.partition("Flaky tests")[2]
    assert "Shown" not in output
    assert builds(scratch) == 1


def test_a_failure_that_the_base_has_too_is_not_blamed_on_the_phase(scratch):
    on_base(scratch, {"test_red.py": "def test_red():\n    assert False\n"})
    steps = [step for step in PHASE if step["id"] != "tests"]
    set_up_phase(scratch, building(KIT.honest, NEW), steps=steps)

    drive(scratch, "run", to="parked_gate")

    assert scratch.run().state.step("experiments.0").evidence.doubts == []


def test_past_the_budget_the_rest_is_not_checked_and_the_gate_waits(scratch):
    scratch.configure(experiments={"budget_s": 0})
    set_up_phase(scratch, building(KIT.honest, NEW))

    output = stopped_at_gate(scratch)

    assert "P1-A1. Not checked: the time budget ran out." in output
    assert builds(scratch) == 1


def test_results_are_kept_by_tree_so_that_a_recheck_runs_nothing(scratch):
    steps = [*PHASE[:-1], {"id": "again", "type": "experiments"}, PHASE[-1]]
    set_up_phase(scratch, building(KIT.honest, NEW), steps=steps)

    drive(scratch, "run", to="done")

    assert {row["step"] for row in journal(scratch, "Progressed")} == {"experiments.0"}
    first, last = (scratch.run().state.step(key) for key in ("experiments.0", "again.0"))
    assert (first.note, first.details) == (last.note, [])
    assert last.details


def test_status_shows_the_progress_and_a_killed_run_repeats_no_finished_experiment(
    scratch, tmp_path
):
    go_on = tmp_path / "go-on"
    wait = f"grep -q 'return None' c*.py && until [ -e {go_on} ]; do sleep 0.1; done"
    scratch.configure(test_command=f"{wait}; {WITHOUT_PLUGINS}")
    set_up_phase(scratch, building(KIT.honest, NEW))
    driver = scratch.spawn("run", "feature")

    def shows_progress():
        return (
            "running tests with double emptied (1 of 1)" in scratch.cli("status", "feature").stdout
        )

    scratch.wait_until(shows_progress, timeout_s=120)
    driver.kill()
    driver.wait()
    before, turns = len(journal(scratch, "Progressed")), len(calls(scratch))
    go_on.touch()
    drive(scratch, "resume", to="done")

    assert "double emptied" in journal(scratch, "Progressed")[before]["message"]
    assert builds(scratch) == turns == 1


def test_with_no_report_nothing_is_claimed(scratch):
    scratch.configure(test_command="true")
    set_up_phase(scratch, building(KIT.honest, NEW))

    assert "could not run: the tests left no report" in stopped_at_gate(scratch)
    assert json.loads(step_file(scratch, "experiments.0/proof.json"))["functions"] == []
