"""Converts Claude Code's `stream-json` output to agent events and a reply."""

import json
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from gauntlet import (
    AgentError,
    AgentEvent,
    Fault,
    Message,
    Metered,
    ProcessResult,
    SessionStarted,
    ToolResult,
    ToolUse,
    Usage,
)
from gauntlet_claude_code.errors import classify

# The sandbox also blocks telemetry and update checks. Those fail silently, and need no warning.
_DOWNLOAD_FAILED = re.compile(r"(?i)\b403\b|forbidden|allowlist|tunnel|proxy|from versions: none")


class Stream:
    def __init__(self, emit: Callable[[AgentEvent], None]) -> None:
        self.blocked = False
        self.denied_hosts: set[str] = set()
        self._emit = emit
        self._started = False
        self._result: Mapping[str, Any] | None = None
        self._error_code: str | None = None
        self._resets_at: datetime | None = None

    def feed(self, event: Mapping[str, Any]) -> None:
        match event:
            case {"type": "system", "subtype": "init", "session_id": session}:
                self._started = True
                _require_connected(event.get("mcp_servers", []))
                self._emit(SessionStarted(session))
            case {"type": "assistant", "message": {"model": "<synthetic>"}}:
                self._error_code = event.get("error")
            case {"type": "assistant" | "user", "message": {"content": [*blocks]}}:
                for block in blocks:
                    self._block(block, event)
            case {"type": "rate_limit_event", "rate_limit_info": {"status": status} as limit}:
                # An `overage` limit is a spending limit. It lasts until payment or the month's end.
                renews = status == "rejected" and limit.get("rateLimitType") != "overage"
                ends = limit.get("resetsAt") if renews else None
                self._resets_at = datetime.fromtimestamp(ends, UTC) if ends else None
            case {"type": "result"}:
                self._result = event
                if event.get("modelUsage"):
                    self._emit(Metered(_running_total(event), cumulative=True))

    def reply(self, process: ProcessResult) -> str:
        result = self._result
        if result is None:
            problem = f"claude exited {process.exit_code} with no result"
            fault: Fault = "unavailable" if self._started else "refused"
            raise AgentError(fault, ": ".join([problem, *process.tail[-3:]]))
        if result.get("subtype") == "error_max_structured_output_retries":
            return ""
        # A failure also has the subtype "success", and an interrupted CLI exits with 0.
        if result.get("is_error") or result.get("terminal_reason") != "completed":
            raise classify(result, self._error_code, self._resets_at)
        if "structured_output" in result:
            return json.dumps(result["structured_output"])
        return str(result.get("result") or "")

    def _block(self, block: object, event: Mapping[str, Any]) -> None:
        match block:
            case {"type": "text", "text": str(text)} if event["type"] == "assistant":
                self._emit(Message(text))
            case {"type": "tool_use", "name": str(tool), "input": dict(tool_input)}:
                self._emit(ToolUse(tool, tool_input))
            case {"type": "tool_result", "tool_use_id": str(call_id), **result}:
                content = result.get("content", "")
                if isinstance(content, list):
                    content = "\n".join(part.get("text", f"[{part['type']}]") for part in content)
                failed, output = bool(result.get("is_error")), str(content)
                invalid = failed and output.startswith("<tool_use_error>")
                refused = failed and _was_refused(call_id, event)
                if refused and not invalid:
                    self.blocked = True
                if _DOWNLOAD_FAILED.search(output):
                    self.denied_hosts.update(_blocked_hosts(event))
                ran = not invalid and not refused
                self._emit(ToolResult(output, failed=failed, ran=ran, call_id=call_id))


def _require_connected(servers: list[Mapping[str, str]]) -> None:
    """The CLI would silently continue without a server that failed to start."""
    for server in servers:
        if server["status"] != "connected":
            problem = f"the MCP server {server['name']!r} did not start ({server['status']})"
            raise AgentError("refused", f"{problem}; try its command or URL by hand")


def _was_refused(call_id: str, event: Mapping[str, Any]) -> bool:
    notes = event.get("tool_result_meta", [])
    return any(note.get("id") == call_id and "non_execution_kind" in note for note in notes)


def _blocked_hosts(event: Mapping[str, Any]) -> list[str]:
    notes = event.get("tool_result_meta", [])
    return [host.removesuffix(":443") for note in notes for host in note.get("blocked_hosts", [])]


def _running_total(result: Mapping[str, Any]) -> Usage:
    """Unlike `usage`, `modelUsage` includes sub-agents and earlier turns of the conversation."""

    def total(*keys: str) -> int:
        return sum(model.get(key, 0) for model in result["modelUsage"].values() for key in keys)

    return Usage(
        input_tokens=total("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"),
        output_tokens=total("outputTokens"),
        cached_input_tokens=total("cacheReadInputTokens"),
        cost_usd=result.get("total_cost_usd"),
    )
