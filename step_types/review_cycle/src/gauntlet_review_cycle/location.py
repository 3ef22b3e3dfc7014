"""Where a finding says that the defect is, and whether there is such a place."""

import re
from typing import Self

import attrs

from gauntlet import StepContext

_LOCATION = re.compile(
    r"(?P<path>[^:§]*?)\s*"
    r"(?:(?::\s*L?|#L)(?P<first>\d{1,9})(?:\s*[-,]\s*L?(?P<last>\d{1,9}))?\b.*"
    r"|(?::?\s*§|:+)\s*(?P<section>.*))?",
    re.DOTALL,
)
_MAX_CHARS = 1000


@attrs.frozen
class Location:
    """A whole file, its `lines` from a first to a last, or a section of it."""

    path: str
    lines: list[int] | None = None
    section: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _LOCATION.fullmatch(text[:_MAX_CHARS].strip(" `\n"))
        if found is None:
            return cls(text)
        path = found["path"].removeprefix("./")
        if found["first"]:
            return cls(path, sorted(map(int, (found["first"], found["last"] or found["first"]))))
        return cls(path, section=(found["section"] or "").strip().casefold() or None)

    def overlaps(self, other: "Location") -> bool:
        if self.path != other.path:
            return False
        if self.lines and other.lines:
            return self.lines[0] <= other.lines[1] and other.lines[0] <= self.lines[1]
        if self.section and other.section:
            shorter, longer = sorted((self.section, other.section), key=len)
            return f"{longer}.".startswith(f"{shorter}.")
        return not (self.lines or self.section) or not (other.lines or other.section)


def misplacement(text: str, ctx: StepContext, commits: list[str]) -> str | None:
    """Why the location is in none of the `commits`; None if it is in one."""
    location = Location.parse(text)
    path = location.path
    if path in ctx.artifacts.documents:
        path = ctx.artifacts.repo_path(path)
    shown = (ctx.git.query("cat-file", "-p", f"{commit}:{path}") for commit in commits)
    versions = [content for content in shown if content is not None] if path.isprintable() else []
    if not path or not versions:
        return "there is no such file"
    longest = max(content.count("\n") + 1 for content in versions)
    if location.lines and not 0 < location.lines[0] <= location.lines[1] <= longest:
        return f"the file has only {longest} line{'s' * (longest > 1)}"
    if location.section and not any(location.section in text.casefold() for text in versions):
        return "the file has no such section"
    return None
