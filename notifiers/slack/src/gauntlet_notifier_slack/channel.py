"""A message to a Slack incoming webhook."""

import html
import json
import os
from collections.abc import Mapping
from typing import Any
from urllib.request import Request, urlopen

_TIMEOUT_S = 5


def send(message: Mapping[str, Any], options: Mapping[str, Any]) -> bool:
    url = options["slack_webhook"] or os.environ.get("GAUNTLET_SLACK_WEBHOOK")
    if not url:
        return False
    # Without angle brackets or a bare @, no text can ping anyone or disguise a link.
    text = html.escape(f"{message['title']}\n{message['body']}", quote=False)
    body = json.dumps({"text": text.replace("@", "@\N{ZERO WIDTH SPACE}")}).encode()
    with urlopen(Request(url, body, {"Content-Type": "application/json"}), timeout=_TIMEOUT_S):
        return True
