"""`gauntlet demo`: the standard pipeline on a sample project, with no key and no agent CLI."""

import gauntlet


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, tuple[str, str]]:
    return {"demo": ("gauntlet_demo.command:demo", "Run a sample project, with no API key.")}
