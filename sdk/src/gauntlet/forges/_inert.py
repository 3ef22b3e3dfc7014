"""Text that does nothing on a forge but be read."""

import re
from functools import cache

from markdown_it import MarkdownIt

from gauntlet import digest, printable

_INVISIBLE = "\N{ZERO WIDTH SPACE}"
# Each pattern ends where the invisible character goes. These work in code too, or once a merge has
# made a commit message of the text: words that close an issue or skip CI, and a forged marker.
_ANYWHERE = re.compile(
    r"(?<![a-z0-9])(?=(?:clos|fix|resolv|implement|reopen)[a-z]{0,3}[*_~:]*\s+(?:issues?\s+)?"
    r"\S*(?:[#!]\d|https?:|GH-\d))."
    r"|\[(?=(?:skip|no|ci|actions)[ _-]\w+\])"
    r"|<!(?=-- gauntlet)",
    re.IGNORECASE,
)
# A mention, and a command for the forge or for a bot.
_OUTSIDE_CODE = re.compile(
    r"(?<![a-z0-9])(?:@|&commat;|&#0*64;|&#x0*40;)(?=[\w&\\<-])|^[ \t]*(?=/\w)",
    re.IGNORECASE | re.MULTILINE,
)


def inert(markdown: str) -> str:
    """Return text that mentions no one, closes no issue and runs no command when it is posted.

    It looks the same. Between backticks, only words that would close an issue or skip CI change.
    """
    text = _break_all(_ANYWHERE, "\n".join(printable(markdown).splitlines()).rstrip("\n"))
    text = _break_outside_code(text)
    # In rare cases, an invisible character changes what is code.
    if _break_outside_code(text) != text:
        text = _break_all(_OUTSIDE_CODE, text)
    return text + _closing_fence(text)


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt().enable("table")


def _break_all(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(rf"\g<0>{_INVISIBLE}", text)


def _break_outside_code(text: str) -> str:
    """Label each match with its offset, and let the parser show which labels end up in code."""
    if not _OUTSIDE_CODE.search(text):
        return text
    # No text can hold its own hash, and so none can forge a label.
    label = "L" + digest(text)[-16:]
    blocks = _parser().parse(_OUTSIDE_CODE.sub(lambda at: f"{at[0]}{label}{at.end()}L", text))
    tokens = [token for block in blocks for token in block.children or [block]]
    code = "\n".join(token.content for token in tokens if token.markup.startswith("`"))
    in_code = set(map(int, re.findall(rf"{label}(\d+)L", code)))
    return _OUTSIDE_CODE.sub(lambda at: at[0] if at.end() in in_code else at[0] + _INVISIBLE, text)


def _closing_fence(text: str) -> str:
    """A code block that is left open would take in whatever is put after the text."""
    if "```" not in text and "~~~" not in text:
        return ""
    last = _parser().parse(f"{text}\n\nAfter.")[-1]
    return f"\n{last.markup}" if last.type == "fence" else ""
