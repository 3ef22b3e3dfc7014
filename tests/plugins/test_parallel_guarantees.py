"""Phases side by side are tested together, and lose no work and no words. Agents are scripted."""

import time
from collections import Counter

import gauntlet
from gauntlet import events
from helpers import (
    assert_refused,
    bash,
    commit,
    drive,
    gate,
    on_branch,
    script,
    shell,
    status,
    task,
)
from sandboxing import confine
from side_by_side import STEPS, assert_no_child_is_left, builds, plan, set_up

TWO = plan(P1=[], P2=[])
NOT_BOTH = 'test -n "$GAUNTLET_ITEM" && ! (test -e p1.txt && test -e p2.txt) || test -e bridge.txt'


def refs(scratch, kind):
    return scratch.git("for-each-ref", "--format=%(refname)", f"refs/gauntlet/{kind}").split()


def test_the_checks_of_both_phases_must_pass_on_the_merge_and_no_other_work_is_doubled(
    scratch, tmp_path
):
    def logged(name, **keys):
        return shell(name, f"echo {name} >> {tmp_path}/log", **keys)

    steps = [
        logged("before"),
        task(),
        shell("notes", "echo line >> notes$(echo $GAUNTLET_ITEM | cut -c10).md"),
        shell(
            "once", "mkdir -p made && n=$(ls p?.txt | head -1) && mkdir made/$n && touch made/$n/x"
        ),
        shell("types", NOT_BOTH, when="item.id == P1"),
        logged("deploy", repeat_on_merge=False, on_fail={"route_to": "deploy", "max_retries": 1}),
        logged("declared", repeat_on_merge=True),
        commit(),
        gate(when="item.id == P2"),
    ]
    set_up(scratch, TWO, {"call": "resolve", "tools": [bash("touch bridge.txt")]}, steps=steps)
    assert "notes, once, types may run again" in drive(scratch, "run", to="parked_gate").stdout

    drive(scratch, "approve", to="done")

    ran = Counter((tmp_path / "log").read_text().split())
    assert (ran["before"], ran["deploy"], ran["declared"] > 2) == (2, 2, True)
    assert [on_branch(scratch, name) for name in ("bridge.txt", "notes2.md")] == ["", "line"]
    assert "did not check the merge" in " ".join(scratch.run().state.steps[0].details)


def test_a_command_that_the_sandbox_keeps_from_repeating_is_left_to_a_person(scratch, tmp_path):
    steps = [task(), shell("deploy", f"echo sent >> {tmp_path}/out/log"), commit()]
    (tmp_path / "out").mkdir()
    set_up(scratch, TWO, steps=steps)
    confine(scratch, network=True)

    said = drive(scratch, "run", to="parked_gate").stdout

    assert "deploy may run again to check a merge, with effects beyond the tree" in said
    assert all(part in said for part in ("did not check the merge", "repeat_on_merge"))
    drive(scratch, "approve", to="done")
    assert (tmp_path / "out/log").read_text() == "sent\nsent\n"


def test_an_answer_reaches_the_other_phases_and_outlives_its_own(scratch):
    questions = [{"step": f"work.{n}", "times": 1, "reply": "CONFLICT: which?"} for n in (0, 1)]
    set_up(scratch, TWO, *questions, steps=[task(halt_on="CONFLICT"), commit(), gate()])
    drive(scratch, "run", to="parked_for_response")

    def prompts(label, key):
        folder = scratch.run().children()[label].step_folder(key)
        return "".join(file.read_text() for file in folder.rglob("prompt.md"))

    drive(scratch, "resume", "--gate", "P1", "--response", "Use tabs.", to="parked_gate")
    drive(scratch, "resume", "--gate", "P2", "--response", "Use commas.", to="parked_gate")
    assert "Use tabs." in prompts("P2", "work.1")
    assert_refused(scratch.cli("sync", "feature.P1"), "only a phase", "for feature")

    assert scratch.cli("abort", "feature.P1").exit_code == 0
    drive(scratch, "resume", to="parked_gate")

    assert prompts("P1", "work.0").count("Use tabs.") == 1
    assert "Use tabs." in (scratch.run().folder / "manifest.json").read_text()


def test_every_attempt_at_a_phase_is_kept_and_named(scratch):
    loose = shell("loose", "echo loose > loose.txt")
    set_up(scratch, TWO, builds(1, "echo first > p1.txt"), steps=[task(), commit(), loose, gate()])
    drive(scratch, "run", to="parked_gate")
    scratch.cli("abort", "feature.P1")
    script(scratch, builds(1))
    drive(scratch, "resume", to="parked_gate")

    said = drive(scratch, "abort", to="aborted").stdout

    kept = [ref for ref in refs(scratch, "backup") if "feature.P1" in ref]
    assert [scratch.git("show", f"{ref}:p1.txt") for ref in kept] == ["first", "1"]
    saved = said.partition("feature.P2: uncommitted work is saved as ")[2].split()[0]
    assert scratch.git("show", f"{saved}:loose.txt") == "loose"


def test_a_finished_phase_whose_branch_was_cleaned_is_built_again(scratch):
    set_up(scratch, TWO, steps=[*STEPS, gate(when="item.id == P2")])
    drive(scratch, "run", to="parked_gate")
    # While the run is locked, the phase finishes and cannot join.
    with gauntlet.Project(scratch.root).store.lock("feature"):
        scratch.cli("approve", "feature")
    assert "clean" not in scratch.cli("status", "feature.P2").stdout.partition("Next:")[2]
    assert "P2 is done" in scratch.cli("status", "feature").stdout
    assert scratch.cli("clean", "feature.P2", "--force").exit_code == 0

    drive(scratch, "resume", to="parked_gate")
    drive(scratch, "approve", to="done")

    assert (on_branch(scratch, "p2.txt"), len(refs(scratch, "backup"))) == ("2", 1)
    assert_no_child_is_left(scratch)


def test_a_run_is_in_progress_while_a_person_drives_the_phase_that_it_stopped_for(
    scratch, tmp_path
):
    slow = shell("slow", f"touch {tmp_path}/in; until test -e {tmp_path}/go; do sleep 0.05; done")
    only = {"when": "item.id == P1"}
    set_up(scratch, TWO, steps=[*STEPS, gate(**only), slow | only, shell("last")])
    drive(scratch, "run", to="parked_gate")
    approving = scratch.spawn("approve", "feature")
    scratch.wait_until((tmp_path / "in").exists, 120)

    report, shown = status(scratch), scratch.cli("status", "feature").stdout

    assert (report["state"], report["run_status"]) == ("in_progress", "running")
    assert (report["parked"], report["gate"], report["message"]) == (None, None, None)
    assert ("awaits your approval" in shown, "gauntlet pause feature" in shown) == (False, True)
    assert "with their next turn" in scratch.cli("tell", "feature", "Be brief.").stdout
    assert "Waiting for the step" in scratch.cli("pause", "feature", "--no-wait").stdout
    (tmp_path / "go").touch()
    assert (approving.wait(120), scratch.run().situation) == (0, "parked_waiting")


def test_a_phase_joins_although_the_command_that_finished_it_is_slow_to_let_go(scratch, tmp_path):
    class Lingering:
        @gauntlet.hookimpl
        def gauntlet_event(self, event):
            if isinstance(event, events.RunEnded):
                time.sleep(2)

    slow = shell("slow", f"until test -e {tmp_path}/go; do sleep 0.05; done", when="item.id == P2")
    set_up(scratch, TWO, steps=[*STEPS, slow, gate(when="item.id == P1")])
    driver = scratch.spawn("run", "feature")
    scratch.wait_until(lambda: "P1 is waiting" in scratch.cli("status", "feature").stdout, 120)
    scratch.plugins["lingering"] = Lingering()

    scratch.cli("approve", "feature")

    (tmp_path / "go").touch()
    assert (driver.wait(120), scratch.run().situation) == (0, "done")


def test_rollback_goes_by_the_order_of_the_latest_loop(scratch):
    set_up(scratch, TWO)
    polish = shell("polish", "touch $GAUNTLET_STEP_ID")
    loops = {
        "build": [gate("first", when="item.id == P2")],
        "again": [polish, commit(), gate("second", when="item.id == P1")],
    }
    scratch.pipeline(
        stages=[{"id": name, "foreach": "plan.phases", "steps": loops[name]} for name in loops]
    )
    drive(scratch, "run", to="parked_gate")
    drive(scratch, "approve", to="parked_gate")
    drive(scratch, "approve", to="done")

    drive(scratch, "rollback", "--phase", "2", to="parked_waiting")

    steps = scratch.run().state.step
    assert (steps("polish.0").status, steps("polish.1").status) == ("pending", "done")
