"""The `bubblewrap` executor, which confines commands on Linux."""

import gauntlet


@gauntlet.hookimpl
def gauntlet_executors() -> dict[str, str]:
    return {"bubblewrap": "gauntlet_bubblewrap.executor:Bubblewrap"}
