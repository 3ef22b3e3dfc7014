"""Posts a notification to a Slack incoming webhook."""

import html
import os
from collections.abc import Callable, Mapping
from typing import Any

from gauntlet import Config


def send(message: Mapping[str, Any], config: Config, post: Callable[[str, Any], None]) -> bool:
    url = config.values["notify"]["slack_webhook"] or os.environ.get("GAUNTLET_SLACK_WEBHOOK")
    if not url:
        return False
    # Without angle brackets or a bare @, no text can ping anyone or disguise a link.
    text = html.escape(f"{message['title']}\n{message['body']}", quote=False)
    post(url, {"text": text.replace("@", "@\N{ZERO WIDTH SPACE}")})
    return True
