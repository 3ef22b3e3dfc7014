"""One invocation of `pi` for each turn. It has no sandbox, so the judge is all that holds it."""

import json
import re
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import attrs

import gauntlet

_GATE = Path(__file__).with_name("gate.js")
_TOOLS = {
    "none": "--no-tools",
    "read": "--tools read,bash",
    "write": "--tools read,bash,edit,write",
}
_PASSING_FAULT = re.compile(r"\b(429|5\d\d)\b|overloaded|connection error", re.IGNORECASE)


@attrs.frozen(kw_only=True)
class Pi(gauntlet.CliAdapter):
    tested_version: ClassVar[str | None] = "0.73.1"
    install_hint: ClassVar[str] = "npm install -g @mariozechner/pi-coding-agent"

    executable: str = "pi"

    def check(self, access: gauntlet.Access, effort: gauntlet.Effort | None) -> Sequence[str]:  # noqa: ARG002
        if effort == "max":
            raise gauntlet.GauntletError("pi has no effort `max`; choose `xhigh`")
        return ()

    def run(self, turn: gauntlet.Turn) -> str:
        session = turn.session or uuid.uuid4().hex
        conversation = turn.scratch / f"{session}.jsonl"
        if turn.session and not conversation.exists():
            raise gauntlet.AgentError("session_lost", "pi's conversation is gone")
        turn.emit(gauntlet.SessionStarted(session))
        # Another extension could change a call after the judge has seen it.
        command = [self.program(turn.checkout), "--print", "--mode", "json", "--no-extensions"]
        command += ["--offline", "--session", str(conversation), *_TOOLS[turn.access].split()]
        command += ["--model", self.model] if self.model else []
        command += ["--thinking", turn.effort] if turn.effort else []
        env = self.environment(turn, turn.env)
        if turn.gate:
            command += ["--extension", str(_GATE)]
            env |= {"GATE_URL": turn.gate.endpoint.url, "GATE_TOKEN": turn.gate.endpoint.token}
        prompt = turn.prompt
        if turn.schema:
            prompt += f"\n\nReply with only JSON that fits this schema: {json.dumps(turn.schema)}"
        stream = _Stream(turn)
        process = self.exchange(turn, [*command, *self.base_flags], env, prompt, stream.feed)
        return stream.reply(process)


class _Stream:
    def __init__(self, turn: gauntlet.Turn) -> None:
        self._emit = turn.emit
        self._last: Mapping[str, Any] = {}

    def feed(self, event: Mapping[str, Any]) -> None:
        match event:
            case {"type": "tool_execution_start", "toolName": tool, "args": arguments}:
                self._emit(gauntlet.ToolUse(tool, arguments))
            case {"type": "tool_execution_end", "isError": failed, "toolCallId": call}:
                # The kernel stops the step if a call that ran has no allow under its id.
                output = _text_of(event["result"])
                self._emit(gauntlet.ToolResult(output, failed, ran=not failed, call_id=call))
            case {"type": "message_end", "message": {"role": "assistant"} as message}:
                self._last = message
                self._emit(gauntlet.Metered(_usage(message["usage"])))
                if text := _text_of(message):
                    self._emit(gauntlet.Message(text))

    def reply(self, process: gauntlet.ProcessResult) -> str:
        if self._last.get("stopReason") == "stop":
            return _text_of(self._last)
        problem = self._last.get("errorMessage") or " ".join(process.tail[-3:]) or "no reply"
        passing = _PASSING_FAULT.search(problem)
        raise gauntlet.AgentError("unavailable" if passing else "refused", problem)


def _text_of(message: Mapping[str, Any]) -> str:
    return "".join(block["text"] for block in message["content"] if block["type"] == "text")


def _usage(used: Mapping[str, Any]) -> gauntlet.Usage:
    return gauntlet.Usage(
        input_tokens=used["input"] + used["cacheRead"] + used["cacheWrite"],
        cached_input_tokens=used["cacheRead"],
        output_tokens=used["output"],
        cost_usd=used["cost"]["total"] or None,
    )
