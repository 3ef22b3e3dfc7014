"""Every stop has a way on: each command that `status` advertises really works."""

import signal
from unittest import mock

import pytest

from crashing import PAUSE, start_until_paused
from helpers import (
    STATUS_SCHEMA,
    assert_refused,
    commit,
    drive,
    gate,
    journal,
    script,
    shell,
    status,
    task,
    write,
)

ONCE = {"times": 1}
STOPS = {
    "parked_gate": ([task(), gate()], []),
    "parked_for_response": ([task(halt_on="STOP")], [ONCE | {"reply": "STOP: why?"}]),
    "parked_usage_limit": ([task()], [ONCE | {"error": "usage_limit"}]),
    "parked_provider_unavailable": ([task()], [{"times": 4, "error": "unavailable"}]),
    "parked_artifact_invalid": ([task(output="a.md", validate="plan_phases")], []),
    "halted": ([task()], [ONCE | {"error": "refused"}]),
    "failed": ([task(require_signal="OK")], [ONCE | {"reply": "No."}]),
    "done": ([task()], []),
}
LABELS = {
    "parked_gate": ["approve", "reject", "reject_terminal", "resume", "abort"],
    "parked_for_response": ["respond", "accept_artifacts", "abort"],
    "parked_usage_limit": ["resume", "abort"],
    "parked_usage_window": ["resume", "abort"],
    "parked_provider_unavailable": ["resume", "abort"],
    "parked_artifact_invalid": ["resume", "respond", "abort"],
    "parked_waiting": ["resume", "abort"],
    "halted": ["resume", "logs", "respond", "reset_interrupted", "abort"],
    "failed": ["resume", "logs", "respond", "abort"],
    "orphaned": ["resume", "reset_interrupted", "abort"],
    "interrupted": ["resume", "reset_interrupted", "abort"],
    "indeterminate": ["resume", "abort"],
    "done": ["finish", "clean"],
    "aborted": ["clean"],
}


def stop_at(scratch, state):
    if state in STOPS:
        steps, turns = STOPS[state]
        script(scratch, *turns, {"reply": "OK"})
        scratch.pipeline(*steps)
        printed = drive(scratch, "run", to=state).stdout
        assert all(action.command in printed for action in scratch.run().actions)
    elif state == "parked_usage_window":
        script(scratch, {"usage": {"input_tokens": 9}})
        window = {"window_hours": 1, "window_budget": 10, "enforce": True}
        scratch.configure(providers={"scripted": window})
        scratch.pipeline(task("first"), task("second"))
        drive(scratch, "run", to=state)
    elif state == "parked_waiting":
        script(scratch, {"tools": [write("a.txt")]})
        stages = {"build": [task(), commit()], "ask": [gate()]}
        scratch.pipeline(stages=[{"id": name, "steps": steps} for name, steps in stages.items()])
        drive(scratch, "run", to="parked_gate")
        drive(scratch, "rollback", "--phase", "1", to=state)
    elif state == "aborted":
        stop_at(scratch, "parked_gate")
        drive(scratch, "abort", to=state)
    else:
        scratch.pipeline(shell("wait", PAUSE))
        driver = start_until_paused(scratch)
        driver.send_signal(signal.SIGTERM if state == "interrupted" else signal.SIGKILL)
        driver.wait()


@pytest.mark.parametrize(
    ("state", "label"), [(state, label) for state in LABELS for label in LABELS[state]]
)
def test_each_advertised_action_runs(scratch, monkeypatch, state, label):
    stop_at(scratch, state)
    if state == "indeterminate":
        monkeypatch.setattr("os.uname", lambda: mock.Mock(nodename="another-machine"))
    report = status(scratch)
    actions = {action["label"]: action for action in report["next_actions"]}
    assert (report["state"], list(actions)) == (state, LABELS[state])
    action, length = actions[label], len(journal(scratch))

    result = scratch.cli(*action["argv"][1:], *("Some words." for _ in action["required_inputs"]))

    if (state, label) == ("parked_artifact_invalid", "resume"):
        assert "the resume changed nothing" in result.stderr
    else:
        assert (result.exit_code, result.stderr) == (0, "")
    assert (len(journal(scratch)) > length) == (action["kind"] != "observe")


def test_the_actions_of_a_run_in_progress_follow_it_and_end_it(scratch):
    scratch.pipeline(shell("wait", f"echo Working.; {PAUSE}"))
    start_until_paused(scratch)
    follow, abort = (action["argv"][1:] for action in status(scratch)["next_actions"])
    follower = scratch.spawn(*follow)
    assert "Working.\n" in iter(follower.stdout.readline, "")

    assert scratch.cli(*abort).exit_code == 0

    assert follower.wait() == 0


def test_no_state_is_left_out_here():
    states = STATUS_SCHEMA.schema["properties"]["state"]["enum"]

    assert {*LABELS, "in_progress", "unknown"} == {*states, "unknown"}


@pytest.mark.parametrize(
    ("state", "command"),
    [
        ("parked_gate", ["finish"]),
        ("parked_gate", ["clean", "--force"]),
        ("parked_gate", ["resume", "--response", "Go."]),
        ("parked_gate", ["run"]),
        ("parked_for_response", ["resume"]),
        ("parked_for_response", ["approve"]),
        ("failed", ["reject", "--notes", "No."]),
        ("done", ["abort"]),
        ("done", ["resume"]),
        ("done", ["run"]),
    ],
)
def test_any_other_verb_is_refused_with_one_that_works(scratch, state, command):
    stop_at(scratch, state)
    before = journal(scratch)

    result = scratch.cli(command[0], "feature", *command[1:])

    assert_refused(result, state, status(scratch)["next_actions"][0]["command"])
    assert journal(scratch) == before


def test_a_first_step_that_fails_can_be_resumed(scratch):
    scratch.pipeline(shell("check", 'test -e "$HOME/ready"'))
    assert "run status: failed" in drive(scratch, "run", to="failed").stdout
    assert "exited 1" in drive(scratch, "resume", to="failed").stdout

    (scratch.root.parent / "home" / "ready").touch()

    drive(scratch, "resume", to="done")


def test_a_run_cannot_be_steered_from_its_own_step(scratch, monkeypatch):
    scratch.pipeline(gate())
    drive(scratch, "run", to="parked_gate")
    monkeypatch.setenv("GAUNTLET_RUN_ID", scratch.run().id)
    monkeypatch.setenv("GAUNTLET_STEP_ID", "work")

    assert_refused(scratch.cli("approve", "feature"), "one of its own steps")
