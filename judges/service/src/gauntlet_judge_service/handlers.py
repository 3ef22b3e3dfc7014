"""Handles the service's requests, independently of HTTP."""

import hashlib
import json
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any

import attrs

from gauntlet import Judge, Scope, ToolCall, ToolGate, Verdict
from gauntlet_judge_hook import DEADLINE_S

Json = Mapping[str, Any]
ScopeFor = Callable[[Path | None], Scope]


class HttpError(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Handlers:
    """`scope_for` takes a request's root, and returns the scope of a call outside any turn."""

    def __init__(self, judge: Judge, scope_for: ScopeFor) -> None:
        self._judge = judge
        self._scope_for = scope_for
        self._lock = threading.Lock()
        self._pending_allows: Counter[str] = Counter()

    def decide(self, request: Json) -> Json:
        own_run = self._judge.run_id
        if own_run and _text(request, "run_id") not in (None, own_run):
            raise HttpError(HTTPStatus.FORBIDDEN, "this judge serves another run")
        tool, tool_input = _tool_call(request)
        scope = attrs.evolve(
            self._scope_for(_path(request, "repo_root")),
            step=_text(request, "step_id"),
            profile=_text(request, "agent_profile"),
        )
        if scope.home.is_relative_to(scope.root):
            problem = (
                f"{scope.root} holds the home folder, so it is no worktree; name the repository"
            )
            raise HttpError(HTTPStatus.BAD_REQUEST, problem)
        cwd, call_id = _path(request, "cwd") or scope.root, _text(request, "tool_use_id")
        call = ToolCall(tool=tool, input=tool_input, cwd=cwd, scope=scope, id=call_id)
        decision = self._judge.decide(call, timeout_s=DEADLINE_S - 1)
        return {
            "decision": _decision_name(decision),
            "source": decision.source,
            "rationale": decision.reason,
            "risk_category": decision.category,
            "matched_rule": decision.rule,
        }

    def hook(self, gate_id: str, request: Json) -> Json:
        """Answer a CLI's hook for the turn that owns the gate."""
        gate, event = self._judge.gate(gate_id), request.get("hook_event_name")
        if gate is None:
            raise HttpError(HTTPStatus.NOT_FOUND, "the turn that this hook belongs to is over")
        gate.check_in = gate.check_in or request
        if event == "UserPromptSubmit":
            verdict = Verdict(allow=True, reason="the hooks are alive")
        else:
            verdict = self._decide_once(
                gate, request, is_second_request=event == "PermissionRequest"
            )
        word, reason = _decision_name(verdict), verdict.reason
        answer: Json = {"permissionDecision": word, "permissionDecisionReason": reason}
        if event == "PermissionRequest":
            answer = {"decision": {"behavior": word, "message": reason}}
        return {"hookSpecificOutput": {"hookEventName": event, **answer}}

    def _decide_once(self, gate: ToolGate, request: Json, *, is_second_request: bool) -> Verdict:
        """Claude Code asks twice about each call. The second request reuses the first's allow."""
        (tool, tool_input), cwd = _tool_call(request), _path(request, "cwd")
        identity = json.dumps([gate.id, tool, tool_input, str(cwd)], sort_keys=True)
        call = hashlib.sha256(identity.encode()).hexdigest()
        with self._lock:
            if is_second_request and self._pending_allows[call]:
                self._pending_allows[call] -= 1
                return Verdict(allow=True, reason="the judge allowed this call")
        decision = gate.decide(tool, tool_input, cwd=cwd, call_id=_text(request, "tool_use_id"))
        if decision.allow and not is_second_request:
            with self._lock:
                self._pending_allows[call] += 1
        return decision


def _tool_call(request: Json) -> tuple[str, Json]:
    tool, tool_input = request.get("tool_name"), request.get("tool_input")
    if not isinstance(tool, str) or not isinstance(tool_input, dict):
        raise HttpError(
            HTTPStatus.BAD_REQUEST, "give tool_name as text and tool_input as an object"
        )
    return tool, tool_input


def _text(request: Json, key: str) -> str | None:
    value = request.get(key)
    if value is not None and not isinstance(value, str):
        raise HttpError(HTTPStatus.BAD_REQUEST, f"give {key} as text")
    return value or None


def _path(request: Json, key: str) -> Path | None:
    text = _text(request, key)
    if text and (not text.startswith("/") or "\0" in text):
        raise HttpError(HTTPStatus.BAD_REQUEST, f"give {key} as an absolute path")
    return Path(text) if text else None


def _decision_name(verdict: Verdict) -> str:
    return "allow" if verdict.allow else "deny"
