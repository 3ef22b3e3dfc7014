"""Turns a word into the arguments that a program would get. Globs are left as they are."""

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from itertools import pairwise

from gauntlet_judge_policy.effects import UNKNOWN
from gauntlet_judge_policy.limits import Budget
from gauntlet_judge_policy.shell.lexer import ANY_NUMBER
from gauntlet_judge_policy.shell.syntax import (
    Computed,
    Parameter,
    Piece,
    Substitution,
    Text,
    Unsupported,
    Word,
)

Evaluate = Callable[[Parameter | Substitution | Computed], str]

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=", re.ASCII)
_TILDE = re.compile(r"^([A-Za-z_]\w*=)?~([^/]*)")
_RANGE = re.compile(r"(-?\d{1,9})\.\.(-?\d{1,9})|(\w)\.\.(\w)", re.ASCII)
_OPEN, _COMMA, _CLOSE = (Text(char, quoted=False) for char in "{,}")
_IRREGULAR: Word = (Substitution(Unsupported(), quoted=False),)
_MAX_RANGE = 30
_MAX_TRIMMED_CHARS = 300


def is_assignment(word: Word) -> bool:
    first = word[0]
    return isinstance(first, Text) and not first.quoted and bool(_ASSIGNMENT.match(first.text))


def has_braces(word: Word) -> bool:
    return any(isinstance(piece, Text) and not piece.quoted and "{" in piece.text for piece in word)


def expand_unsplit(word: Word, evaluate: Evaluate) -> str:
    """Expand a word without splitting it, as in an assignment or a heredoc."""
    return "".join(
        piece.text if isinstance(piece, Text) else evaluate(piece) for piece in _tilde(word)
    )


def expand_fields(word: Word, evaluate: Evaluate, budget: Budget) -> list[str]:
    return [field for each in _braces(word, budget) for field in _split(_tilde(each), evaluate)]


def operate(value: str, operation: str) -> str:
    """Apply `${name:-text}`, `${name:+text}`, or a trim with `%`, `%%`, `#` or `##`."""
    if not operation:
        return value
    if re.search(r"[\0*?[]", value) or len(value) > _MAX_TRIMMED_CHARS:
        return UNKNOWN
    if operation.startswith(":-"):
        return value or operation[2:]
    if operation.startswith(":+"):
        return value and operation[2:]
    return _trimmed(value, operation)


def _trimmed(value: str, trim: str) -> str:
    pattern = trim.lstrip("#%")
    cuts = [(value[:at], value[at:]) for at in range(len(value) + 1)]
    if trim.startswith("%"):
        cuts = [(tail, head) for head, tail in reversed(cuts)]
    kept = [rest for cut, rest in cuts if fnmatchcase(cut, pattern)] or [value]
    return kept[-1] if trim[1] in "#%" else kept[0]


def _tilde(word: Word) -> Word:
    first = word[0] if word else None
    if not isinstance(first, Text) or first.quoted or not (tilde := _TILDE.match(first.text)):
        return word
    home = Parameter({"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(tilde[2], ""), quoted=True)
    start = home if home.name else Text(f"/home/{tilde[2]}", quoted=True)
    before, after = tilde[1] or "", first.text[tilde.end() :]
    return (Text(before, quoted=False), start, Text(after, quoted=False), *word[1:])


def _split(word: Word, evaluate: Evaluate) -> Iterator[str]:
    field, started, may_split = "", False, False
    for piece in word:
        value = piece.text if isinstance(piece, Text) else evaluate(piece)
        if isinstance(piece, Text) or piece.quoted:
            field, started = field + value, started or piece.quoted
            continue
        may_split = may_split or UNKNOWN in value
        first, *others = re.split(r"[ \t\n]+", value)
        field += first
        for other in others:
            if field or started:
                yield field
            field, started = other, False
    if field or started:
        yield field
    if may_split:
        yield UNKNOWN


def _braces(word: Word, budget: Budget) -> Iterator[Word]:
    if not has_braces(word):
        yield word
        return
    pending = [tuple(part for piece in word for part in _isolate_braces(piece))]
    while pending:
        word = pending.pop()
        budget.spend(1 + len(word) // 4)
        if found := _first_alternatives(word):
            start, end, alternatives = found
            pending += (word[:start] + each + word[end:] for each in reversed(alternatives))
        else:
            yield _without_lengthened_names(word)


def _without_lengthened_names(word: Word) -> Word:
    """Braces expand first, so `$x{a,b}` means `$xa $xb`, and those are unknown."""
    for piece, following in pairwise(word):
        is_open = isinstance(piece, Parameter) and piece.is_bare and not piece.quoted
        if is_open and isinstance(following, Text) and re.match(r"\w", following.text):
            return _IRREGULAR
    return word


def _isolate_braces(piece: Piece) -> list[Piece]:
    if not isinstance(piece, Text) or piece.quoted:
        return [piece]
    return [Text(part, quoted=False) for part in re.split("([{,}])", piece.text) if part]


def _first_alternatives(word: Word) -> tuple[int, int, list[Word]] | None:
    """Return the span of the first brace group that opens, and the words that it expands to."""
    groups: list[list[int]] = []
    first: tuple[int, int, list[Word]] | None = None
    for index, piece in enumerate(word):
        if piece == _OPEN:
            groups.append([index])
        elif piece == _COMMA and groups:
            groups[-1].append(index)
        elif piece == _CLOSE and not groups and _COMMA in word[:index] and first is None:
            # bash may take an earlier `}` as text, and close a group here: `{a},b}`.
            return 0, len(word), [_IRREGULAR]
        elif piece == _CLOSE and groups:
            marks = groups.pop()
            parts = [word[a + 1 : b] for a, b in zip(marks, [*marks[1:], index], strict=True)]
            if alternatives := parts if len(parts) > 1 else _range(parts[0]):
                is_first = first is None or marks[0] < first[0]
                first = (marks[0], index + 1, alternatives) if is_first else first
    return first


def _range(inside: Word) -> list[Word]:
    if len(inside) != 1 or not isinstance(inside[0], Text) or ".." not in inside[0].text:
        return []
    ends = _RANGE.fullmatch(inside[0].text)
    if ends is None:
        values = [UNKNOWN]
    elif ends[3]:
        low, high = sorted((ord(ends[3]), ord(ends[4])))
        values = [chr(code) for code in range(low, high + 1)]
    else:
        low, high = sorted((int(ends[1]), int(ends[2])))
        is_short = high - low <= _MAX_RANGE
        values = [str(number) for number in range(low, high + 1)] if is_short else [ANY_NUMBER]
    return [(Text(value, quoted=True),) for value in values]
