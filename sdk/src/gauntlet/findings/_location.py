"""The location of a finding."""

import re
from typing import Self

import attrs

_LOCATION = re.compile(
    r"(?P<path>[^:§]*?)\s*"
    r"(?:(?::\s*L?|#L)(?P<first>\d{1,9})(?:\s*[-,]\s*L?(?P<last>\d{1,9}))?\b.*"
    r"|(?::?\s*§|:+)\s*(?P<section>.*))?",
    re.DOTALL,
)
_MAX_CHARS = 1000


@attrs.frozen
class Location:
    """A whole file, a range of `lines` in it (the first and the last), or a `section` of it."""

    path: str
    lines: list[int] | None = None
    section: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse `FILE`, `FILE:LINE`, `FILE:FIRST-LAST` or `FILE:§SECTION`. It never raises."""
        found = _LOCATION.fullmatch(text[:_MAX_CHARS].strip(" `\n"))
        if found is None:
            return cls(text)
        path = found["path"].removeprefix("./")
        if found["first"]:
            return cls(path, sorted(map(int, (found["first"], found["last"] or found["first"]))))
        return cls(path, section=(found["section"] or "").strip().casefold() or None)

    def overlaps(self, other: "Location") -> bool:
        """Return whether two locations share a line or a section, or one is the whole file."""
        if self.path != other.path:
            return False
        if self.lines and other.lines:
            return self.lines[0] <= other.lines[1] and other.lines[0] <= self.lines[1]
        if self.section and other.section:
            shorter, longer = sorted((self.section, other.section), key=len)
            return f"{longer}.".startswith(f"{shorter}.")
        return not (self.lines or self.section) or not (other.lines or other.section)
