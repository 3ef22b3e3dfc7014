"""Markers with which an agent signals to the pipeline, such as `UPSTREAM CONFLICT:`."""

import re

_DECORATION = r"[ \t#>*_`-]*"


def after_marker(reply: str, marker: str) -> str | None:
    """Return the text after the marker if a line starts with it, and otherwise None."""
    signal = re.compile(
        rf"^{_DECORATION}{re.escape(marker.rstrip(':'))}[ \t*_`]*(?::[*_`]*|$)", re.MULTILINE
    )
    found = signal.search(reply)
    return reply[found.end() :].strip() if found else None
