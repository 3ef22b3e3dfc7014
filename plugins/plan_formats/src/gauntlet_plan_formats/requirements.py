"""Finding the ids of requirements in a text, with ranges such as `1.1-1.4` written out."""

import re
from collections.abc import Iterator

_LONGEST_RANGE = 100
_NUMBER = r"\d{1,6}(?:\.\d{1,6})*"
_TO = r"\s?(?:[-\u2013~\u301c\uff5e]|\.\.\.?)\s?"
_REFERENCE = re.compile(
    rf"(?<![A-Za-z\d.-])(?:(?P<prefix>[A-Z]+(?:-[A-Z]+)*)-?)?(?P<first>{_NUMBER})"
    rf"(?P<letter>[a-z](?![a-z]))?(?:{_TO}(?:(?P=prefix)-?)?(?P<last>{_NUMBER}))?"
)
_FUNCTIONAL = re.compile(r"N?FR(-.*)?")


def cited(text: str) -> list[str]:
    """Return the ids such as `FR-001` and `NFR-2` in any text."""
    references = _REFERENCE.finditer(text)
    return [
        name
        for reference in references
        if _FUNCTIONAL.fullmatch(reference["prefix"] or "")
        for name in _ids(reference)
    ]


def listed(text: str) -> list[str]:
    """Return the ids in a list of requirements. A bare number such as `1.2` becomes `FR-1.2`."""
    return [name for reference in _REFERENCE.finditer(text) for name in _ids(reference)]


def _ids(reference: re.Match[str]) -> Iterator[str]:
    prefix, first, last = reference["prefix"] or "FR", reference["first"], reference["last"]
    yield f"{prefix}-{first}{reference['letter'] or ''}"
    if last:
        parent, dot, start = first.rpartition(".")
        other_parent, _, end = last.rpartition(".")
        if other_parent not in (parent, ""):
            yield f"{prefix}-{last}"
        elif int(end) - int(start) <= _LONGEST_RANGE:
            for number in range(int(start) + 1, int(end) + 1):
                yield f"{prefix}-{parent}{dot}{number:0{len(start)}}"
