"""The `webhook` notifier."""

import gauntlet


@gauntlet.hookimpl
def gauntlet_notifiers() -> dict[str, str]:
    return {"webhook": "gauntlet_notifier_webhook.channel:send"}
