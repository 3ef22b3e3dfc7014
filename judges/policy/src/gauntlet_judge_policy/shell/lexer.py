"""Splits the text of plain commands into words and operators, by bash's rules of quoting.

tree-sitter-bash finds the compound statements and substitutions, but its words are not reliable:
it splits a word at a line continuation, and reads `a` `b` in backticks as one substitution.
"""

import codecs
import re
from collections.abc import Iterator
from typing import Protocol

from gauntlet_judge_policy.effects import UNKNOWN
from gauntlet_judge_policy.limits import check_depth
from gauntlet_judge_policy.shell.heredocs import MARKER
from gauntlet_judge_policy.shell.syntax import (
    Computed,
    Node,
    Parameter,
    Piece,
    Redirect,
    Substitution,
    Text,
    Unsupported,
    Word,
)

ANY_NUMBER = "[0-9]*"

_BLANK = re.compile(r"(?:[ \t]|\\\n)*")
_COMMENT = re.compile(r"#[^\n]*\n")
_OPERATOR = re.compile(r"&&|\|\||\|&?|&(?!>)|;|\n")
_HEREDOC = re.compile(rf"(\d*){MARKER}(\d+)")
_REDIRECT = re.compile(r"(\d*)(&>>?|<<<|<>|[<>]&|>>|>\||[<>](?![(<]))")
_PLAIN = re.compile(r"""[^ \t\n;&|<>()'"`$\\]+""")
_QUOTED = re.compile(r"""[^"`$\\]+""")
_SINGLE_QUOTED = re.compile(r"'([^']*)'")
_ANSI_QUOTED = re.compile(r"\$'((?:[^'\\]|\\.)*+)'", re.DOTALL)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*+)`", re.DOTALL)
_SIMPLE_OPERATION = r"(?:##?|%%?)[\w.*/:,=-]+|:[-+][\w./:%+@-]*"
_PARAMETER = re.compile(
    rf"\$([A-Za-z_]\w*|[\d@*#?$!-])|\$\{{(\w+)({_SIMPLE_OPERATION})?\}}", re.ASCII
)
_CONTINUED_NAME = re.compile(r"(?:\\\n)+\w")
_OPERATION = re.compile(r"\$\{((?:[^{}]|\{[^{}]*+\})*+)\}")
_HARMLESS_OPERATION = re.compile(r"#?(\w+)(?:\[[\w@*]+\])?(?:$|:?[-+?]|:\s*-?\d|[#%/^,])")
_ARITHMETIC = re.compile(r"\$\(\(((?:[^()]|\([^()]*+\))*+)\)\)")

Token = str | Word | Redirect


class ParseError(Exception):
    """The text is not valid shell, or uses syntax that is not supported."""


class Nested(Protocol):
    """Reads the scripts and heredocs inside a text."""

    def substitution(self, start: int) -> tuple[Node, int]:
        """The body of the `$(`, `<(` or `>(` at `start`, and where it ends."""

    def script(self, text: str) -> Node: ...

    def heredoc(self, number: int) -> Word: ...


class Lexer:
    def __init__(self, source: str, start: int, end: int, nested: Nested, depth: int = 0) -> None:
        check_depth(depth)
        self._source = source
        self._at = start
        self._end = end
        self._nested = nested
        self._depth = depth

    def tokens(self) -> Iterator[Token]:
        while self._take(_BLANK) and self._at < self._end:
            if self._take(_COMMENT):
                yield "\n"
            elif operator := self._take(_OPERATOR):
                yield operator[0]
            elif heredoc := self._take(_HEREDOC):
                yield Redirect("<<", self._nested.heredoc(int(heredoc[2])), heredoc[1])
            elif redirect := self._take(_REDIRECT):
                self._take(_BLANK)
                yield Redirect(redirect[2], self._word(), redirect[1])
            else:
                yield self._word()

    def interpolated(self, closer: str = "") -> Word:
        """Text in which only `$`, backticks and backslashes count, up to `closer` or the end."""
        pieces: list[Piece] = [Text("", quoted=True)]
        while (char := self._peek()) != closer:
            if not char:
                raise ParseError
            if plain := self._take(_QUOTED):
                pieces.append(Text(plain[0], quoted=True))
            elif char in "$`":
                pieces.append(self._expansion(quoted=True))
            elif char == "\\" and self._peek(2)[1:] in {"$", "`", "\\", "\n", closer}:
                pieces.append(self._escape())
            else:
                pieces.append(Text(self._skip(1), quoted=True))
        self._skip(len(closer))
        return tuple(pieces)

    def _word(self) -> Word:
        pieces: list[Piece] = []
        if self._peek() == "#":
            raise ParseError
        while more := self._pieces():
            pieces += more
        if not pieces or _is_irregular(pieces, self._peek()):
            raise ParseError
        return tuple(pieces)

    def _pieces(self) -> Word:
        """The next part of a word; nothing at its end."""
        if plain := self._take(_PLAIN):
            return (Text(plain[0], quoted=False),)
        if single := self._take(_SINGLE_QUOTED):
            return (Text(single[1], quoted=True),)
        if ansi := self._take(_ANSI_QUOTED):
            return (Text(unescape(ansi[1]), quoted=True),)
        char, pair = self._peek(), self._peek(2)
        if char == '"' or pair == '$"':
            self._skip(pair.index('"') + 1)
            return self.interpolated('"')
        if char == "\\":
            return (self._escape(),)
        if char in {"$", "`"} or pair in {"<(", ">("}:
            return (self._expansion(quoted=False),)
        return ()

    def _escape(self) -> Text:
        char = self._skip(2)[1:]
        return Text("", quoted=False) if char == "\n" else Text(char, quoted=True)

    def _expansion(self, *, quoted: bool) -> Piece:
        if parameter := self._take(_PARAMETER):
            if parameter[1] and _CONTINUED_NAME.match(self._source, self._at):
                raise ParseError
            name, is_bare = parameter[1] or parameter[2], bool(parameter[1])
            return Parameter(name, quoted, parameter[3] or "", is_bare)
        if arithmetic := self._take(_ARITHMETIC):
            return Computed(self._inside(arithmetic), ANY_NUMBER, quoted=True)
        if operation := self._take(_OPERATION):
            harmless = _HARMLESS_OPERATION.match(operation[1])
            subject = (
                Parameter(harmless[1], quoted) if harmless else Substitution(Unsupported(), quoted)
            )
            return Computed((subject, *self._inside(operation)), UNKNOWN, quoted)
        if backticks := self._take(_BACKTICKS):
            script = re.sub(r"\\([$`\\])", r"\1", backticks[1])
            return Substitution(self._nested.script(script), quoted)
        pair = self._peek(2)
        if pair in {"$(", "<(", ">("}:
            body, self._at = self._nested.substitution(self._at)
            return Substitution(body, quoted, as_file=pair != "$(")
        if pair in {"${", "$["} or pair[0] == "`" or self._peek(3) == "$\\\n":
            raise ParseError
        if pair in {"$,", "$}"} and not quoted:  # Brace expansion may put a name after the `$`.
            raise ParseError
        return Text(self._skip(1), quoted)

    def _inside(self, match: re.Match[str]) -> Word:
        # Process substitution or an unbalanced quote could hide a command here.
        if (
            "<(" in match[1]
            or ">(" in match[1]
            or match[1].count("'") % 2
            or match[1].count('"') % 2
        ):
            raise ParseError
        return Lexer(self._source, *match.span(1), self._nested, self._depth + 1).interpolated()

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._source, self._at, self._end):
            self._at = match.end()
        return match

    def _peek(self, count: int = 1) -> str:
        return self._source[self._at : min(self._at + count, self._end)]

    def _skip(self, count: int) -> str:
        text = self._peek(count)
        self._at += len(text)
        return text


def _is_irregular(pieces: list[Piece], following: str) -> bool:
    """Whether bash treats the word in a way of its own.

    It may not split a word that has a lone `$`. After a line continuation, digits may be the
    descriptor of the redirect that is `following`.
    """
    if Text("$", quoted=False) in pieces:
        return any(not (isinstance(piece, Text) or piece.quoted) for piece in pieces)
    return following in {"<", ">"} and Text("", quoted=False) in pieces


_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|[0-3][0-7]{2}|[abfnrtv\\'\"])|\\")


def unescape(text: str) -> str:
    """The meaning of backslashes in `$'...'` and to `printf`. A rare escape gives unknown text."""
    return _ESCAPE.sub(
        lambda escape: codecs.decode(escape[0], "unicode_escape") if escape[1] else UNKNOWN, text
    )
