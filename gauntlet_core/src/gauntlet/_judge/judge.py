"""The judge, which allows a tool call only if a rung allows it and none denies it."""

from __future__ import annotations

import json
import queue
import threading
import time
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Protocol, TypeVar

import attrs

from gauntlet._contracts import hookspecs
from gauntlet._contracts.adapter import AgentError
from gauntlet._contracts.agent_events import AgentEvent
from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.gate import Endpoint, ToolGate
from gauntlet._contracts.text import digest, one_line
from gauntlet._contracts.tool_calls import Decision, Scope, ToolCall
from gauntlet._contracts.usage import Usage
from gauntlet._judge import workers
from gauntlet._judge.audit import Audit
from gauntlet._judge.rung import Rung, RungContext
from gauntlet._project.assets import Assets
from gauntlet._project.config import Config
from gauntlet._workspace.scratch import ScratchTree

T = TypeVar("T")

# A model's turn ends before the judge's time does, so that its fault can still be named.
_MODEL_SHARE_OF_TIME = 0.9
_UNDECIDED = "no rule covers this call"
_NO_MODEL = " and no model is set up to weigh it; use plainer commands or the file tools"


class AskModel(Protocol):
    def __call__(
        self,
        call: ToolCall,
        profile: str,
        prompt: str,
        returns: type[T],
        *,
        timeout_s: float,
        on_usage: Callable[[Usage], object],
    ) -> T:
        """Play one turn with no tools. Raises `AgentError` or `ValueError`."""


class Judge:
    """Decides tool calls by asking its `rungs`, and writes each decision to an audit log.

    The plugin that serves the judge over HTTP sets `endpoint`.
    """

    def __init__(
        self,
        config: Config,
        assets: Assets,
        *,
        scope: Callable[[], Scope],
        ask_model: AskModel,
        models: Collection[str],
        audit: Audit,
        also_required: Iterable[str] = (),
    ) -> None:
        self.run_id: str | None = audit.run_id
        self.timeout_s: float = config.core.judge.timeout_s
        self.endpoint: Endpoint | None = None
        self._scope = scope
        self._ask_model = ask_model
        self._audit = audit
        self._gates: dict[str, ToolGate] = {}
        self._allowed_by_model: dict[str, tuple[str, Decision]] = {}
        self._spent = threading.local()
        context = RungContext(config=config, assets=assets, ask=self._ask, explain=self.explain)
        self.rungs: dict[str, Rung] = _load_rungs(context, models, also_required)

    def scope(self, inside: ScratchTree | None = None) -> Scope:
        """Return the limits on a writing agent in the worktree, or `inside` a scratch tree."""
        usual = self._scope()
        if inside is None:
            return usual
        protected = (*usual.protected, usual.root)
        return Scope(root=inside.tree, protected=protected, writable=(inside.home,))

    def decide(self, call: ToolCall, timeout_s: float | None = None) -> Decision:
        """Return the decision on `call`, and log it.

        If the rungs take longer than the judge's time limit, or a shorter `timeout_s`, the call is
        denied.
        """
        started, decision_id = time.perf_counter(), uuid.uuid4().hex
        timeout_s = min(timeout_s or self.timeout_s, self.timeout_s)
        answers: queue.SimpleQueue[tuple[Decision, str | None, Usage | None]] = queue.SimpleQueue()

        def ask_rungs() -> None:
            self._spent.usage = None
            answers.put((*self._ask_rungs(call, decision_id), self._spent.usage))

        workers.start(ask_rungs)
        try:
            decision, cached_from, usage = answers.get(timeout=timeout_s)
        except queue.Empty:
            reason = f"the judge took over {timeout_s:g} s; try again, or use plainer commands"
            decision, cached_from, usage = _fail_closed(reason, outage=True), None, None
        self._audit.write(
            call,
            decision,
            decision_id=decision_id,
            seconds=time.perf_counter() - started,
            cached_from=cached_from,
            usage=usage,
        )
        return decision

    def by_rules(self, call: ToolCall) -> Decision | None:
        """Return what the rungs that use no model decide, or None. Nothing is logged."""
        if call.scope.access == "none":
            return _fail_closed("this task is to be answered without tools")
        return self._ask_all(call, by_model=False)

    def explain(self, call: ToolCall) -> list[str]:
        """Return lines on how the rungs that use no model read `call`."""
        rules = (rung for rung in self.rungs.values() if rung.profile is None)
        return [one_line(line, 500) for rung in rules for line in rung.explain(call)]

    def gate(self, gate_id: str) -> ToolGate | None:
        """Return the gate with this id, or None if its turn is over."""
        return self._gates.get(gate_id)

    @contextmanager
    def open_gate(
        self, scope: Scope, harmless_tools: frozenset[str], emit: Callable[[AgentEvent], None]
    ) -> Iterator[ToolGate]:
        gate = ToolGate(
            decide=self.decide,
            timeout_s=self.timeout_s,
            endpoint=self.endpoint,
            scope=scope,
            harmless_tools=harmless_tools,
            emit=emit,
        )
        self._gates[gate.id] = gate
        try:
            yield gate
        finally:
            del self._gates[gate.id]

    def _ask_rungs(self, call: ToolCall, decision_id: str) -> tuple[Decision, str | None]:
        """The decision and, if it is a remembered one, the id of the first."""
        if decision := self.by_rules(call):
            return decision, None
        # An answer holds for every step and profile, but not between a run and a user's session.
        scope = attrs.evolve(call.scope, step=call.scope.step and "any", profile=None)
        identity = digest(json.dumps([call.tool, call.input, call.cwd, scope], default=repr))
        if identity in self._allowed_by_model:
            first_id, decision = self._allowed_by_model[identity]
            return decision, first_id
        decision = self._ask_all(call, by_model=True) or _fail_closed(
            _UNDECIDED + (_NO_MODEL if call.scope.step else "")
        )
        if decision.allow:
            self._allowed_by_model[identity] = decision_id, decision
        return decision, None

    def _ask_all(self, call: ToolCall, *, by_model: bool) -> Decision | None:
        """Every rung is asked, so that no rung's allow can shadow another's denial."""
        allowed = None
        for name, rung in self.rungs.items():
            if (rung.profile is not None) == by_model and (said := _ask_rung(name, rung, call)):
                if not said.allow:
                    return said
                allowed = allowed or said
        return allowed

    def _ask(self, call: ToolCall, profile: str, prompt: str, returns: type[T]) -> T:
        """One turn, with no retry and no repair, as an agent is waiting."""
        timeout_s = _MODEL_SHARE_OF_TIME * self.timeout_s
        on_usage = partial(setattr, self._spent, "usage")
        try:
            return self._ask_model(
                call, profile, prompt, returns, timeout_s=timeout_s, on_usage=on_usage
            )
        except (AgentError, ValueError) as error:
            raise GauntletError(f"{profile} gave no verdict: {error}") from error


def _load_rungs(
    context: RungContext,
    models: Collection[str],
    also_required: Iterable[str],
) -> dict[str, Rung]:
    """A rung that is required and missing, or that fails to load, is an error."""
    installed = context.config.plugins.offers(hookspecs.gauntlet_judge_rungs)
    for name in (*context.config.core.judge.required, *also_required):
        if name not in installed:
            raise GauntletError(f"the judge rung {name!r} is required; install its plugin")
        profile = installed[name].profile
        if profile and profile not in context.config.profiles and profile not in models:
            remedy = f"give the config the agent profile {profile!r}"
            raise GauntletError(f"the judge rung {name!r} is required; {remedy}")
    rungs = {}
    for name, cls in installed.items():
        try:
            if cls.profile is None or cls.profile in models:
                rungs[name] = cls(context)
        except GauntletError:
            raise
        except Exception as error:
            problem = f"the judge rung {name!r} failed to load ({one_line(repr(error))})"
            raise GauntletError(f"{problem}; fix or uninstall its plugin") from error
    if not rungs:
        raise GauntletError(
            "no plugin provides a judge rung, so no tool could be used; install one"
        )
    return rungs


def _ask_rung(name: str, rung: Rung, call: ToolCall) -> Decision | None:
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
