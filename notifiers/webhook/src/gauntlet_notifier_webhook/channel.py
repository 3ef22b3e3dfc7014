"""The whole notification, as JSON, to a URL."""

import json
import os
from collections.abc import Mapping
from typing import Any
from urllib.request import Request, urlopen

_TIMEOUT_S = 5


def send(message: Mapping[str, Any], options: Mapping[str, Any]) -> bool:
    url = options["webhook_url"] or os.environ.get("GAUNTLET_NOTIFY_WEBHOOK")
    if not url:
        return False
    request = Request(url, json.dumps(message).encode(), {"Content-Type": "application/json"})
    with urlopen(request, timeout=_TIMEOUT_S):
        return True
