"""Reads a step's files one window at a time, so that large files stay fast."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

from gauntlet import (
    TRANSCRIPT_FILE,
    AgentEvent,
    Message,
    ToolDenied,
    ToolResult,
    ToolUse,
    TranscriptEntry,
    one_line,
)
from gauntlet.formatting import format_tool_call

WINDOW_BYTES = 96 * 1024
LOGS = (TRANSCRIPT_FILE, "output.txt")

_WINDOW_LINES = {".jsonl": 150}
_MAX_LINES = 2000
_CALL_FILES = ("prompt.md", *LOGS)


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
        for line in self.data.splitlines(keepends=True):
            yield offset, line
            offset += len(line)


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
        return file.read(length).splitlines(keepends=True)


@attrs.frozen
class Entry:
    """Of a transcript. `kind` is `says`, `data`, `call`, `result`, `error` or `denied`."""

    offset: int
    kind: str
    title: str
    text: str
    at: str | None = None


def transcript_in(window: Window) -> Iterator[Entry]:
    for offset, line in window.lines():
        if entry := TranscriptEntry.parse(line):
            if shown := _describe(entry.event):
                yield Entry(offset, *shown, entry.at.isoformat())
        # The last line may be one that is still being written.
        elif line.endswith(b"\n") or window.end < window.size:
            yield Entry(offset, "result", "Part of a long event", line.decode(errors="replace"))


def fields(tool_input: dict[str, Any]) -> str:
    return "\n".join(f"{name}: {_as_text(value)}" for name, value in tool_input.items())


def _describe(event: AgentEvent) -> tuple[str, str, str] | None:
    match event:
        case Message(text):
            data = _as_data(text)
            return ("data", "", data) if data else ("says", "", text)
        case ToolUse(tool, tool_input):
            return "call", format_tool_call(tool, tool_input), fields(tool_input)
        case ToolResult(output, failed):
            title = one_line(output[:400], 100) or "No output"
            return "error" if failed else "result", title, output
        case ToolDenied(tool, tool_input, reason):
            return "denied", format_tool_call(tool, tool_input), reason
    return None


def _as_data(text: str) -> str | None:
    try:
        return _as_text(json.loads(text)) if text.startswith("{") else None
    except (ValueError, RecursionError):
        return None


def _as_text(value: object) -> str:
    if not isinstance(value, str):
        return json.dumps(value, indent=2, ensure_ascii=False)
    return f"\n{value}" if "\n" in value else value
