"""Posts the whole notification to a URL as JSON."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from gauntlet import Config


def send(message: Mapping[str, Any], config: Config, post: Callable[[str, Any], None]) -> bool:
    url = config.values["notify"]["webhook_url"] or os.environ.get("GAUNTLET_NOTIFY_WEBHOOK")
    if url:
        post(url, message)
    return bool(url)
