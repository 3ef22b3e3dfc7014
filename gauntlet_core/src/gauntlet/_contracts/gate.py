"""One turn's door to the judge, and the proof that every call that ran went through it."""

from __future__ import annotations

import threading
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attrs

from gauntlet._contracts.agent_events import AgentEvent, ToolDenied
from gauntlet._contracts.errors import GauntletError, Halt
from gauntlet._contracts.tool_calls import Decision, Scope, ToolCall


@attrs.frozen(kw_only=True)
class Endpoint:
    """Where child processes reach the judge; `client` is the argv of a command hook.

    As it is, the client serves a person's session. For a turn, add a URL and the seconds to wait.
    """

    url: str
    token: str = attrs.field(repr=False)
    client: tuple[str, ...]


class ToolGate:
    """It knows the agent's scope and keeps count.

    `check_in` is the first request of a CLI's hooks, and None until they have made one. An adapter
    sets `blocked` if its CLI says that a hook held back a call, with a verdict or without.
    `timeout_s` is the longest that a decision takes; a hook's own time-out must be longer.
    """

    def __init__(
        self,
        *,
        decide: Callable[[ToolCall], Decision],
        timeout_s: float,
        endpoint: Endpoint | None,
        scope: Scope,
        harmless_tools: frozenset[str],
        emit: Callable[[AgentEvent], None],
    ) -> None:
        self.id = uuid.uuid4().hex
        self.check_in: Mapping[str, Any] | None = None
        self.blocked = False
        self.allowed = 0
        self.denials: list[Decision] = []
        self.timeout_s = timeout_s
        self._decide = decide
        self._endpoint = endpoint
        self._scope = scope
        self._harmless_tools = harmless_tools
        self._emit = emit
        self._lock = threading.Lock()
        self._released: set[str | None] = set()
        self._yet_to_run = 0

    @property
    def endpoint(self) -> Endpoint:
        """Where a CLI's hooks post the tool calls of this turn."""
        endpoint = self._endpoint
        if endpoint is None:
            raise GauntletError("no plugin serves the judge; install gauntlet-judge-service")
        return attrs.evolve(endpoint, url=f"{endpoint.url}/hook/{self.id}")

    def decide(
        self,
        tool: str,
        tool_input: Mapping[str, Any],
        *,
        cwd: Path | None = None,
        call_id: str | None = None,
    ) -> Decision:
        scope, harmless = self._scope, tool in self._harmless_tools
        call = ToolCall(tool=tool, input=tool_input, cwd=cwd or scope.root, scope=scope, id=call_id)
        if harmless:
            decision = Decision(allow=True, reason="the tool has no effects", source="fast-path")
        else:
            decision = self._decide(call)
        with self._lock:
            if decision.allow:
                self.allowed += not harmless
                self._released.add(call_id)
                self._yet_to_run += 1
            else:
                self.denials.append(decision)
        if not decision.allow:
            self._emit(ToolDenied(tool, dict(tool_input), decision.reason))
        return decision

    def require_allowed(self, call_id: str) -> None:
        """Halt the step unless the judge allowed the call of this id, which has run."""
        if call_id not in self._released:
            raise self._unjudged(f"the tool call {call_id}")

    def count_run(self, call_id: str | None) -> None:
        """The kernel calls this for each tool result: no more calls may run than were allowed."""
        if call_id is not None:
            self.require_allowed(call_id)
        with self._lock:
            self._yet_to_run -= 1
            if self._yet_to_run < 0:
                raise self._unjudged("a tool call")

    def _unjudged(self, call: str) -> Halt:
        return Halt(
            "judge_deny",
            f"{call} of {self._scope.profile} ran without the judge's allow, so the agent was "
            "stopped; see what it did, and check the version of its CLI before you resume",
        )
