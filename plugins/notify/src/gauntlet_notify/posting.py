"""Posting JSON to a webhook."""

import json
import time
import urllib.request as http
from collections.abc import Mapping
from typing import Any
from urllib.error import HTTPError, URLError

_TIMEOUT_S = 5
_RETRY_DELAYS_S = (0.3, 1.5)
# With no handler for redirects, which drop the body, and none for other schemes.
_HANDLERS = (
    *(http.ProxyHandler, http.HTTPHandler, http.HTTPSHandler, http.UnknownHandler),
    *(http.HTTPErrorProcessor, http.HTTPDefaultErrorHandler),
)


def post(url: str, payload: Mapping[str, Any]) -> None:
    """Post JSON. It is retried only after errors that show that it was not received."""
    opener = http.OpenerDirector()
    for handler in _HANDLERS:
        opener.add_handler(handler())
    request = http.Request(url, json.dumps(payload).encode(), {"Content-Type": "application/json"})
    for delay_s in (*_RETRY_DELAYS_S, None):
        try:
            opener.open(request, timeout=_TIMEOUT_S).close()
            return
        except URLError as error:
            busy = isinstance(error, HTTPError) and error.code in (429, 502, 503)
            if delay_s is None or not (busy or isinstance(error.reason, ConnectionError)):
                raise
            time.sleep(delay_s)
