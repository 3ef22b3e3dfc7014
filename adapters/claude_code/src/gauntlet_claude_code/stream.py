"""Claude Code's `stream-json` output, as normalised events and a reply."""

import json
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


class Stream:
    def __init__(self, emit: Callable[[AgentEvent], None]) -> None:
        self._emit = emit
        self._started = False
        self._result: Mapping[str, Any] | None = None
        self._error_code: str | None = None
        self._limit_ends: datetime | None = None

    def feed(self, event: Mapping[str, Any]) -> None:
        match event:
            case {"type": "system", "subtype": "init", "session_id": session}:
                self._started = True
                self._emit(SessionStarted(session))
            case {"type": "assistant", "message": {"model": "<synthetic>"}}:
                self._error_code = event.get("error")
            case {"type": "assistant" | "user", "message": {"content": [*blocks]}}:
                for block in blocks:
                    self._block(block, from_model=event["type"] == "assistant")
            case {"type": "rate_limit_event", "rate_limit_info": {"status": status} as limit}:
                ends = limit.get("resetsAt") if status == "rejected" else None
                self._limit_ends = datetime.fromtimestamp(ends, UTC) if ends else None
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
        # A failure, too, has the subtype "success", and an interrupt exits 0.
        if result.get("is_error") or result.get("terminal_reason") != "completed":
            raise classify(result, self._error_code, self._limit_ends)
        if "structured_output" in result:
            return json.dumps(result["structured_output"])
        return str(result.get("result") or "")

    def _block(self, block: object, *, from_model: bool) -> None:
        match block:
            case {"type": "text", "text": str(text)} if from_model:
                self._emit(Message(text))
            case {"type": "tool_use", "name": str(tool), "input": dict(tool_input)}:
                self._emit(ToolUse(tool, tool_input))
            case {"type": "tool_result", **result}:
                content = result.get("content", "")
                if isinstance(content, list):
                    content = "\n".join(part.get("text", f"[{part['type']}]") for part in content)
                self._emit(ToolResult(str(content), failed=bool(result.get("is_error"))))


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
