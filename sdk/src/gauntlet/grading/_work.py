"""The work that is graded: a diff, and a trace of what agents did."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Literal

import attrs

from gauntlet import (
    TRANSCRIPT_FILE,
    AgentEvent,
    Message,
    Run,
    ToolDenied,
    ToolResult,
    ToolUse,
    read_transcript,
)

_URL = re.compile(r"""https?://[^\s"'<>`\\)]+""")
_WRITING_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit", "apply_patch", "StructuredOutput")
_DIFF_SIGN = re.compile(r"^[-+]", re.MULTILINE)


@attrs.frozen(kw_only=True)
class Citation:
    """A reference to a file in the diff, or to an event in the trace, with a quote from it."""

    kind: Literal["diff", "trace"]
    ref: str = attrs.field(metadata={"doc": "A file's path in the diff, or an event's id: E12."})
    quote: str = attrs.field(metadata={"doc": "A line or two of it, copied exactly."})


@attrs.frozen(kw_only=True)
class TraceEvent:
    """One thing that an agent said or did. `web` lists the URLs and searches in a tool call."""

    id: str
    step: str
    what: str
    text: str
    web: list[str] = attrs.Factory(list)


@attrs.frozen(slots=False)
class GradedWork:
    """The work to grade: a unified `diff`, and the `trace` of the agents that made it."""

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
        """Return the text that a citation refers to, or None if there is none."""
        return (self.files if citation.kind == "diff" else self._events).get(citation.ref)

    def citation_error(self, citation: Citation) -> str | None:
        """Return why a citation is invalid, or None if its source holds its quote."""
        source = self.source(citation)
        if source is None:
            return f"the {citation.kind} has no {citation.ref!r}"
        # A file's name is in its diff whatever the file holds, and so shows nothing.
        name = rf"diff --git|(\b[ab]/)?{re.escape(citation.ref)}"
        if not re.search(r"\w", re.sub(name, "", citation.quote)):
            return f"the citation of {citation.ref} quotes no words of it"
        quote = _without_spaces(citation.quote)
        if quote in _without_spaces(source) or quote in _without_spaces(_DIFF_SIGN.sub("", source)):
            return None
        return f"{citation.ref} does not hold the words {citation.quote!r}"

    def sections(self) -> Iterator[tuple[str, str]]:
        """Yield the whole work as pairs of a title and a text, for a prompt."""
        yield "The files that changed", "\n".join(self.files) or "None."
        for path, text in self.files.items():
            yield f"The diff of {json.dumps(path, ensure_ascii=False)}", text
        web = [f"{e.id} ({e.what}): {target}" for e in self.trace for target in e.web]
        yield "The web addresses and searches in tool calls", "\n".join(web) or "None."
        for event in self.trace:
            yield f"Trace event {event.id}, in the step {event.step}", self._events[event.id]


def read_trace(run: Run, steps: Iterable[str]) -> list[TraceEvent]:
    """Return what agents said and did in the `steps` with these keys, one call after another."""
    conversations = [
        (entries[0].at, step, entries)
        for step in steps
        for path in run.step_folder(step).rglob(TRANSCRIPT_FILE)
        if (entries := list(read_transcript(path.parent)))
    ]
    described = (
        (step, *description)
        for _, step, entries in sorted(conversations, key=lambda each: each[:2])
        for description in filter(None, (_describe(entry.event) for entry in entries))
    )
    return [
        TraceEvent(id=f"E{number}", step=step, what=what, text=text, web=web)
        for number, (step, what, text, web) in enumerate(described, 1)
    ]


def _describe(event: AgentEvent) -> tuple[str, str, list[str]] | None:
    match event:
        case Message(text):
            return "Says", text, []
        case ToolUse(tool, given):
            return f"Calls {tool}", _fields(given), _web(tool, given)
        case ToolResult(output, failed):
            return "Error" if failed else "Result", output, []
        case ToolDenied(tool, given, reason):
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


def _without_spaces(text: str) -> str:
    return "".join(text.split())
