"""Reads a step's files one window at a time, so that large files stay fast."""

import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import attrs

from gauntlet import TRANSCRIPT_FILE

WINDOW_BYTES = 96 * 1024
LOGS = (TRANSCRIPT_FILE, "output.txt")

_WINDOW_LINES = {".jsonl": 150}
_MAX_LINES = 2000
_CALL_FILES = ("prompt.md", *LOGS)
_ATTEMPT_MARK = re.compile(r"^gauntlet: attempt (\d{1,9})\n", re.MULTILINE)


def files_in(folder: Path) -> dict[str, Path]:
    """The files in `folder`, by relative path. Links that point outside it are omitted."""
    inside = folder.resolve()
    return {
        path.relative_to(folder).as_posix(): path
        for path in sorted(folder.rglob("[!.]*"))
        if path.is_file() and path.resolve().is_relative_to(inside)
    }


def calls_among(files: dict[str, Path]) -> list[str]:
    """The subfolders that contain an agent call or a command's output, oldest first."""
    started: dict[str, int] = {}
    for name, path in files.items():
        if path.name in _CALL_FILES:
            call, written = name.rpartition("/")[0], path.stat().st_mtime_ns
            started[call] = min(started.get(call, written), written)
    return sorted(started, key=started.__getitem__)


@attrs.frozen
class Window:
    """Part of a file of `size` bytes, from `start`. It has whole lines, unless one is too long."""

    start: int
    size: int
    data: bytes

    @property
    def end(self) -> int:
        return self.start + len(self.data)

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")

    def lines(self) -> Iterator[tuple[int, bytes]]:
        offset = self.start
        for line in BytesIO(self.data):
            yield offset, line
            offset += len(line)

    def without_unfinished_line(self) -> "Window":
        """Leave out the file's last line if it is still being written, as if it were not there."""
        if self.end < self.size:
            return self
        whole = self.data[: self.data.rfind(b"\n") + 1]
        return Window(self.start, self.start + len(whole), whole)


def window_from(path: Path, start: int) -> Window:
    size = path.stat().st_size
    start = min(max(start, 0), size)
    lines = _read(path, start, WINDOW_BYTES)[: _WINDOW_LINES.get(path.suffix, _MAX_LINES)]
    if len(lines) > 1 and start + WINDOW_BYTES < size and not lines[-1].endswith(b"\n"):
        lines.pop()
    return Window(start, size, b"".join(lines))


def window_until(path: Path, end: int | None) -> Window:
    size = path.stat().st_size
    end = size if end is None else min(max(end, 0), size)
    start = max(end - WINDOW_BYTES, 0)
    lines = _read(path, start, end - start)
    whole = lines[1:] if start and len(lines) > 1 else lines
    data = b"".join(whole[-_WINDOW_LINES.get(path.suffix, _MAX_LINES) :])
    return Window(end - len(data), size, data)


def _read(path: Path, start: int, length: int) -> list[bytes]:
    with path.open("rb") as file:
        file.seek(start)
        return BytesIO(file.read(length)).readlines()


def by_attempt(output: str) -> list[tuple[int | None, str]]:
    """Split a step's output where attempts begin. The first part's attempt is not known."""
    first, *later = _ATTEMPT_MARK.split(output)
    return [(None, first), *zip(map(int, later[::2]), later[1::2], strict=True)]
