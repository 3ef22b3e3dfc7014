"""`gauntlet doctor`: is this machine, with this repository, ready for a run?"""

import gauntlet


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, tuple[str, str]]:
    return {
        "doctor": (
            "gauntlet_doctor.command:doctor",
            "Check the agents, the judge and this repository.",
        )
    }


@gauntlet.hookimpl
def gauntlet_checks() -> dict[str, str]:
    return {
        "repository": "gauntlet_doctor.repository:repository",
        "pipelines": "gauntlet_doctor.repository:pipelines",
        "tests": "gauntlet_doctor.repository:tests",
        "agents": "gauntlet_doctor.agents:agents",
        "gate": "gauntlet_doctor.gate:gate",
    }
