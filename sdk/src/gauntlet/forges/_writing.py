"""Writing to a forge once, whatever fails."""

import re
import time
from collections.abc import Callable

from gauntlet.forges._forge import ForgeUnavailable

_MARKER = re.compile(r"(?:\A|\n)<!-- gauntlet:([\w:.-]+) -->\s*\Z")
_WAITS_S = (1, 3)


def marked(body: str, marker: str) -> str:
    """Return `body` with a hidden `marker` of letters, digits and `:.-`, to know it by later."""
    return f"{body.rstrip()}\n\n<!-- gauntlet:{marker} -->"


def marker_of(body: str) -> str | None:
    """Return the marker that `marked` has put in a text. Trust it only in an `own` comment."""
    found = _MARKER.search(body[-300:])
    return found and found[1]


def write_once(is_there: Callable[[], bool], write: Callable[[], object]) -> None:
    """Call `write`, unless `is_there` finds its result, as after a crash or a lost answer.

    After an outage, it looks before it writes again. Raises `ForgeUnavailable` if that goes on.
    """
    for wait_s in _WAITS_S:
        if is_there():
            return
        try:
            write()
        except ForgeUnavailable:
            time.sleep(wait_s)
        else:
            return
    if not is_there():
        write()
