"""Running one turn of an agent: its gate, its transcript and its cost."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import attrs

from gauntlet import events
from gauntlet._agents.call import AgentCall
from gauntlet._agents.environment import AgentEnvironment
from gauntlet._agents.transcript import Transcript
from gauntlet._agents.variables import AgentVariables
from gauntlet._contracts.adapter import AgentError, Turn
from gauntlet._contracts.agent_events import (
    AgentEvent,
    Message,
    Metered,
    SessionStarted,
    ToolResult,
    ToolUse,
)
from gauntlet._contracts.gate import ToolGate
from gauntlet._contracts.live_input import LiveInput
from gauntlet._contracts.policy import Policy
from gauntlet._contracts.results import ProcessResult
from gauntlet._contracts.text import digest, one_line
from gauntlet._contracts.usage import Usage
from gauntlet._judge.judge import Judge
from gauntlet._workspace.deadline import Deadline
from gauntlet._workspace.executor import Command
from gauntlet._workspace.paths import record_folders
from gauntlet._workspace.process import OnLine


class TurnRunner:
    """One turn of a call. Call `run`, and then always `end`, even after an error."""

    def __init__(
        self,
        environment: AgentEnvironment,
        judge: Judge | None,
        call: AgentCall,
        transcript: Transcript,
        conversation: str | None,
    ) -> None:
        self.conversation = conversation
        self.has_started = False
        self.gate: ToolGate | None = None
        self._environment = environment
        self._judge = judge
        self._call = call
        self._transcript = transcript
        self._usage = Usage()
        self._tool_calls = 0
        self._undelivered: Sequence[str] = ()
        self._running_total: Usage | None = None
        sandbox = environment.config.sandbox
        own = (self._tree, call.inside.home) if call.inside else (self._tree,)
        self._policy = sandbox.limits(Policy(writable=own), self._tree)
        self._is_confined = self._policy is not None and call.adapter.is_confined(
            call.access, executor_confines=sandbox.confines
        )

    def run(
        self,
        prompt: str,
        schema: dict[str, Any] | None,
        budget_usd: float | None,
        told: Sequence[str] = (),
    ) -> str:
        """Return the reply, or raise `AgentError`. `told` are the ids of the prompt's messages."""
        environment, call, self._undelivered = self._environment, self._call, told
        self._announce()
        scratch = environment.folder / "agents" / call.adapter.adapter
        scratch.mkdir(parents=True, exist_ok=True)
        endpoint = self._judge.endpoint if self._judge else None
        variables = AgentVariables(environment, call, self._tree, endpoint, self._policy)
        deadline = environment.processes.deadline(call.timeout_s)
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
                checkout=environment.checkout.path,
                cwd=self._tree,
                isolated=call.inside is not None,
                instruction_files=call.instruction_files and call.access != "none",
                state_folder=call.inside.home if call.inside else None,
                read_only=tuple(record_folders(environment.checkout.path)),
                policy=self._policy,
                confined=self._is_confined,
                scratch=scratch,
                env=variables.env,
                withheld=variables.withheld,
                command_variables=variables.for_commands,
                gate=self.gate,
                emit=self._emit,
                remaining_s=deadline.remaining_s,
                spawn=partial(self._spawn, deadline),
                warn=self._warn,
                hide=environment.redactor.learn,
            )
            reply = call.adapter.run(turn)
        self._note_delivery()
        return environment.redactor.text(reply)

    def end(self, *, reply: str | None = None, continuable: bool = False) -> Usage:
        """Journal the turn; with a `reply`, that same event completes the call."""
        usage, price = self._usage, self._call.adapter.price
        if self._running_total:
            recorder = self._environment.recorder
            totals = recorder.run.state.session_usage if recorder else {}
            usage += self._running_total.since(totals.get(self.conversation or "", Usage()))
        if price:
            usage = attrs.evolve(usage, cost_usd=price.of(usage))
        self._environment.record(
            events.TurnEnded(
                step=self._call.step,
                key=self._call.key,
                profile=self._call.profile,
                fallback=self._call.fallback,
                adapter=self._call.adapter.kind,
                model=self._call.adapter.model,
                usage=usage,
                allowed=self.gate.allowed if self.gate else 0,
                denied=len(self.gate.denials) if self.gate else 0,
                session=self.conversation,
                session_usage=self._running_total,
                edits=self._call.access == "write" and self._call.inside is None,
                reply=reply,
                continuable=continuable,
            )
        )
        return usage

    @property
    def _tree(self) -> Path:
        return self._call.inside.tree if self._call.inside else self._environment.tree

    def _spawn(
        self,
        deadline: Deadline,
        command: str | Sequence[str],
        *,
        stdin: str | LiveInput,
        env: Mapping[str, str],
        on_stdout: OnLine | None,
        logged: bool | Callable[[str], bool],
        policy: Policy | None,
    ) -> ProcessResult:
        redactor, silence_s = self._environment.redactor, self._call.silence_s

        def log(line: str) -> None:
            self._transcript.raw(redactor.text(line))

        def log_and_pass_on(line: str) -> None:
            if logged(line) if callable(logged) else logged:
                log(line)
            if on_stdout:
                on_stdout(line)

        redactor.learn(env)
        result = self._environment.processes.run(
            Command(args=command, cwd=self._tree, env=env, policy=policy),
            deadline=deadline,
            stdin=stdin,
            silence_s=silence_s,
            on_stdout=log_and_pass_on if on_stdout else None,
            log=log,
        )
        if result.timed_out and deadline.has_passed():
            raise AgentError("timeout", f"no reply within its timeout_s of {deadline.seconds:g}")
        if result.timed_out:
            raise AgentError("timeout", f"silent for its agent_silent_timeout_s of {silence_s:g}")
        return result

    def _announce(self) -> None:
        call, adapter = self._call, self._call.adapter
        started = events.TurnStarted(
            step=call.step,
            key=call.key,
            profile=call.profile,
            fallback=call.fallback,
            adapter=adapter.kind,
            model=adapter.model,
            scripted=adapter.scripted,
            unconfined=adapter.uses_tools and call.access != "none" and not self._is_confined,
            online=self._is_confined and call.access != "none" and adapter.opens_network(),
            partly_judged=adapter.partly_judged,
        )
        self._environment.record(started)
        self._transcript.heading(f"{started.agent}, {started.at:%Y-%m-%d %H:%M:%S} UTC")

    def _note_delivery(self) -> None:
        call, ids, self._undelivered = self._call, list(self._undelivered), ()
        if ids:
            self._environment.record(
                events.Delivered(step=call.step, key=call.key, profile=call.profile, ids=ids)
            )

    def _warn(self, problem: str) -> None:
        message = one_line(self._environment.redactor.text(f"{self._call.profile} {problem}"), 600)
        self._environment.record(events.Warned(message=message, step=self._call.step))

    def _open_gate(self) -> AbstractContextManager[ToolGate | None]:
        if self._judge is None or not self._call.adapter.uses_tools:
            return nullcontext()
        call = self._call
        has_network = call.adapter.opens_network() or (self._policy and self._policy.network)
        scope = attrs.evolve(
            self._judge.scope(call.inside),
            access=call.access,
            vouched_tools=tuple(call.adapter.vouched_tools()),
            confined=self._is_confined and not has_network,
            step=call.step,
            profile=call.profile,
        )
        return self._judge.open_gate(scope, call.adapter.harmless_tools, self._emit)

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
                event = type(event)(**self._environment.redactor.data(attrs.asdict(event)))
        # Until the model acts there is nothing to continue, and it may never have had the prompt.
        if isinstance(event, Message | ToolUse) and self.conversation and not self.has_started:
            self.has_started = True
            self._environment.record(
                events.SessionOpened(
                    step=call.step,
                    key=call.key,
                    session=self.conversation,
                    prompt_hash=digest(call.prompt),
                    fallback=call.fallback,
                )
            )
        if isinstance(event, Message | ToolUse):
            self._note_delivery()
        self._transcript.event(event)
        if recorder := self._environment.recorder:
            recorder.announce(
                events.AgentActed(step=call.step, profile=call.profile, activity=event)
            )
        if (
            isinstance(event, ToolResult)
            and event.ran
            and self.gate
            and not call.adapter.partly_judged
        ):
            self.gate.count_run(event.call_id)
        if isinstance(event, ToolUse) and event.tool not in call.adapter.harmless_tools:
            self._tool_calls += 1
            if call.max_turns and self._tool_calls > call.max_turns:
                problem = f"made more tool calls than its max_turns of {call.max_turns}"
                raise AgentError("budget", problem)
