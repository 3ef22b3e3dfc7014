"""Playing one turn: the gate, the transcript, redaction and the count of what it cost."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

import attrs

from gauntlet import events
from gauntlet._agents.adapter import (
    Access,
    Adapter,
    AgentEvent,
    Effort,
    Message,
    Metered,
    SessionStarted,
    ToolUse,
    Turn,
    Usage,
)

if TYPE_CHECKING:
    from gauntlet._agents.judge import Gate
    from gauntlet._agents.transcript import Transcript
    from gauntlet._drive.session import Session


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


class PlayedTurn:
    """One turn of a call. `play` it, then `end` it whatever came of it."""

    def __init__(
        self, session: Session, call: AgentCall, transcript: Transcript, conversation: str | None
    ) -> None:
        self.conversation = conversation
        self.under_way = False
        self.tool_uses = 0
        self.gate: Gate | None = None
        self._session = session
        self._call = call
        self._transcript = transcript
        self._recorder = session.recorder
        self._usage = Usage()
        self._running_total: Usage | None = None

    def play(self, prompt: str, schema: dict[str, Any] | None, budget_usd: float | None) -> str:
        session, call, adapter = self._session, self._call, self._call.adapter
        redactor = self._recorder.redactor
        self._announce()
        scratch = session.run.folder / "agents" / adapter.adapter
        scratch.mkdir(parents=True, exist_ok=True)
        identity = session.config.identity(call.profile)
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
                checkout=session.run.root,
                cwd=session.run.worktree,
                scratch=scratch,
                env=session.env(call.step) | session.worktree.git.commit_env(identity),
                gate=self.gate,
                emit=self._emit,
                timeout_s=call.timeout_s,
                log=lambda line: self._transcript.raw(redactor.text(line)),
                on_env=redactor.learn,
            )
            return redactor.text(adapter.run(turn))

    def end(self, *, reply: str | None = None, continuable: bool = False) -> Usage:
        """Journal the turn; with a `reply`, that same event completes the call."""
        usage, price = self._usage, self._call.adapter.price
        if self._running_total:
            earlier = self._session.run.state.session_usage.get(self.conversation or "", Usage())
            usage += self._running_total.since(earlier)
        if price:
            usage = attrs.evolve(usage, cost_usd=price.of(usage))
        self._recorder.record(
            events.TurnEnded(
                step=self._call.step,
                key=self._call.key,
                profile=self._call.profile,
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
        self._recorder.record(started)
        self._transcript.heading(f"{started.agent}, {started.at:%Y-%m-%d %H:%M:%S} UTC")

    def _open_gate(self) -> AbstractContextManager[Gate | None]:
        judge, call = self._session.judge, self._call
        if judge is None or not call.adapter.uses_tools:
            return nullcontext()
        scope = attrs.evolve(
            self._session.scope(), access=call.access, step=call.step, profile=call.profile
        )
        return judge.open_gate(scope, call.adapter, self._emit)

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
                event = type(event)(**self._recorder.redactor.data(attrs.asdict(event)))
        if isinstance(event, ToolUse) and event.tool not in call.adapter.harmless_tools:
            self.tool_uses += 1
        # Until the model acts there is nothing to continue, and it may never have had the prompt.
        if isinstance(event, Message | ToolUse) and self.conversation and not self.under_way:
            self.under_way = True
            self._recorder.record(
                events.SessionOpened(step=call.step, key=call.key, session=self.conversation)
            )
        self._transcript.event(event)
        self._recorder.announce(
            events.AgentActed(step=call.step, profile=call.profile, activity=event)
        )
