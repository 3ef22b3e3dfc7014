import json
import shlex
import shutil
import sys

import pytest

from helpers import (
    DOCUMENTS,
    PLAN,
    assert_refused,
    bash,
    commit,
    drive,
    script,
    step_file,
    task,
    write,
)
from real_agents import need

MAP = f"{DOCUMENTS}/artifacts/acceptance-map.json"
ACCEPT = {"id": "accept", "type": "acceptance_gate"}
PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q -p no:cacheprovider"
PYTHON_TESTS = """
import pytest

def test_good(): pass
def test_bad(): assert False
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.parametrize("n", [1, 2])
def test_half(n): assert n == 1
class TestGroup:
    def test_inner(self): pass
"""
NODE_TESTS = """
const { describe, it, test } = require("node:test");
test("adds two numbers", () => {});
describe("cart", () => { it("starts empty", () => {}); it("is free", () => { throw 1; }); });
"""
ONE_PASSING = "echo '<testsuite><testcase name=\"works\"/></testsuite>' > "
REPORTING = ONE_PASSING + '"$GAUNTLET_JUNIT_REPORT"'


def acceptance_map(phase, *tests, **more):
    clause = {
        "id": f"{phase}-A1",
        "text": "It works.",
        "evidence": [{"kind": "pytest", "id": t} for t in tests],
    }
    return write(MAP, json.dumps({"phase": phase, "clauses": [clause]} | more))


def phases(scratch, command, *turns, only_first=True, gate=ACCEPT):
    scratch.write(f"{DOCUMENTS}/plan.md", PLAN)
    scratch.configure(test_command=command)
    script(scratch, *turns)
    when = {"when": "item.id == P1"} if only_first else {}
    steps = [step | when for step in (task(), commit(), gate)]
    scratch.pipeline(stages=[{"id": "phases", "foreach": "plan.phases", "steps": steps}])


def gaps(scratch):
    return scratch.run().state.stop.details


def test_each_cited_pytest_must_have_run_and_passed(scratch):
    good = ["t/test_a.py::test_good", "t/test_a.py::TestGroup::test_inner", "test_half[1]"]
    bad = [
        "t/test_a.py::test_bad",
        "test_skipped",
        "t/test_a.py::test_half",
        "t/test_b.py::test_good",
    ]
    tools = [write("t/test_a.py", PYTHON_TESTS), acceptance_map("P1", *good, *bad)]
    phases(scratch, f"true && {PYTEST}", {"tools": tools})

    drive(scratch, "run", to="failed")

    assert gaps(scratch) == [
        "P1-A1 cites t/test_a.py::test_bad, which failed",
        "P1-A1 cites test_skipped, which was skipped",
        "P1-A1 cites t/test_a.py::test_half, which failed",
        (
            "P1-A1 cites t/test_b.py::test_good, which is not in the test report; "
            "the nearest names are `t.test_a::test_good`, `t.test_a::test_bad`"
        ),
    ]


def test_a_node_project_is_checked_the_same_way(scratch):
    need(shutil.which("node"), "node")
    command = (
        'node --test --test-reporter=junit --test-reporter-destination="$GAUNTLET_JUNIT_REPORT"'
    )
    cited = acceptance_map("P1", "adds two numbers", "cart > starts empty", "cart > is free")
    phases(scratch, command, {"tools": [write("cart.test.js", NODE_TESTS), cited]})

    drive(scratch, "run", to="failed")

    assert gaps(scratch) == ["P1-A1 cites cart > is free, which failed"]


@pytest.mark.parametrize(
    ("tool", "complaint"),
    [
        (write("other.txt"), f"there is no {MAP}"),
        (write(MAP, "{"), "line 1 column 2"),
        (acceptance_map("P2", "works"), "is the map of P2"),
        (acceptance_map("P1"), "evidence"),
        (acceptance_map("P1", clauses=[]), "P1-A1 cites no test"),
        (
            acceptance_map("P1", clauses=[{"id": "X", "evidence": [{"id": "works"}]}]),
            "X is no clause of P1",
        ),
    ],
)
def test_a_gap_in_the_map_goes_back_to_the_builder(scratch, tool, complaint):
    mend = {"prompt": "The step `accept` failed", "tools": [acceptance_map("P1", "works")]}
    routed = ACCEPT | {"on_fail": {"route_to": "work", "max_retries": 1}}
    phases(scratch, REPORTING, mend, {"tools": [write("a.txt"), tool]}, gate=routed)

    assert "1 clause met by tests that passed" in drive(scratch, "run", to="done").stdout

    assert complaint in step_file(scratch, "work.0/prompt.md").partition("The step `accept`")[2]
    assert f"The map's path is `{MAP}`" in step_file(scratch, "work.0/prompt-1.md")


@pytest.mark.parametrize(
    ("command", "note"), [(ONE_PASSING + "out/new.xml", "1 clause met"), ("true", "not verified")]
)
def test_only_a_report_that_this_run_of_the_tests_wrote_counts(scratch, command, note):
    stale = write("out/old.xml", '<testsuite><testcase name="works"/></testsuite>')
    phases(scratch, command, {"tools": [stale, acceptance_map("P1", "works")]})
    scratch.configure(junit_report="out/*.xml")

    drive(scratch, "run", to="done")

    assert scratch.run().state.step("accept.0").note.startswith(note)


def test_deferrals_from_the_map_and_from_commits_reach_their_phase(scratch):
    deferring = acceptance_map("P1", "works", deferrals=[{"text": "Add paging.", "to_phase": "P2"}])
    checkpoint = bash("git add -A && git commit -m 'P1 wip: a' -m 'Deferred to P2: Add sorting.'")
    first = {"step": "work.0", "tools": [write("a.txt"), deferring, checkpoint]}
    second = {"tools": [write("b.txt"), acceptance_map("P2", "works")]}
    phases(scratch, REPORTING, first, second, only_first=False)

    drive(scratch, "run", to="done")

    assert "From P1: Add sorting.\nFrom P1: Add paging." in step_file(scratch, "work.1/prompt.md")


def test_a_commit_that_defers_to_no_phase_is_mended_in_the_map(scratch):
    checkpoint = bash("git add -A && git commit -m 'P1 wip: a' -m 'Deferred to P9: Add sorting.'")
    mended = acceptance_map(
        "P1", "works", deferrals=[{"text": "Add sorting.", "to_phase": "FUTURE"}]
    )
    phases(
        scratch,
        REPORTING,
        {"prompt": "deferred to P9, which is no later phase", "tools": [mended]},
        {"tools": [write("a.txt"), acceptance_map("P1", "works"), checkpoint]},
        gate=ACCEPT | {"on_fail": {"route_to": "work", "max_retries": 1}},
    )

    drive(scratch, "run", to="done")

    assert "Deferred to FUTURE: Add sorting." in (scratch.root / DOCUMENTS / "PR.md").read_text()


def test_outside_a_phase_it_is_refused_at_load(scratch):
    scratch.pipeline(ACCEPT)

    assert_refused(scratch.cli("validate"), "foreach: plan.phases")


def test_a_test_that_the_runner_disabled_has_not_passed(scratch):
    disabled = REPORTING.replace('name="works"', 'name="works" status="notrun"')
    phases(scratch, disabled, {"tools": [write("a.txt"), acceptance_map("P1", "works")]})

    drive(scratch, "run", to="failed")

    assert gaps(scratch) == ["P1-A1 cites works, which was skipped"]


def test_a_file_that_is_not_in_the_commit_cannot_make_a_test_pass(scratch):
    tools = [write(".gitignore", "lib/\n"), write("lib/util"), acceptance_map("P1", "works")]
    phases(
        scratch,
        f"{REPORTING.replace('works', 'other')}; test -e lib/util && {REPORTING}",
        {"tools": tools},
    )

    drive(scratch, "run", to="failed")

    assert gaps(scratch)[-1] == "The tests ran without these, which git ignores: lib/"
