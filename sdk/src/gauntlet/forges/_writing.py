"""Writing to a forge: once, and with no side effect of the words."""

import re
import time
from collections.abc import Callable

from gauntlet import printable
from gauntlet.forges._forge import ForgeUnavailable

_MARKER = re.compile(r"(?:\A|\n)<!-- gauntlet:([\w:.-]+) -->\s*\Z")
_FENCE = re.compile(r"(`{3,})[^`]*")
_CODE_SPAN = r"(?P<code>(?<![`\\])`[^`]+`(?!`))"
_TRIGGERS = (
    # A mention, and a command for the forge or for a bot.
    r"(?<!\w)@(?=[\w-])",
    r"^\s*/(?=\w)",
    # Words that close an issue or skip CI, and the start of a forged marker.
    r"\b(?:clos|fix|resolv|implement)(?=\w{0,3}:?\s+(?:issues?\s+)?(?:\S*[#!]\d|https?:|GH-\d))",
    r"\[(?=(?:skip|no|ci|actions)[ -]\w+\])",
    r"<!(?=-- gauntlet)",
)
_TRIGGER = re.compile("|".join([_CODE_SPAN, *_TRIGGERS]), re.IGNORECASE)
_INVISIBLE = "\N{ZERO WIDTH SPACE}"
_WAITS_S = (1, 3)


def inert(markdown: str) -> str:
    """Return text that mentions no one, closes no issue and runs no command when it is posted.

    It looks the same. Code spans, and code blocks at the margin, are not touched.
    """
    lines, fence = [], ""
    for line in printable(markdown).splitlines():
        if fence:
            fence = "" if re.fullmatch(rf" {{0,3}}{fence}`*\s*", line) else fence
        elif opening := _FENCE.fullmatch(line):
            fence = opening[1]
        else:
            lines.append(_TRIGGER.sub(_broken, line))
            continue
        lines.append(line)
    return "\n".join([*lines, fence] if fence else lines)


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


def _broken(found: re.Match[str]) -> str:
    if found["code"]:
        return found[0]
    if found[0][-1].isalpha():
        return f"{found[0][0]}{_INVISIBLE}{found[0][1:]}"
    return f"{_INVISIBLE}{found[0]}" if found[0].endswith("/") else f"{found[0]}{_INVISIBLE}"
