"""Playing one turn: the gate, the transcript, redaction and the count of what it cost."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

import attrs

from gauntlet import events
from gauntlet._agents.adapter import (
    Access,
    Adapter,
    AgentError,
    AgentEvent,
    Effort,
    Message,
    Metered,
    SessionStarted,
    ToolResult,
    ToolUse,
    Turn,
    Usage,
)
from gauntlet._text import digest, one_line
from gauntlet._workspace.deadline import Deadline
from gauntlet._workspace.scratch import Copy

if TYPE_CHECKING:
    from gauntlet._agents.transcript import Transcript
    from gauntlet._agents.venue import Venue
    from gauntlet._judge.gate import ToolGate
    from gauntlet._judge.ladder import Judge


@attrs.frozen(kw_only=True)
class AgentCall:
    """What a step asks of an agent profile. It may take several turns."""

    step: str
    key: str
    profile: str
    adapter: Adapter
    prompt: str
    access: Access
    effort: Effort | None
    timeout_s: float
    silence_s: float | None = None
    max_turns: int | None = None
    inside: Copy | None = None


class PlayedTurn:
    """One turn of a call. `play` it, then `end` it whatever came of it."""

    def __init__(
        self,
        venue: Venue,
        judge: Judge | None,
        call: AgentCall,
        transcript: Transcript,
        conversation: str | None,
    ) -> None:
        self.conversation = conversation
        self.under_way = False
        self.gate: ToolGate | None = None
        self._venue = venue
        self._judge = judge
        self._call = call
        self._transcript = transcript
        self._usage = Usage()
        self._tool_calls = 0
        self._running_total: Usage | None = None

    def play(self, prompt: str, schema: dict[str, Any] | None, budget_usd: float | None) -> str:
        venue, call, adapter = self._venue, self._call, self._call.adapter
        redactor = venue.redactor
        self._announce()
        scratch = venue.folder / "agents" / adapter.adapter
        scratch.mkdir(parents=True, exist_ok=True)
        env = venue.agent_env(call, self._judge.endpoint if self._judge else None)
        withheld = {name: env.pop(name) for name in self._keys_of_others(env)}
        if call.inside:
            passed = {name: env[name] for name in adapter.pass_env if name in env}
            env = {**call.inside.isolated(env), **adapter.login(env), **passed}
            # The user's start-up files may export secrets. With these two, no shell reads them.
            env |= {"SHLVL": "1", "ZDOTDIR": str(call.inside.home)}
            redactor.learn(env)
        with self._open_gate() as self.gate:
            turn = Turn(
                prompt=prompt,
                schema=schema,
                session=self.conversation,
                access=call.access,
                effort=call.effort,
                budget_usd=budget_usd,
                step=call.step,
                key=call.key,
                checkout=venue.checkout,
                cwd=call.inside.tree if call.inside else venue.tree,
                isolated=call.inside is not None,
                state_folder=call.inside.home if call.inside else None,
                scratch=scratch,
                env=env,
                withheld=withheld,
                gate=self.gate,
                emit=self._emit,
                deadline=venue.deadline(call.timeout_s),
                silence=Deadline(call.silence_s, venue.config.core.suspend_credit_cap_s),
                log=lambda line: self._transcript.raw(redactor.text(line)),
                on_env=redactor.learn,
                warn=self._warn,
            )
            return redactor.text(adapter.run(turn))

    def end(self, *, reply: str | None = None, continuable: bool = False) -> Usage:
        """Journal the turn; with a `reply`, that same event completes the call."""
        usage, price = self._usage, self._call.adapter.price
        if self._running_total:
            earlier = self._venue.conversation_usage(self.conversation or "")
            usage += self._running_total.since(earlier)
        if price:
            usage = attrs.evolve(usage, cost_usd=price.of(usage))
        self._venue.record(
            events.TurnEnded(
                step=self._call.step,
                key=self._call.key,
                profile=self._call.profile,
                adapter=self._call.adapter.adapter,
                model=self._call.adapter.model,
                usage=usage,
                allowed=self.gate.allowed if self.gate else 0,
                denied=len(self.gate.denials) if self.gate else 0,
                session=self.conversation,
                session_usage=self._running_total,
                reply=reply,
                continuable=continuable,
            )
        )
        return usage

    def _announce(self) -> None:
        call, adapter = self._call, self._call.adapter
        started = events.TurnStarted(
            step=call.step,
            key=call.key,
            profile=call.profile,
            adapter=adapter.adapter,
            model=adapter.model,
            scripted=adapter.scripted,
        )
        self._venue.record(started)
        self._transcript.heading(f"{started.agent}, {started.at:%Y-%m-%d %H:%M:%S} UTC")

    def _warn(self, problem: str) -> None:
        message = one_line(self._venue.redactor.text(f"{self._call.profile} {problem}"), 600)
        self._venue.record(events.Warned(message=message, step=self._call.step))

    def _open_gate(self) -> AbstractContextManager[ToolGate | None]:
        if self._judge is None or not self._call.adapter.uses_tools:
            return nullcontext()
        return self._judge.open_gate(self._call, self._emit)

    def _keys_of_others(self, env: Mapping[str, str]) -> set[str]:
        """What another adapter uses is withheld even if this one could use it too."""
        own, theirs = self._call.adapter, set[str]()
        for other in self._venue.config.profiles.values():
            shared = own.credentials(env) if other.adapter == own.adapter else ()
            theirs |= set(other.credentials(env)).difference(shared)
        return theirs.intersection(env).difference(own.pass_env)

    def _emit(self, event: AgentEvent) -> None:
        call = self._call
        match event:
            case SessionStarted(conversation):
                self.conversation = conversation
            case Metered(usage, cumulative=True):
                self._running_total = usage
            case Metered(usage):
                self._usage += usage
            case _:
                event = type(event)(**self._venue.redactor.data(attrs.asdict(event)))
        # Until the model acts there is nothing to continue, and it may never have had the prompt.
        if isinstance(event, Message | ToolUse) and self.conversation and not self.under_way:
            self.under_way = True
            self._venue.record(
                events.SessionOpened(
                    step=call.step,
                    key=call.key,
                    session=self.conversation,
                    prompt_hash=digest(call.prompt),
                )
            )
        self._transcript.event(event)
        self._venue.announce(
            events.AgentActed(step=call.step, profile=call.profile, activity=event)
        )
        if isinstance(event, ToolResult) and event.ran and self.gate:
            self.gate.count_run(event.call_id)
        if isinstance(event, ToolUse) and event.tool not in call.adapter.harmless_tools:
            self._tool_calls += 1
            if call.max_turns and self._tool_calls > call.max_turns:
                problem = f"made more tool calls than its max_turns of {call.max_turns}"
                raise AgentError("budget", problem)
