"""How one turn's tool calls reach the judge, and the check that none ran without its allow."""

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
    """The `url` and `token` with which child processes reach the judge.

    `client` is the command for a CLI's hook. Alone, it serves a person's session. For a turn, add
    the URL and the seconds to wait as arguments.
    """

    url: str
    token: str = attrs.field(repr=False)
    client: tuple[str, ...]


class ToolGate:
    """Puts one turn's tool calls to the judge, and counts those `allowed` and the `denials`.

    `check_in` is the first request from the CLI's hooks, or None before that. An adapter sets
    `blocked` if its CLI reports that a hook stopped a call. `timeout_s` is the longest that a
    decision takes, so a hook's own time-out must be longer.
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
        self.id: str = uuid.uuid4().hex
        self.check_in: Mapping[str, Any] | None = None
        self.blocked: bool = False
        self.allowed: int = 0
        self.denials: list[Decision] = []
        self.timeout_s = timeout_s
        self._decide = decide
        self._endpoint = endpoint
        self._scope = scope
        self._harmless_tools = harmless_tools
        self._emit = emit
        self._lock = threading.Lock()
        self._allowed_ids: set[str | None] = set()
        self._pending_calls = 0

    @property
    def endpoint(self) -> Endpoint:
        """Where a CLI's hooks post this turn's calls. Raises `GauntletError` if there is none."""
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
        """Ask the judge about a call of `tool` in the folder `cwd`, and return its decision.

        Give the CLI's `call_id` if it has one, so that the call's result can be matched to it.
        """
        scope, harmless = self._scope, tool in self._harmless_tools
        call = ToolCall(tool=tool, input=tool_input, cwd=cwd or scope.root, scope=scope, id=call_id)
        if harmless:
            decision = Decision(allow=True, reason="the tool has no effects", source="fast-path")
        else:
            decision = self._decide(call)
        with self._lock:
            if decision.allow:
                if not harmless:
                    self.allowed += 1
                self._allowed_ids.add(call_id)
                self._pending_calls += 1
            else:
                self.denials.append(decision)
        if not decision.allow:
            self._emit(ToolDenied(tool, dict(tool_input), decision.reason))
        return decision

    def require_allowed(self, call_id: str) -> None:
        """Raise `Halt` unless the judge allowed the call with this id, which has already run."""
        if call_id not in self._allowed_ids:
            raise self._unjudged_error(f"the tool call {call_id}")

    def count_run(self, call_id: str | None) -> None:
        """Raise `Halt` if more calls have run than the judge allowed."""
        if call_id is not None:
            self.require_allowed(call_id)
        with self._lock:
            self._pending_calls -= 1
            if self._pending_calls < 0:
                raise self._unjudged_error("a tool call")

    def _unjudged_error(self, call: str) -> Halt:
        return Halt(
            "judge_deny",
            f"{call} of {self._scope.profile} ran without the judge's allow, so the agent was "
            "stopped; see what it did, and check the version of its CLI before you resume",
        )
