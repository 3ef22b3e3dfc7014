"""What the service says to each kind of request, apart from HTTP."""

import hashlib
import json
import threading
from collections import Counter
from collections.abc import Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any

import attrs

from gauntlet import Gate, Judge, ToolCall, Verdict

Json = Mapping[str, Any]


class Refusal(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Answers:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._lock = threading.Lock()
        self._unreleased: Counter[str] = Counter()

    def decide(self, request: Json) -> Json:
        """Judge a call that belongs to no turn. The service's own root beats the request's."""
        if request.get("run_id") not in (None, self._judge.run_id):
            raise Refusal(HTTPStatus.FORBIDDEN, "this judge serves another run")
        tool, tool_input, cwd = _call_in(request)
        scope = attrs.evolve(
            self._judge.scope(),
            step=_text(request, "step_id"),
            profile=_text(request, "agent_profile"),
        )
        call = ToolCall(tool=tool, input=tool_input, cwd=cwd or scope.root, scope=scope)
        decision = self._judge.decide(call)
        return {
            "decision": _word(decision),
            "source": decision.source,
            "rationale": decision.reason,
            "risk_category": decision.category,
            "matched_rule": decision.rule,
        }

    def hook(self, gate_id: str, request: Json) -> tuple[Verdict, Json]:
        """Answer a CLI's hook for the turn that owns the gate."""
        gate, event = self._judge.gate(gate_id), request.get("hook_event_name")
        if gate is None:
            raise Refusal(HTTPStatus.NOT_FOUND, "the turn that this hook belongs to is over")
        gate.checked_in = True
        if event == "UserPromptSubmit":
            return Verdict(allow=True, reason="the hooks are alive"), {}
        verdict = self._weigh(gate, request, releases=event == "PermissionRequest")
        answer: Json
        if event == "PermissionRequest":
            answer = {"decision": {"behavior": _word(verdict), "message": verdict.reason}}
        else:
            answer = {
                "permissionDecision": _word(verdict),
                "permissionDecisionReason": verdict.reason,
            }
        return verdict, {"hookSpecificOutput": {"hookEventName": event, **answer}}

    def _weigh(self, gate: Gate, request: Json, *, releases: bool) -> Verdict:
        """Claude Code asks twice about a call. One allow answers both, and only once."""
        tool, tool_input, cwd = _call_in(request)
        identity = json.dumps([gate.id, tool, tool_input, str(cwd)], sort_keys=True)
        call = hashlib.sha256(identity.encode()).hexdigest()
        with self._lock:
            if releases and self._unreleased[call]:
                self._unreleased[call] -= 1
                return Verdict(allow=True, reason="the judge allowed this call")
        decision = gate.decide(tool, tool_input, cwd)
        if decision.allow and not releases:
            with self._lock:
                self._unreleased[call] += 1
        return decision


def _call_in(request: Json) -> tuple[str, Json, Path | None]:
    tool, tool_input, cwd = (
        request.get("tool_name"),
        request.get("tool_input"),
        _text(request, "cwd"),
    )
    if not isinstance(tool, str) or not isinstance(tool_input, dict):
        raise Refusal(HTTPStatus.BAD_REQUEST, "give tool_name as text and tool_input as an object")
    return tool, tool_input, Path(cwd) if cwd else None


def _text(request: Json, key: str) -> str | None:
    value = request.get(key)
    if value is not None and not isinstance(value, str):
        raise Refusal(HTTPStatus.BAD_REQUEST, f"give {key} as text")
    return value or None


def _word(verdict: Verdict) -> str:
    return "allow" if verdict.allow else "deny"
