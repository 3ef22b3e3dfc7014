"""A notifier with a key of its own in the config: `ntfy_url: https://SERVER/TOPIC`."""

from collections.abc import Callable, Mapping
from typing import Any

import attrs

import gauntlet


@attrs.frozen(kw_only=True)
class Settings:
    # Whoever knows a topic can read it, so it is kept out of the logs.
    ntfy_url: str | None = attrs.field(default=None, metadata={"secret": True})


def send(
    message: Mapping[str, Any], config: gauntlet.Config, post: Callable[[str, Any], None]
) -> bool:
    url = config.get(Settings).ntfy_url
    if url:
        server, _, topic = url.rpartition("/")
        post(server, {"topic": topic, "title": message["title"], "message": message["body"]})
    return bool(url)


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return Settings


# The notify plugin defines this hook, and may not be installed.
@gauntlet.hookimpl(optionalhook=True)
def gauntlet_notifiers() -> dict[str, Callable[..., bool]]:
    return {"ntfy": send}
