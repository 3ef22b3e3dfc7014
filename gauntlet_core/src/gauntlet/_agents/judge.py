"""The judge: a ladder of rungs that allows a tool call only on an explicit yes."""

from __future__ import annotations

import json
import queue
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, TypeVar

import attrs

from gauntlet._agents.adapter import Access, Adapter, AgentEvent, ToolDenied
from gauntlet._errors import GauntletError
from gauntlet._text import one_line

if TYPE_CHECKING:
    from gauntlet._agents.redaction import Redactor
    from gauntlet._load.assets import Assets
    from gauntlet._load.config import Config

T = TypeVar("T")


@attrs.frozen(kw_only=True)
class Scope:
    """What an agent may touch.

    With `write` access it may change `root` and the `writable` files, and not the `protected`
    paths; where they nest, the innermost decides. `readable` paths are outside `root` and meant
    for the agent to read.
    """

    root: Path
    access: Access = "write"
    protected: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    step: str | None = None
    profile: str | None = None


@attrs.frozen(kw_only=True)
class ToolCall:
    """A call that an agent wants to make, with the CLI's own tool name and input."""

    tool: str
    input: Mapping[str, Any]
    cwd: Path
    scope: Scope


@attrs.frozen(kw_only=True)
class Verdict:
    """A rung's answer. The agent reads a denial's `reason`, so say what to do instead."""

    allow: bool
    reason: str
    rule: str | None = None
    category: str | None = None


@attrs.frozen(kw_only=True)
class Decision(Verdict):
    """The judge's answer. `outage` marks a denial for want of a working rung."""

    source: Literal["fast-path", "llm", "fail-closed"]
    outage: bool = False


class Ask(Protocol):
    def __call__(self, call: ToolCall, profile: str, prompt: str, returns: type[T]) -> T:
        """Put a question about `call` to an agent that has no tools, within the judge's time."""


@attrs.frozen(kw_only=True)
class RungContext:
    """What a rung is made from. During a run, `assets` are those frozen at its start."""

    config: Config
    assets: Assets
    ask: Ask


class Rung:
    """Base of all rungs. `judge` may be called from several threads at once.

    A rung that consults a model names its agent `profile`. It is asked only about what no other
    rung decides, and only if the config has that profile.
    """

    profile: ClassVar[str | None] = None

    def __init__(self, context: RungContext) -> None:
        self.context = context

    def judge(self, call: ToolCall) -> Verdict | None:
        """Allow, deny, or return None for no opinion. An exception denies the call."""
        raise NotImplementedError


@attrs.frozen(kw_only=True)
class Endpoint:
    """Where child processes reach the judge; `client` is the argv of a command hook."""

    url: str
    token: str = attrs.field(repr=False)
    client: tuple[str, ...]


class Judge:
    """Decides tool calls and writes each decision to an audit log.

    `scope()` gives the limits for a call that belongs to no turn. The plugin that serves the judge
    over HTTP sets `endpoint`.
    """

    def __init__(
        self,
        rungs: Mapping[str, Rung],
        *,
        scope: Callable[[], Scope],
        timeout_s: float,
        audit: Path,
        redactor: Redactor,
        run_id: str,
    ) -> None:
        self.scope = scope
        self.timeout_s = timeout_s
        self.run_id = run_id
        self.endpoint: Endpoint | None = None
        self._rungs = rungs
        self._audit = audit
        self._redactor = redactor
        self._gates: dict[str, Gate] = {}
        self._audit_lock = threading.Lock()

    def decide(self, call: ToolCall) -> Decision:
        started = time.perf_counter()
        answer: queue.SimpleQueue[Decision] = queue.SimpleQueue()
        threading.Thread(target=lambda: answer.put(self._climb(call)), daemon=True).start()
        try:
            decision = answer.get(timeout=self.timeout_s)
        except queue.Empty:
            decision = _fail_closed(f"the judge took over {self.timeout_s:g} s", outage=True)
        self._log(call, decision, time.perf_counter() - started)
        return decision

    def gate(self, gate_id: str) -> Gate | None:
        """The gate of a turn that is under way."""
        return self._gates.get(gate_id)

    @contextmanager
    def open_gate(
        self, scope: Scope, adapter: Adapter, emit: Callable[[AgentEvent], None]
    ) -> Iterator[Gate]:
        gate = Gate(self, scope, adapter.harmless_tools, emit)
        self._gates[gate.id] = gate
        try:
            yield gate
        finally:
            del self._gates[gate.id]

    def _climb(self, call: ToolCall) -> Decision:
        if call.scope.access == "none":
            return _fail_closed("this task is to be answered without tools")
        for by_model in (False, True):
            allowed = None
            # Every rung is asked, so that no rung's allow can shadow another's denial.
            for name, rung in self._rungs.items():
                if (rung.profile is not None) == by_model and (said := _ask(name, rung, call)):
                    if not said.allow:
                        return said
                    allowed = allowed or said
            if allowed:
                return allowed
        return _fail_closed(
            "no rule covers this call and no model is set up to weigh it; "
            "use plainer commands or the file tools"
        )

    def _log(self, call: ToolCall, decision: Decision, seconds: float) -> None:
        row = {
            "decision_id": uuid.uuid4().hex,
            "at": datetime.now(UTC).isoformat(),
            "run_id": self.run_id,
            "step_id": call.scope.step,
            "agent_profile": call.scope.profile,
            "repo_root": str(call.scope.root),
            "cwd": str(call.cwd),
            "access": call.scope.access,
            "tool_name": call.tool,
            "tool_input": self._redactor.data(call.input),
            "decision": "allow" if decision.allow else "deny",
            "source": decision.source,
            "risk_category": decision.category,
            "matched_rule": decision.rule,
            "rationale": self._redactor.text(decision.reason),
            "latency_ms": round(seconds * 1000, 3),
        }
        with self._audit_lock, self._audit.open("a", encoding="utf-8") as audit:
            audit.write(json.dumps(row) + "\n")


class Gate:
    """One turn's door to the judge. It knows the agent's scope and keeps count."""

    def __init__(
        self,
        judge: Judge,
        scope: Scope,
        harmless_tools: frozenset[str],
        emit: Callable[[AgentEvent], None],
    ) -> None:
        self.id = uuid.uuid4().hex
        self.checked_in = False
        self.allowed = 0
        self.denials: list[Decision] = []
        self._judge = judge
        self._scope = scope
        self._harmless_tools = harmless_tools
        self._emit = emit
        self._lock = threading.Lock()

    @property
    def timeout_s(self) -> float:
        """The longest that a decision takes; a hook's own time-out must be longer."""
        return self._judge.timeout_s

    @property
    def endpoint(self) -> Endpoint:
        """Where a CLI's hooks post the tool calls of this turn."""
        endpoint = self._judge.endpoint
        if endpoint is None:
            raise GauntletError("no plugin serves the judge; install gauntlet-judge-service")
        return attrs.evolve(endpoint, url=f"{endpoint.url}/hook/{self.id}")

    def decide(self, tool: str, tool_input: Mapping[str, Any], cwd: Path | None = None) -> Decision:
        if tool in self._harmless_tools:
            return Decision(allow=True, reason="the tool has no effects", source="fast-path")
        scope = self._scope
        call = ToolCall(tool=tool, input=tool_input, cwd=cwd or scope.root, scope=scope)
        decision = self._judge.decide(call)
        with self._lock:
            if decision.allow:
                self.allowed += 1
            else:
                self.denials.append(decision)
                self._emit(ToolDenied(tool, dict(tool_input), decision.reason))
        return decision


def _ask(name: str, rung: Rung, call: ToolCall) -> Decision | None:
    try:
        verdict = rung.judge(call)
        if verdict is None:
            return None
        return Decision(
            allow=verdict.allow is True,
            reason=verdict.reason,
            rule=verdict.rule,
            category=verdict.category,
            source="llm" if rung.profile else "fast-path",
        )
    except Exception as error:  # noqa: BLE001 - a rung that cannot answer denies
        problem = one_line(str(error) or repr(error))
        return _fail_closed(f"the judge's {name} rung failed: {problem}", outage=True)


def _fail_closed(reason: str, *, outage: bool = False) -> Decision:
    return Decision(allow=False, reason=reason, source="fail-closed", outage=outage)
