import threading

import pytest

import gauntlet
from helpers import assert_refused, audit, drive, gate, script, shell, task, write


def install_rung(scratch, name, judge):
    class Custom(gauntlet.Rung):
        def judge(self, call):
            return judge(call)

    class Plugin:
        @gauntlet.hookimpl
        def gauntlet_judge_rungs(self):
            return {name: Custom}

    scratch.plugins[name] = Plugin()


@pytest.fixture(autouse=True)
def writing_one_file(scratch):
    script(scratch, {"tools": [write("a.txt")]})
    scratch.pipeline(task())


def written(scratch):
    return (scratch.run().worktree / "a.txt").exists()


def test_any_rungs_denial_beats_every_allow(scratch):
    install_rung(scratch, "lax", lambda call: gauntlet.Verdict(allow=True, reason="fine"))
    install_rung(scratch, "org", lambda call: gauntlet.Verdict(allow=False, reason="not here"))

    drive(scratch, "run", to="halted")

    assert not written(scratch)
    (row,) = audit(scratch)
    assert (row["decision"], row["source"], row["rationale"]) == ("deny", "fast-path", "not here")
    assert (row["step_id"], row["tool_name"]) == ("work", "Write")


@pytest.mark.parametrize("fault", ["raises", "hangs", "answers nonsense"])
def test_a_rung_that_cannot_answer_denies_and_the_step_parks_as_an_outage(scratch, fault):
    released = threading.Event()
    faults = {
        "raises": lambda call: 1 / 0,
        "hangs": lambda call: released.wait(),
        "answers nonsense": lambda call: "allow",
    }
    install_rung(scratch, "broken", faults[fault])
    scratch.configure(judge={"timeout_s": 0.5})

    drive(scratch, "run", to="parked_provider_unavailable")

    released.set()
    assert not written(scratch)
    assert audit(scratch)[0]["source"] == "fail-closed"


def test_a_required_rung_must_be_installed(scratch):
    scratch.configure(judge={"required": ["org"]})

    assert_refused(scratch.cli("run", "feature"), "the judge rung 'org' is required")


def test_a_rung_that_the_run_began_with_cannot_be_dropped(scratch):
    install_rung(scratch, "org", lambda call: None)
    scratch.pipeline(gate(), task())
    drive(scratch, "run", to="parked_gate")
    del scratch.plugins["org"]

    assert_refused(scratch.cli("approve", "feature"), "the judge rung 'org' is required")


def test_a_pipeline_without_agents_starts_no_judge(scratch):
    scratch.pipeline(shell("alone", 'test -z "$GAUNTLET_JUDGE_URL"'))

    drive(scratch, "run", to="done")


def test_a_required_model_rung_needs_its_profile(scratch):
    scratch.configure(judge={"required": ["llm"]})

    assert_refused(scratch.cli("run", "feature"), "the agent profile 'judge_llm'")
