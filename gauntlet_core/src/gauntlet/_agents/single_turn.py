"""Questions that take one turn with no tools and no retry, such as those of the judge."""

import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar, cast

import attrs

from gauntlet._agents.call import AgentCall, parse_reply
from gauntlet._agents.environment import AgentEnvironment
from gauntlet._agents.transcript import Transcript
from gauntlet._agents.turn import TurnRunner
from gauntlet._contracts.adapter import Adapter
from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.schema import json_schema
from gauntlet._contracts.tool_calls import Scope, ToolCall
from gauntlet._contracts.usage import Usage
from gauntlet._judge.audit import Audit
from gauntlet._judge.judge import Judge
from gauntlet._project.assets import Assets

T = TypeVar("T")


def ask_once(
    environment: AgentEnvironment,
    judge: Judge,
    call: AgentCall,
    returns: type[T],
    on_usage: Callable[[Usage], object],
) -> T:
    """Return the reply as an instance of `returns`, or raise `AgentError` or `ValueError`."""
    transcript = Transcript(environment.folder / call.key)
    transcript.save_prompt(environment.redactor.text(call.prompt))
    turn = TurnRunner(environment, judge, call, transcript, None)
    try:
        return cast("T", parse_reply(turn.run(call.prompt, json_schema(returns), None), returns))
    finally:
        on_usage(turn.end())


def question(profile: str, adapter: Adapter, prompt: str, *, step: str, key: str) -> AgentCall:
    return AgentCall(
        step=step,
        key=key,
        profile=profile,
        adapter=adapter,
        prompt=prompt,
        access="none",
        effort=adapter.effort,
        timeout_s=adapter.timeout_s,
    )


def create_judge(
    environment: AgentEnvironment,
    assets: Assets,
    *,
    scope: Callable[[], Scope],
    models: Mapping[str, Adapter],
    audit: Audit,
    also_required: Iterable[str] = (),
) -> Judge:
    """Return a judge whose rungs may put questions to the profiles in `models`."""

    def ask_model(
        call: ToolCall,
        profile: str,
        prompt: str,
        returns: type[T],
        *,
        timeout_s: float,
        on_usage: Callable[[Usage], object],
    ) -> T:
        step, key = _paying_step(environment, call), f"judge/{uuid.uuid4().hex[:12]}"
        asked = question(profile, models[profile], prompt, step=step, key=key)
        asked = attrs.evolve(asked, timeout_s=min(asked.timeout_s, timeout_s))
        return ask_once(environment, judge, asked, returns, on_usage)

    judge = Judge(
        environment.config,
        assets,
        scope=scope,
        ask_model=ask_model,
        models=models,
        audit=audit,
        also_required=also_required,
    )
    return judge


def _paying_step(environment: AgentEnvironment, call: ToolCall) -> str:
    if environment.recorder is None:
        return call.scope.step or ""
    if current := environment.recorder.run.state.current:
        return current.key
    raise GauntletError("no step is running")
