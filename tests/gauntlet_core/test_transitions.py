"""Every stop has a way on: each command that `status` advertises really works."""

import pytest

from helpers import assert_refused, drive, gate, journal, script, shell, status, task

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
    "parked_provider_unavailable": ["resume", "abort"],
    "parked_artifact_invalid": ["resume", "respond", "abort"],
    "halted": ["resume", "logs", "respond", "reset_interrupted", "abort"],
    "failed": ["resume", "logs", "respond", "abort"],
    "done": ["finish", "clean"],
}


def stop_at(scratch, state):
    steps, turns = STOPS[state]
    script(scratch, *turns, {"reply": "OK"})
    scratch.pipeline(*steps)
    return drive(scratch, "run", to=state)


@pytest.mark.parametrize(
    ("state", "label"), [(state, label) for state in LABELS for label in LABELS[state]]
)
def test_each_advertised_action_runs(scratch, state, label):
    stopped = stop_at(scratch, state)
    actions = {action["label"]: action for action in status(scratch)["next_actions"]}
    assert list(actions) == LABELS[state]
    action, length = actions[label], len(journal(scratch))
    assert action["command"] in stopped.stdout

    result = scratch.cli(*action["argv"][1:], *("Some words." for _ in action["required_inputs"]))

    if (state, label) == ("parked_artifact_invalid", "resume"):
        assert "the resume changed nothing" in result.stderr
    else:
        assert (result.exit_code, result.stderr) == (0, "")
    assert (len(journal(scratch)) > length) == (action["kind"] != "observe")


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
