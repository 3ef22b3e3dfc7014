"""The files that one agent call leaves behind, written as it goes. Text arrives redacted."""

import json
from datetime import UTC, datetime
from pathlib import Path

from gauntlet._contracts.agent_events import (
    TRANSCRIPT_FILE,
    AgentEvent,
    Message,
    ToolDenied,
    ToolResult,
    ToolUse,
    TranscriptEntry,
)
from gauntlet._contracts.text import fenced, one_line, write_text

_SHOWN_CHARS = 4000


class Transcript:
    """`prompt.md`, a readable `transcript.md`, `events.jsonl`, and the CLI's own `stream.log`."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self.path = folder / "transcript.md"

    def save_prompt(self, prompt: str) -> None:
        """`prompt.md` is the latest prompt; earlier ones are numbered."""
        latest = self._folder / "prompt.md"
        if latest.exists():
            earlier = len(list(self._folder.glob("prompt-*.md")))
            latest.replace(self._folder / f"prompt-{earlier + 1}.md")
        write_text(latest, prompt)

    def heading(self, title: str) -> None:
        self._append("transcript.md", f"# {title}\n")

    def section(self, title: str, text: str) -> None:
        if len(text) > _SHOWN_CHARS:
            text = f"{text[:_SHOWN_CHARS]}\n… {len(text) - _SHOWN_CHARS:,} more characters"
        self._append("transcript.md", fenced(title, text) + "\n")

    def event(self, event: AgentEvent) -> None:
        self._append(TRANSCRIPT_FILE, TranscriptEntry(datetime.now(UTC), event).as_line())
        match event:
            case Message(text):
                self._append("transcript.md", f"## Says\n\n{text}\n")
            case ToolUse(tool, tool_input):
                self.section(f"Calls {tool}", json.dumps(tool_input, indent=2, ensure_ascii=False))
            case ToolResult(output, failed):
                self.section("Error" if failed else "Result", output)
            case ToolDenied(tool, _, reason):
                self._append("transcript.md", f"## The judge denies {tool}\n\n{one_line(reason)}\n")

    def raw(self, line: str) -> None:
        self._append("stream.log", line)

    def _append(self, name: str, text: str) -> None:
        with (self._folder / name).open("a", encoding="utf-8", errors="replace") as file:
            file.write(text + "\n")
