"""The entries of an agent's transcript, as a page shows them."""

import json
from collections.abc import Iterator
from typing import Any

import attrs

from gauntlet import (
    AgentEvent,
    Message,
    StepState,
    ToolDenied,
    ToolResult,
    ToolUse,
    TranscriptEntry,
    one_line,
)
from gauntlet.formatting import as_on_a_terminal, format_tool_call
from gauntlet_console.evidence.logs import Window


@attrs.frozen
class Entry:
    """`kind` is `says`, `data`, `call`, `result`, `error` or `denied`.

    `attempt` is the number of the step's attempt that it belongs to, if that is known.
    """

    offset: int
    kind: str
    title: str
    text: str
    at: str | None = None
    attempt: int | None = None


def entries_in(window: Window, step: StepState) -> Iterator[Entry]:
    for offset, line in window.lines():
        entry = TranscriptEntry.parse(line)
        if entry is None:
            yield Entry(offset, "result", "Part of a long event", line.decode(errors="replace"))
        elif shown := _describe(entry.event):
            attempt = sum(each.started <= entry.at for each in step.attempts)
            yield Entry(offset, *shown, entry.at.isoformat(), attempt or None)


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
            shown = as_on_a_terminal(output)
            title = one_line(shown[:400], 100) or "No output"
            return "error" if failed else "result", title, shown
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
