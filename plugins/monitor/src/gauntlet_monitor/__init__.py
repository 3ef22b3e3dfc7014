"""`gauntlet monitor`, and with it `--interactive`: an agent that watches a run with you."""

import gauntlet


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, tuple[str, str]]:
    return {"monitor": ("gauntlet_monitor.command:monitor", "Have an agent watch a run with you.")}
