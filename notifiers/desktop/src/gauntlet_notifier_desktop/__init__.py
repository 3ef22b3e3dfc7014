"""The `desktop` notifier."""

import gauntlet


@gauntlet.hookimpl
def gauntlet_notifiers() -> dict[str, str]:
    return {"desktop": "gauntlet_notifier_desktop.channel:send"}
