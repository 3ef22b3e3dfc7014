"""`gauntlet pause`. Agents are scripted."""

import json

import pytest

from gauntlet import Driver, Project, events
from helpers import (
    calls,
    commit,
    cycle,
    drive,
    gate,
    journal,
    on_branch,
    script,
    shell,
    status,
    task,
    write,
)
from reviewing import BUILD, NOTHING_NEW, finding, play, review, triage
from side_by_side import meeting, plan, set_up
from steering import at_first, overheard


def pause_at(scratch, kind, **fields):
    at_first(scratch, kind, "pause", "--no-wait", **fields)


def sweep(scratch):
    (outcome,) = json.loads(scratch.cli("sweep", "feature", "--json").stdout)
    return outcome["action"], outcome["reason"]


def statuses(scratch):
    return [step["status"] for step in status(scratch)["steps"]]


@pytest.fixture
def busy(scratch, tmp_path):
    """A real driver, whose first command goes on until the returned file exists."""
    go = tmp_path / "go"
    wait = shell("build", f"until test -e {go}; do sleep 0.02; done; echo built > built.txt")
    script(scratch, {"prompt": "Be brief."})
    scratch.pipeline(wait, task(), commit(message="P1: Build"))
    driver = scratch.spawn("run", "feature")
    next(line for line in driver.stdout if "start" in line and "build" in line)
    return driver, go


def test_a_driver_finishes_its_command_and_parks_and_a_resume_goes_on(scratch, busy):
    driver, go = busy

    assert "with their next turn" in scratch.cli("tell", "feature", "Be brief.").stdout
    pausing = scratch.spawn("pause", "feature")
    assert pausing.stdout.readline() == "Pausing. Waiting for the step build to finish.\n"
    assert "parks before its next step" in status(scratch)["advice"][0]
    go.touch()

    said = pausing.communicate()[0]
    assert "The run has parked." in said
    assert "gauntlet resume feature" in said
    assert "paused at your request" in driver.communicate()[0]
    assert (pausing.returncode, driver.returncode) == (0, 0)
    report = status(scratch)
    assert (report["state"], report["paused"]) == ("parked_waiting", True)
    assert statuses(scratch) == ["done", "pending", "pending"]
    assert sweep(scratch) == ("skipped", "paused")

    drive(scratch, "resume", to="done")
    assert on_branch(scratch, "built.txt") == "built"
    assert len(journal(scratch, "StepStarted")) == 3
    assert status(scratch)["paused"] is False


def test_a_pause_outlasts_its_command_and_the_death_of_the_driver(scratch, busy):
    driver, go = busy
    pausing = scratch.spawn("pause", "feature")
    pausing.stdout.readline()

    pausing.terminate()
    assert "will still park" in pausing.communicate()[0]
    driver.kill()
    driver.wait()
    go.touch()

    assert sweep(scratch) == ("skipped", "paused")
    assert scratch.run().situation == "orphaned"


def test_a_turn_that_is_under_way_is_kept(scratch):
    script(scratch, {"tools": [write("a.txt")]})
    scratch.pipeline(task(), commit(message="P1: Add a"))
    pause_at(scratch, events.TurnStarted)

    drive(scratch, "run", to="parked_waiting")
    drive(scratch, "resume", to="done")

    assert (calls(scratch), on_branch(scratch, "a.txt")) == (["task-1"], "text")


def test_concurrent_calls_that_are_under_way_are_all_kept(scratch):
    script(scratch, review(finding(severity="minor"), call="r1-review/*"), triage(action="defer"))
    scratch.configure(
        agents={
            role: {"adapter": "scripted", "script": ".gauntlet/script.yaml", "pause_s": pause_s}
            for role, pause_s in {"builder": 0, "triage": 0, "quick": 0.2, "slow": 1}.items()
        }
    )
    panel = cycle(reviewers=[{"profile": "quick"}, {"profile": "slow"}])
    del panel["reviewer"]
    scratch.pipeline(*BUILD, panel)
    pause_at(scratch, events.TurnEnded, profile="quick")

    drive(scratch, "run", to="parked_waiting")
    assert len(calls(scratch)) == len(scratch.run().state.step("cycle").memory.replies) == 2
    drive(scratch, "resume", to="done")

    assert len(calls(scratch)) == len(set(calls(scratch))) == 3


def test_a_reply_that_was_sent_back_is_corrected_after_a_pause_and_not_made_again(scratch):
    heard = overheard(scratch, {"reply": "No JSON.", "times": 1}, NOTHING_NEW)
    scratch.pipeline(*BUILD, cycle())
    pause_at(scratch, events.TurnStarted)

    drive(scratch, "run", to="parked_waiting")
    drive(scratch, "resume", to="done")

    _, repair = heard
    assert repair.session
    assert repair.prompt.startswith("Your reply could not be used")


def test_a_pause_does_not_cost_the_retrospective(scratch):
    retro = {"id": "retro", "type": "retrospective", "proposer": "escalation"}
    nothing = {"step": "retro", "reply": {"proposals": []}}
    play(scratch, nothing, review(finding(severity="minor")), triage(action="defer"), after=[retro])
    pause_at(scratch, events.StepStarted, step="retro")

    drive(scratch, "run", to="parked_waiting")
    drive(scratch, "resume", to="done")

    assert scratch.run().state.step("retro").note == "nothing to propose"


def test_a_pause_just_after_an_approval_keeps_the_approval(scratch):
    scratch.pipeline(gate(), shell("after"))
    drive(scratch, "run", to="parked_gate")
    pause_at(scratch, events.Decided)

    drive(scratch, "approve", to="parked_waiting")
    drive(scratch, "resume", to="done")


def test_a_run_can_be_paused_before_its_first_step(scratch):
    scratch.pipeline(shell("only"))
    pause_at(scratch, events.DriveStarted)

    drive(scratch, "run", to="parked_waiting")
    assert statuses(scratch) == ["pending"]
    drive(scratch, "resume", to="done")


def test_pausing_a_stopped_run_lasts_until_a_person_drives_it(scratch):
    script(scratch, {"error": "usage_limit", "times": 2}, {})
    scratch.configure(resume_on_quota="auto", quota_retry_interval_s=0.01, external_scheduler=True)
    scratch.pipeline(task())
    drive(scratch, "run", to="parked_usage_limit")

    assert "No driver is running" in scratch.cli("pause", "feature").stdout
    assert sweep(scratch) == ("skipped", "paused")
    assert status(scratch)["scheduled_resume"] is None
    # As when a sweep had already decided to resume it.
    Driver(Project(scratch.root), "feature").resume_unattended(scratch.run(), "automatic")
    assert (scratch.run().situation, len(calls(scratch))) == ("parked_waiting", 1)

    drive(scratch, "resume", to="parked_usage_limit")
    assert sweep(scratch) == ("resumed", "scheduled_resume")


def test_a_command_that_waits_to_resume_a_run_gives_up_when_it_is_paused(scratch):
    script(scratch, {"error": "usage_limit"})
    scratch.configure(resume_on_quota="auto")
    scratch.pipeline(task())
    driver = scratch.spawn("run", "feature")
    next(line for line in driver.stdout if "will resume by itself" in line)

    scratch.cli("pause", "feature")

    assert driver.wait(timeout=30) == 0
    assert len(calls(scratch)) == 1


def test_phases_side_by_side_are_all_told_and_all_paused(scratch, tmp_path):
    steps = [task(), meeting(tmp_path, "P1", "P2", "P9"), task("polish"), commit()]
    polish = {"step": "polish", "prompt": "Be brief."}
    set_up(scratch, plan(P1=[], P2=[], P3=[]), polish, steps=steps, limit=2)
    driver = scratch.spawn("run", "feature")
    scratch.wait_until(lambda: (tmp_path / "0").exists() and (tmp_path / "1").exists())

    assert "every phase of feature" in scratch.cli("tell", "feature.P1", "Be brief.").stdout
    said = scratch.cli("pause", "feature", "--no-wait").stdout
    (tmp_path / "8").touch()
    driver.communicate()

    assert "the step meet[0] P1 and the step meet[1] P2" in said
    report = status(scratch)
    assert (report["state"], report["paused"]) == ("parked_waiting", True)
    assert {phase["state"] for phase in report["phases"]} == {"parked_waiting"}
    assert not report["messages"][0]["delivered"]
    assert sweep(scratch) == ("skipped", "paused")

    drive(scratch, "resume", to="done")

    (message,) = status(scratch)["messages"]
    reached = sorted(each["step"] for each in message["deliveries"])
    assert reached == ["polish.0", "polish.1", "polish.2", "work.2"]
    assert (scratch.run().folder / "RUN.md").read_text().count("Be brief.") == 1


def test_approving_one_phase_ends_a_pause_and_its_notes_reach_the_others(scratch):
    polish = {"step": "polish", "prompt": "Keep the flag."}
    steps = [task(), gate(), task("polish"), commit(), gate("last")]
    set_up(scratch, plan(P1=[], P2=[]), polish, steps=steps)
    drive(scratch, "run", to="parked_gate")
    scratch.cli("pause", "feature")

    drive(scratch, "approve", "--gate=gate.0", "--notes=Keep the flag.", to="parked_gate")
    drive(scratch, "approve", "--gate=gate.1", to="parked_gate")

    report = status(scratch)
    (note,) = report["messages"]
    assert [each["step"] for each in note["deliveries"]] == ["polish.0", "polish.1"]
    assert report["paused"] is False
