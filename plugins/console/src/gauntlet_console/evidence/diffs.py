"""Parses a git diff into files and numbered lines. Long files are split into parts."""

import codecs
import functools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import attrs
from markupsafe import Markup

from gauntlet import Git, changes_between
from gauntlet.diffs import Hunk
from gauntlet_console.evidence.highlighting import highlighted

MAX_DIFF_BYTES = 20 * 1024 * 1024

_PART_LINES = 250
_NOTES = ("new file", "deleted file", "rename from", "copy from", "new mode")


@attrs.frozen
class Line:
    """A line of a diff. `old` and `new` are its line numbers before and after the change."""

    kind: Literal["added", "removed", "same", "hunk"]
    old: int | None
    new: int | None
    text: str


@attrs.define
class File:
    path: str
    notes: list[str] = attrs.Factory(list)
    lines: list[Line] = attrs.Factory(list)
    added: int = 0
    removed: int = 0

    @property
    def part_count(self) -> int:
        return math.ceil(len(self.lines) / _PART_LINES)

    def part(self, number: int) -> list[Line]:
        return self.lines[number * _PART_LINES : (number + 1) * _PART_LINES]

    def highlighted_part(self, number: int) -> Iterator[tuple[Line, Markup]]:
        """The lines of a part, with their HTML.

        The old and new sides are highlighted separately.
        """
        lines = self.part(number)
        old = iter(highlighted([line.text for line in lines if line.old], path=self.path))
        new = iter(highlighted([line.text for line in lines if line.new], path=self.path))
        for line in lines:
            before, after = line.old and next(old), line.new and next(new)
            yield line, after or before or Markup()


@attrs.frozen
class Diff:
    """A parsed diff. If it is too large to show, `text` is None and `files` is empty.

    `without` are the paths that it leaves out.
    """

    base: str
    head: str
    without: tuple[str, ...]
    stat: str
    text: str | None
    files: list[File]


@functools.lru_cache(maxsize=4)
def diff_between(root: Path, base: str, head: str, without: tuple[str, ...]) -> Diff:
    """Parse the diff. It can be cached because `base` and `head` are git object ids."""
    changes = changes_between(Git(root), base, head, without=without, max_bytes=MAX_DIFF_BYTES)
    files = sorted(_parse(changes.diff or ""), key=lambda file: file.path.startswith("."))
    return Diff(base, head, without, changes.stat, changes.diff, files)


def _parse(text: str) -> list[File]:
    files: list[File] = []
    old = new = 0
    for line in text.split("\n")[:-1]:
        if line.startswith("diff --git "):
            # The line has the same name twice. For a rename, a later header corrects it.
            names = line.removeprefix("diff --git ")
            files.append(file := File(_unquoted(names[len(names) // 2 + 1 :])[2:]))
        elif hunk := Hunk.parse(line):
            old, new = hunk.old.start, hunk.new.start
            file.lines.append(Line("hunk", None, None, line))
        elif not file.lines:
            _read_header(file, line)
        elif line.startswith("+"):
            file.lines.append(Line("added", None, new, line[1:]))
            new, file.added = new + 1, file.added + 1
        elif line.startswith("-"):
            file.lines.append(Line("removed", old, None, line[1:]))
            old, file.removed = old + 1, file.removed + 1
        elif not line.startswith("\\"):
            file.lines.append(Line("same", old, new, line[1:]))
            old, new = old + 1, new + 1
    return files


def _read_header(file: File, line: str) -> None:
    if line.startswith(("rename to ", "copy to ")):
        file.path = _unquoted(line.split(" ", 2)[2])
    elif line.startswith("Binary"):
        file.notes.append("binary")
    elif line.startswith(_NOTES):
        file.notes.append(line.removesuffix(" mode 100644"))


def _unquoted(name: str) -> str:
    """Undo the C-style quoting that git uses for unusual file names."""
    if not (name.startswith('"') and name.endswith('"')):
        return name
    return codecs.escape_decode(name[1:-1].encode())[0].decode(errors="replace")
