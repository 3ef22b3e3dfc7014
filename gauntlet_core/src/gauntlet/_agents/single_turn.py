"""Questions that take one turn with no tools and no retry, such as those of the judge."""

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import inf
from typing import TypeVar, cast

from gauntlet._agents.call import AgentCall, parse_reply
from gauntlet._agents.environment import AgentEnvironment
from gauntlet._agents.fallback import Candidates, park_for
from gauntlet._agents.transcript import Transcript
from gauntlet._agents.turn import TurnRunner
from gauntlet._contracts.adapter import Adapter, AgentError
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
    calls: Sequence[AgentCall],
    returns: type[T],
    on_usage: Callable[[Usage], object],
) -> T:
    """Return the reply as an instance of `returns`, or raise `AgentError` or `ValueError`."""
    candidates = Candidates(calls, environment)
    call = candidates.current
    transcript = Transcript(environment.folder / call.key)
    transcript.save_prompt(environment.redactor.text(call.prompt))
    while True:
        turn = TurnRunner(environment, judge, call, transcript, None)
        try:
            reply = turn.run(call.prompt, json_schema(returns), None)
            return cast("T", parse_reply(reply, returns))
        except AgentError as error:
            if candidates.is_last or (park := park_for(error, str(error))) is None:
                raise
            call = candidates.switch(park)
        finally:
            on_usage(turn.end())


def question(
    profiles: Mapping[str, Adapter], prompt: str, *, step: str, key: str, timeout_s: float = inf
) -> list[AgentCall]:
    """Return the call for each of `profiles`, which are a profile and its fallbacks."""
    profile = next(iter(profiles))
    return [
        AgentCall(
            step=step,
            key=key,
            profile=profile,
            fallback=None if name == profile else name,
            adapter=adapter,
            prompt=prompt,
            access="none",
            effort=adapter.effort,
            timeout_s=min(adapter.timeout_s, timeout_s),
        )
        for name, adapter in profiles.items()
    ]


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
        config, model = environment.config, models[profile]
        is_configured = config.profiles.get(profile) is model
        profiles = config.with_fallbacks(profile) if is_configured else {profile: model}
        asked = question(profiles, prompt, step=step, key=key, timeout_s=timeout_s)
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
