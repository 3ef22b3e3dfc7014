"""Extracts the heredocs from a script, so that the grammar never sees their bodies.

tree-sitter-bash ends some heredocs early and regroups the commands around others. A body can also
be very large. So each heredoc is replaced by a numbered marker. A match is only a guess until the
lexer finds its marker in a place where a redirect is valid.
"""

import re
from collections import defaultdict, deque
from collections.abc import Collection

import attrs

from gauntlet_judge_policy.limits import MAX_CODE_CHARS, check_size

MARKER = "<\0"

_OPENER = re.compile(
    r"""(?<![<\\])<<(?P<dash>-?)[ \t]*
    (?P<quote>['"]?)(?P<escape>\\?)(?P<name>[\w.!@%+-]+)(?P=quote)(?=[\s;&|<>)]|$)""",
    re.VERBOSE,
)
# A line that ends inside a quote or a substitution does not start the body.
_BALANCED = re.compile(r"""(?:[^'"`(\\]|\\.|'[^']*'|"(?:[^"`(\\]|\\.)*+"|\([^'"`()]*\))*+""")
_MAX_LINE_CHARS = 2_000


@attrs.frozen
class Heredoc:
    body: str
    terminator: str
    quoted: bool

    @property
    def may_end_early(self) -> bool:
        """Inside `$( )` bash also ends it at `EOF)`, and it joins lines unless it is quoted."""
        lines = "\n" + (self.body if self.quoted else self.body.replace("\\\n", ""))
        return any(f"\n{self.terminator}{after}" in lines for after in ")\n")


def extract(script: str, *, keep: Collection[int] = ()) -> tuple[str, dict[int, Heredoc]]:
    """Return the script with markers, and the heredocs by number. Those in `keep` stay in place.

    A heredoc's number is its offset in `script`.
    """
    if "<<" not in script:
        return script, {}
    lines = _Lines(script)
    code, heredocs, size = [], {}, 0
    while lines.remain():
        offset, line = lines.take()
        done, size = 0, size + len(line) + 1
        check_size(size, MAX_CODE_CHARS)
        for opener in _OPENER.finditer(line if len(line) <= _MAX_LINE_CHARS else ""):
            number = offset + opener.start()
            if number in keep or not _BALANCED.fullmatch(line, opener.end()):
                continue
            body = lines.take_until(opener["name"], strip_tabs=bool(opener["dash"]))
            if body is not None:
                quoted = bool(opener["quote"] or opener["escape"])
                heredocs[number] = Heredoc(body, opener["name"], quoted)
                code += [line[done : opener.start()], f"{MARKER}{number} "]
                done = opener.end()
        code += [line[done:], "\n"]
    return "".join(code), heredocs


class _Lines:
    """A queue of lines. It has an index, so that looking for a terminator is fast."""

    def __init__(self, script: str) -> None:
        self._lines = script.split("\n")
        self._next = self._offset = 0
        self._exact: defaultdict[str, deque[int]] = defaultdict(deque)
        self._untabbed: defaultdict[str, deque[int]] = defaultdict(deque)
        for number, line in enumerate(self._lines):
            if " " not in line:
                self._exact[line].append(number)
                self._untabbed[line.lstrip("\t")].append(number)

    def remain(self) -> bool:
        return self._next < len(self._lines)

    def take(self) -> tuple[int, str]:
        offset, line = self._offset, self._lines[self._next]
        self._next += 1
        self._offset += len(line) + 1
        return offset, line

    def take_until(self, terminator: str, *, strip_tabs: bool) -> str | None:
        ends = (self._untabbed if strip_tabs else self._exact)[terminator]
        while ends and ends[0] < self._next:
            ends.popleft()
        if not ends:
            return None
        *body, _ = (self.take()[1] for _ in range(self._next, ends[0] + 1))
        return "".join((line.lstrip("\t") if strip_tabs else line) + "\n" for line in body)
