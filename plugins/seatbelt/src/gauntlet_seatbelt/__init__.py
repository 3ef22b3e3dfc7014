"""The `seatbelt` executor, which confines commands on macOS. It has not been run on a Mac."""

import gauntlet


@gauntlet.hookimpl
def gauntlet_executors() -> dict[str, str]:
    return {"seatbelt": "gauntlet_seatbelt.executor:Seatbelt"}
