"""Converts Codex's `--json` output to agent events and a reply."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from gauntlet import (
    AgentError,
    Halt,
    Message,
    Metered,
    ProcessResult,
    SessionStarted,
    ToolResult,
    ToolUse,
    Turn,
    Usage,
)
from gauntlet_codex.errors import classify, classify_start
from gauntlet_codex.session_file import commands, error_code


class Stream:
    """`feed` raises, which ends the process, if the session is wrong or the hooks do not work."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._thread: str | None = None
        self._completed = False
        self._reply = ""
        self._error = ""
        self._announced: set[str] = set()
        self._commands: list[tuple[str, str, bool]] = []

    def feed(self, event: Mapping[str, Any]) -> None:
        emit = self._turn.emit
        match event:
            case {"type": "thread.started", "thread_id": thread}:
                if self._turn.session not in (None, thread):
                    raise AgentError("session_lost", "codex began a new conversation instead")
                self._thread = thread
                emit(SessionStarted(thread))
            case {"type": "item.started" | "item.completed", "item": item}:
                if item["type"] != "error":
                    self._require_check_in()
                    self._item(item, completed=event["type"] == "item.completed")
            case {"type": "turn.completed", "usage": usage}:
                self._require_check_in()
                self._completed = True
                emit(Metered(_running_total(usage), cumulative=True))
            case {"type": "turn.failed", "error": {"message": text}} | {"message": text}:
                self._error = text

    def reply(self, process: ProcessResult, home: Path) -> str:
        if self._completed:
            return self._reply
        if self._thread is None:
            raise classify_start(" ".join(process.tail[-5:]))
        message = self._error or f"codex exited {process.exit_code} with no result"
        raise classify(message, error_code(home, self._thread, message))

    def commands(self, home: Path) -> Iterator[tuple[str, str, bool]]:
        """Yield (command, output, failed) from the session file and events. Each misses some."""
        if self._thread:
            yield from commands(home, self._thread)
        yield from self._commands

    def _require_check_in(self) -> None:
        if self._turn.gate and self._turn.gate.check_in is None:
            raise Halt(
                "judge_deny",
                "codex's hooks did not reach the judge, so it was stopped; resume, and if this "
                "happens again, install a version of Codex that Gauntlet supports",
            )

    def _item(self, item: Mapping[str, Any], *, completed: bool) -> None:
        if item["type"] == "agent_message" and completed:
            self._reply = item["text"]
            self._turn.emit(Message(self._reply))
        elif call := _tool_use(item):
            if item["id"] not in self._announced:
                self._announced.add(item["id"])
                self._turn.emit(call)
            if completed:
                output = item.get("aggregated_output") or _mcp_text(item) or item.get("error")
                failed = item.get("status") != "completed"
                ran = item.get("status") != "declined"
                self._turn.emit(ToolResult(str(output or ""), failed=failed, ran=ran))
                if item["type"] == "command_execution":
                    self._commands.append((item["command"], str(output), failed))


def _tool_use(item: Mapping[str, Any]) -> ToolUse | None:
    match item:
        case {"type": "command_execution", "command": command}:
            return ToolUse("Bash", {"command": command})
        case {"type": "file_change", "changes": changes}:
            return ToolUse("apply_patch", {"path": ", ".join(c["path"] for c in changes)})
        case {"type": "mcp_tool_call", "server": server, "tool": tool}:
            return ToolUse(f"mcp__{server}__{tool}", item.get("arguments") or {})
    return None


def _mcp_text(item: Mapping[str, Any]) -> str:
    parts = (item.get("result") or {}).get("content", [])
    return "\n".join(part.get("text", f"[{part['type']}]") for part in parts)


def _running_total(usage: Mapping[str, int]) -> Usage:
    return Usage(
        input_tokens=usage["input_tokens"],
        output_tokens=usage["output_tokens"],
        cached_input_tokens=usage.get("cached_input_tokens", 0),
    )
