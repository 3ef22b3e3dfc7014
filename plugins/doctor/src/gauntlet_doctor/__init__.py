"""`gauntlet doctor`: is this machine, with this repository, ready for a run?"""

import gauntlet


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, str]:
    return {"doctor": "gauntlet_doctor.command:doctor"}


@gauntlet.hookimpl
def gauntlet_checks() -> dict[str, str]:
    return {
        "repository": "gauntlet_doctor.repository:repository",
        "pipelines": "gauntlet_doctor.repository:pipelines",
        "tests": "gauntlet_doctor.repository:tests",
        "agents": "gauntlet_doctor.agents:agents",
        "gate": "gauntlet_doctor.gate:gate",
    }
