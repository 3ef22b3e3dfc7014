"""A plugin's step fails with findings, and the next review cycle takes them up."""

import attrs
import pytest

import gauntlet
from gauntlet.findings import read_ledger
from helpers import calls, cycle, drive, script, shell, step_file, task
from reviewing import BUILD, FIX, NO_FIX, NOTHING_NEW, confirm, triage

FINDINGS = [
    gauntlet.Finding(
        id="L1",
        severity="blocking",
        location="a.txt:1",
        claim="The fix is missing.",
        reproduction="grep -q fix a.txt",
    ),
    gauntlet.Finding(id="L2", severity="minor", location="nowhere.txt:1", claim="A bad name."),
]


@attrs.frozen(kw_only=True)
class Lint(gauntlet.Step):
    """Fails on its first attempt."""

    with_findings: bool = True

    def execute(self, ctx):
        if len(ctx.state.attempts) == 1:
            raise gauntlet.Fail("2 problems", findings=FINDINGS if self.with_findings else [])
        return gauntlet.Done("clean")


@pytest.fixture(autouse=True)
def _lint_plugin(scratch):
    class Plugin:
        @gauntlet.hookimpl
        def gauntlet_step_types(self):
            return {"lint": Lint}

    scratch.plugins["lint"] = Plugin()


def lint(route_to=None, **keys):
    retry = {"on_fail": {"route_to": route_to, "max_retries": 1}} if route_to else {}
    return {"id": "lint", "type": "lint", **retry, **keys}


def entries(scratch, step="cycle"):
    return read_ledger(scratch.run().step_folder(step)).entries


def test_findings_routed_to_a_cycle_replace_the_general_failure_and_skip_triage(scratch):
    script(scratch, NOTHING_NEW, FIX, confirm(L1="resolved", L2="resolved"))
    scratch.pipeline(*BUILD, cycle(), lint("cycle"))

    drive(scratch, "run", to="done")

    found = entries(scratch)
    assert {name: entry.status for name, entry in found.items()} == {"L1": "fixed", "L2": "fixed"}
    assert found["L1"].sources == ["lint"]
    assert (found["L1"].before.outcome, found["L1"].after.outcome) == ("failed", "passed")
    assert found["L2"].misplaced == "there is no such file"
    assert calls(scratch) == ["r1-review", "r2-review", "r2-fix", "r2-confirm"]
    assert '"claim": "A bad name."' in step_file(scratch, "cycle/r2-fix/prompt.md")


def test_a_failure_without_findings_is_one_blocker(scratch):
    script(scratch, NOTHING_NEW, FIX, confirm(**{"FAILURE-2": "resolved"}))
    scratch.pipeline(*BUILD, cycle(), lint("cycle", with_findings=False))

    drive(scratch, "run", to="done")

    assert list(entries(scratch)) == ["FAILURE-2"]


def test_findings_of_an_earlier_step_are_triaged_by_the_next_cycle_only(scratch):
    decline = triage("not_applicable", "reject", call="*-triage/L2")
    script(scratch, NOTHING_NEW, decline, triage(), FIX, confirm(L1="resolved"))
    scratch.pipeline(*BUILD, lint(), cycle(), cycle("later"))
    drive(scratch, "run", to="failed")

    drive(scratch, "resume", to="done")

    statuses = {name: entry.status for name, entry in entries(scratch).items()}
    assert statuses == {"L1": "fixed", "L2": "declined"}
    assert "The fix is missing." in step_file(scratch, "cycle/r1-review/prompt.md")
    assert entries(scratch, "later") == {}


def test_the_findings_are_still_there_after_the_cycle_has_parked(scratch):
    resolved = confirm(L1="resolved", L2="resolved")
    script(scratch, NOTHING_NEW, NO_FIX | {"call": "r2-fix"}, FIX, resolved)
    scratch.pipeline(*BUILD, cycle(), lint("cycle"))
    drive(scratch, "run", to="parked_for_response")

    drive(scratch, "resume", "--response", "Fix both.", to="done")

    statuses = {name: entry.status for name, entry in entries(scratch).items()}
    assert statuses == {"L1": "fixed", "L2": "fixed"}


def test_the_review_of_a_document_leaves_them_to_the_review_of_code(scratch):
    script(scratch, NOTHING_NEW, triage(), FIX, confirm(L1="resolved", L2="resolved"))
    scratch.pipeline(*BUILD, lint(), cycle("prd", artifact="prd.md"), cycle())
    drive(scratch, "run", to="failed")

    drive(scratch, "resume", to="done")

    assert (entries(scratch, "prd"), list(entries(scratch))) == ({}, ["L1", "L2"])


def test_a_cycle_that_is_restarted_still_proves_them(scratch):
    script(scratch, {"call": "r1-review", "reply": "No JSON."})
    scratch.pipeline(*BUILD, lint(), cycle())
    drive(scratch, "run", to="failed")
    drive(scratch, "resume", to="halted")
    script(scratch, NOTHING_NEW, triage(), FIX, confirm(L1="resolved", L2="resolved"))

    drive(scratch, "resume", "--reset-interrupted", to="done")

    assert entries(scratch)["L1"].proven


def test_the_builder_gets_them_whole_and_one_that_it_has_fixed_is_not_reopened(scratch):
    fix = {"prompt": "grep -q fix a.txt", "tools": FIX["tools"]}
    script(scratch, NOTHING_NEW, triage("not_applicable", "reject"), fix | {"call": "task-*"}, {})
    scratch.pipeline(shell("make", "echo wrong > a.txt"), task(), lint("work"), cycle())

    drive(scratch, "run", to="done")

    assert entries(scratch)["L1"].status == "noted"
    assert "r1-triage/L1" not in calls(scratch)
