"""The line numbers in a unified diff."""

import re
from typing import Self

import attrs

__all__ = ["Hunk", "hunks_in"]

_HEADER = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


@attrs.frozen
class Hunk:
    """The `old` lines of a file that the `new` ones have replaced, numbered from 1.

    An empty range starts at the line that follows its place.
    """

    old: range
    new: range

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Return the hunk whose header `text` starts with, or None if it starts otherwise."""
        found = _HEADER.match(text)
        return cls(_lines(found[1], found[2]), _lines(found[3], found[4])) if found else None

    @property
    def header(self) -> str:
        """The line that starts this hunk in a diff."""
        return f"@@ -{_written(self.old)} +{_written(self.new)} @@"


def hunks_in(diff: str) -> list[Hunk]:
    """Return the hunks of `diff`, in order."""
    return [hunk for line in diff.split("\n") if (hunk := Hunk.parse(line))]


def _lines(start: str, count: str | None) -> range:
    # For no lines at all, a diff gives the number of the line before.
    length = int(count or 1)
    first = int(start) if length else int(start) + 1
    return range(first, first + length)


def _written(lines: range) -> str:
    return f"{lines.start if lines else lines.start - 1},{len(lines)}"
