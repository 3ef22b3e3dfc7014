"""The `slack` notifier."""

import gauntlet


@gauntlet.hookimpl
def gauntlet_notifiers() -> dict[str, str]:
    return {"slack": "gauntlet_notifier_slack.channel:send"}
