"""Syntax highlighting. All text is escaped, and invisible characters are made visible."""

import functools
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import STANDARD_TYPES, Token
from pygments.util import ClassNotFound

# Lexers can be very slow on the long lines of generated files.
_MAX_LINE_LENGTH = 500
_COLOUR_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\r(?=\n|\Z)")
# Controls, and Unicode's default-ignorable characters. Emoji and some scripts need the last few.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b\u200e"
    "\u200f\u2028-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0d\ufeff\uffa0\ufff0-\ufffb"
    "\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
    "|[\u200c\u200d\ufe0e\ufe0f](?<![^\x00-\x7f\u200c\u200d].)"
)
_COLOURED = (
    *(Token.Keyword, Token.String, Token.Number, Token.Comment, Token.Operator.Word),
    *(Token.Name.Function, Token.Name.Class, Token.Name.Builtin, Token.Name.Decorator),
    *(Token.Name.Tag, Token.Generic.Heading, Token.Generic.Subheading),
)


def visible(text: str) -> str:
    """Remove terminal colour codes and CRs at line ends. Show other controls as code points."""
    return _show_code_points(_COLOUR_CODE.sub("", text)) if _HIDDEN.search(text) else text


def highlighted(lines: Sequence[str], *, path: str = "", language: str = "") -> list[Markup]:
    """Return the HTML for each line. The lexer is chosen by `language`, or else by `path`."""
    lines = [_show_code_points(line.removesuffix("\r")) for line in lines]
    file = PurePosixPath(path)
    lexer = _lexer(f"file{file.suffix}" if file.suffix else file.name, language)
    if lexer is None or any(len(line) > _MAX_LINE_LENGTH for line in lines):
        return list(map(escape, lines))
    pieces: list[list[str]] = [[]]
    for kind, text in lexer.get_tokens("\n".join(lines) + "\n"):
        style = _style(kind)
        for number, part in enumerate(text.split("\n")):
            if number:
                pieces.append([])
            if part:
                pieces[-1].append(
                    f'<i class="{style}">{escape(part)}</i>' if style else escape(part)
                )
    return [Markup("".join(line)) for line in pieces[: len(lines)]]


def _show_code_points(text: str) -> str:
    return _HIDDEN.sub(lambda found: f"<U+{ord(found[0]):04X}>", text)


@functools.cache
def _style(kind: tuple[str, ...]) -> str | None:
    return next((STANDARD_TYPES[each] for each in _COLOURED if kind[: len(each)] == each), None)


@functools.lru_cache(maxsize=256)
def _lexer(file_name: str, language: str) -> Lexer | None:
    try:
        if language:
            return get_lexer_by_name(language, stripnl=False)
        return get_lexer_for_filename(file_name, stripnl=False)
    except ClassNotFound:
        return None
