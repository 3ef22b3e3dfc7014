"""The record of a piece of work, as a judge sees it and cites it: a diff and a trace."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal

import attrs

from gauntlet import Run

_URL = re.compile(r"""https?://[^\s"'<>`\\)]+""")
_WRITING_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit", "apply_patch", "StructuredOutput")
_DIFF_SIGN = re.compile(r"^[-+]", re.MULTILINE)


@attrs.frozen(kw_only=True)
class Citation:
    kind: Literal["diff", "trace"]
    ref: str = attrs.field(metadata={"doc": "A file's path in the diff, or an event's id: E12."})
    quote: str = attrs.field(metadata={"doc": "A line or two of it, copied exactly, or nothing."})


@attrs.frozen(kw_only=True)
class TraceEvent:
    """`web` has the addresses and the searches that a tool call names."""

    id: str
    step: str
    what: str
    text: str
    web: list[str] = attrs.Factory(list)


@attrs.frozen(slots=False)
class Evidence:
    diff: str
    trace: list[TraceEvent]

    @cached_property
    def files(self) -> dict[str, str]:
        """The diff of each file, by its path."""
        files: dict[str, str] = {}
        for piece in f"\n{self.diff}".split("\ndiff --git ")[1:]:
            path = _path_of(piece)
            files[path] = f"{files.get(path, '')}diff --git {piece.rstrip(chr(10))}\n"
        return files

    @cached_property
    def _events(self) -> dict[str, str]:
        return {event.id: f"{event.what}\n{event.text}" for event in self.trace}

    def source(self, citation: Citation) -> str | None:
        return (self.files if citation.kind == "diff" else self._events).get(citation.ref)

    def flaw(self, citation: Citation) -> str | None:
        """What is wrong with a citation, if anything."""
        source = self.source(citation)
        if source is None:
            return f"the {citation.kind} has no {citation.ref!r}"
        quote = _squeezed(citation.quote)
        if quote in _squeezed(source) or quote in _squeezed(_DIFF_SIGN.sub("", source)):
            return None
        return f"{citation.ref} does not hold the words {citation.quote!r}"

    def exhibits(self) -> Iterator[tuple[str, str]]:
        """All of the evidence, in pieces with a title."""
        yield "The files that changed", "\n".join(self.files) or "None."
        for path, text in self.files.items():
            yield f"The diff of {json.dumps(path, ensure_ascii=False)}", text
        web = [f"{e.id} ({e.what}): {target}" for e in self.trace for target in e.web]
        yield "The web addresses and searches in tool calls", "\n".join(web) or "None."
        for event in self.trace:
            yield f"Trace event {event.id}, in the step {event.step}", self._events[event.id]


def trace_of(run: Run, steps: Iterable[str]) -> list[TraceEvent]:
    """All that agents said and did in these steps, each conversation in one piece."""
    conversations = []
    for step in steps:
        for path in run.step_folder(step).rglob("events.jsonl"):
            with path.open("rb") as lines:
                if records := list(_records(lines)):
                    conversations.append((records[0]["at"], step, records))
    described = (
        (step, *description)
        for _, step, records in sorted(conversations, key=lambda each: each[:2])
        for description in filter(None, map(_describe, records))
    )
    return [
        TraceEvent(id=f"E{number}", step=step, what=what, text=text, web=web)
        for number, (step, what, text, web) in enumerate(described, 1)
    ]


def _records(lines: Iterable[bytes]) -> Iterator[Mapping[str, Any]]:
    for line in lines:
        # A driver that was killed may have left a torn line.
        with suppress(ValueError):
            yield json.loads(line)


def _describe(record: Mapping[str, Any]) -> tuple[str, str, list[str]] | None:
    match record:
        case {"kind": "Message", "text": text}:
            return "Says", text, []
        case {"kind": "ToolUse", "tool": tool, "input": given}:
            return f"Calls {tool}", _fields(given), _web(tool, given)
        case {"kind": "ToolResult", "output": output, "failed": failed}:
            return "Error" if failed else "Result", output, []
        case {"kind": "ToolDenied", "tool": tool, "input": given, "reason": reason}:
            return f"Denied {tool}", f"{_fields(given)}\nreason: {reason}", _web(tool, given)
    return None


def _fields(given: Mapping[str, Any]) -> str:
    return "\n".join(
        f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in given.items()
    )


def _web(tool: str, given: Mapping[str, Any]) -> list[str]:
    if tool == "WebSearch":
        return [f"search: {given.get('query')}"]
    return [] if tool in _WRITING_TOOLS else list(dict.fromkeys(_URL.findall(_fields(given))))


def _path_of(piece: str) -> str:
    """From `a/PATH b/PATH`, or the new name of a file that was moved."""
    names = piece.partition("\n")[0]
    if moved := re.search(r"^(?:rename|copy) to (.*)", piece, re.MULTILINE):
        return moved[1].strip('"')
    return names[len(names) // 2 + 1 :].strip('"').removeprefix("b/")


def _squeezed(text: str) -> str:
    return "".join(text.split())
