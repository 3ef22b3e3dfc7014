"""`gauntlet doctor`: checks that this machine and this repository are ready for a run."""

import gauntlet

TEST_RUN = "test-run"
TRIAL_STEP = "doctor_trial"


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, tuple[str, str]]:
    return {"doctor": ("gauntlet_doctor.command:doctor", "Check the agents and this repository.")}


@gauntlet.hookimpl
def gauntlet_checks() -> dict[str, str]:
    return {
        "repository": "gauntlet_doctor.repository:repository",
        "pipelines": "gauntlet_doctor.repository:pipelines",
        "tests": "gauntlet_doctor.repository:tests",
        "agents": "gauntlet_doctor.agents:agents",
        "gate": "gauntlet_doctor.gate:gate",
        TEST_RUN: "gauntlet_doctor.trial:run_the_tests",
    }


@gauntlet.hookimpl
def gauntlet_step_types() -> dict[str, str]:
    return {TRIAL_STEP: "gauntlet_doctor.trial_step:Trial"}
