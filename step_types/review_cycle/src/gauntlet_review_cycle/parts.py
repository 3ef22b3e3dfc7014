"""Splitting a diff into parts that each fit in one prompt."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import attrs

from gauntlet.diffs import Hunk
from gauntlet_review_cycle import PART_KB
from gauntlet_review_cycle.diffs import Diff, FileDiff

T = TypeVar("T")

# A piece of a hunk leaves room in its part for the headers.
_PIECES_PER_PART = 8
_BYTES_PER_CHARACTER = 4


@attrs.frozen
class Part:
    """The `files` of part `number`, out of `count`, of the `diff`. Each has at most `kb` KiB."""

    diff: Diff
    files: list[FileDiff]
    kb: int
    number: int = 1
    count: int = 1

    @property
    def text(self) -> str:
        return "".join(file.text for file in self.files)

    def key(self, call: str) -> str:
        """It names the size, so that a stored reply never stands for a part with other code."""
        if self.count == 1:
            return call
        suffix = "" if self.kb == PART_KB else f"-{self.kb}k"
        return f"{call}/part-{self.number}{suffix}"


def sizes_in(keys: Iterable[str], call: str) -> list[int]:
    """Return the sizes of the parts of `call` that have one of these `keys`."""
    pattern = re.compile(rf"{re.escape(call)}/part-\d+(?:-(\d+)k)?")
    return sorted({int(found[1] or PART_KB) for found in map(pattern.fullmatch, keys) if found})


def size(text: str) -> int:
    return len(text.encode())


def split(diff: Diff, kb: int) -> list[Part]:
    """Return the parts. A file is divided only if it is too large for a part of its own."""
    limit = kb * 1024
    pieces = (piece for file in diff.files for piece in _pieces_of_file(file, limit))
    groups = list(_pack(pieces, lambda piece: size(piece.text), limit))
    return [Part(diff, files, kb, number, len(groups)) for number, files in enumerate(groups, 1)]


def pieces_of_hunk(hunk: str, limit: int) -> Iterator[str]:
    """Yield the hunk as hunks of about `limit` bytes, each with its own line numbers."""
    whole = Hunk.parse(hunk)
    if whole is None or size(hunk) <= limit:
        yield hunk
        return
    old, new, starts_line = whole.old.start, whole.new.start, True
    longest = limit // _BYTES_PER_CHARACTER
    line_or_piece = re.compile(rf"[^\n]{{0,{longest}}}\n|[^\n]{{1,{longest}}}")
    for lines in _pack(line_or_piece.findall(hunk.partition("\n")[2]), size, limit):
        text = "".join(lines)
        # The rest of a very long line gets the sign of a remark, so it is not read as a new line.
        text = text if starts_line else f"\\ The line goes on: {text}"
        signs = [line[:1] for line in text.split("\n")]
        removed, added = (signs.count(sign) + signs.count(" ") for sign in "-+")
        starts_line = text.endswith("\n")
        piece = Hunk(range(old, old + removed), range(new, new + added))
        yield f"{piece.header}\n{text}" + ("" if starts_line else "\n")
        old, new = piece.old.stop, piece.new.stop


def _pieces_of_file(file: FileDiff, limit: int) -> Iterator[FileDiff]:
    if size(file.text) <= limit:
        yield file
        return
    header, hunks = file.split()
    pieces = (piece for hunk in hunks for piece in pieces_of_hunk(hunk, limit // _PIECES_PER_PART))
    for group in _pack(pieces, size, limit - size(header)):
        yield attrs.evolve(file, text=header + "".join(group))


def _pack(items: Iterable[T], size_of: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """Yield the items in order, in groups that are as large as the `limit` allows."""
    group, used = list[T](), 0
    for item in items:
        if group and used + size_of(item) > limit:
            yield group
            group, used = [], 0
        group.append(item)
        used += size_of(item)
    if group:
        yield group
