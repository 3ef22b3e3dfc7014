"""Completing an agent call: continuing it, retrying it, and asking again after a bad reply."""

import threading
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from gauntlet import events
from gauntlet._agents.budget import Budget
from gauntlet._agents.call import AgentCall, parse_reply
from gauntlet._agents.environment import AgentEnvironment
from gauntlet._agents.fallback import Candidates, JudgeOutage, park_for
from gauntlet._agents.steering import safe_point, with_messages
from gauntlet._agents.transcript import Transcript
from gauntlet._agents.turn import TurnRunner
from gauntlet._contracts import hookspecs
from gauntlet._contracts.adapter import AgentError
from gauntlet._contracts.errors import GauntletError, Halt, Park, Stop
from gauntlet._contracts.results import Revision
from gauntlet._contracts.schema import json_schema
from gauntlet._contracts.text import digest, fenced, one_line
from gauntlet._judge.judge import Judge
from gauntlet._record.recorder import Recorder

Validator = Callable[[Any], object]

_CONTINUE = (
    "Your work on this task was cut short by something outside it. The working tree is as you "
    "left it, but your last action may not have completed, so check that first. Then finish the "
    "task and give your final reply in full, in the form that was asked for."
)
_HANDED_OVER = (
    "Another agent began this task and had to stop. The working tree is as it left it, so look at "
    "what is there before you change anything. Keep what is right, correct what is not, and finish "
    "the task. Your reply must cover the whole task, and not only your part of it."
)
_CHANGED = "The task has changed in the meantime, and the version below replaces the earlier one."
_REPAIR = (
    "Your reply could not be used, for the reason below. Send the whole reply again with that "
    "corrected. It replaces the earlier one, so leave nothing out and add no remarks about it."
)
_OBJECTED = (
    "Your work cannot be committed, for the reasons below. Correct the files, and leave the git "
    "history alone. This is your only try: if a reason remains, the run stops for a person. Then "
    "give your final reply on the whole task again, in the form that was asked for."
)


class AgentCaller:
    """Runs turns until the call has a usable reply, or stops the step."""

    def __init__(
        self,
        calls: Sequence[AgentCall],
        *,
        environment: AgentEnvironment,
        recorder: Recorder,
        judge: Judge | None,
        tidy: Callable[[Revision], Revision],
        objections: Callable[[str | None], list[str]] | None,
        cancelled: threading.Event,
        folder: Path,
        budget: Budget,
        returns: type | None,
        validate: Validator | None,
        repairs: int,
    ) -> None:
        """`calls` is the call as it is for its profile, and then for each fallback.

        `tidy` tidies the worktree after a turn that could write, and returns its revision.
        `objections` says why the git tree of that revision cannot be committed.
        """
        self._environment = environment
        self._recorder = recorder
        self._judge = judge
        self._tidy = tidy
        self._objections = objections
        self._cancelled = cancelled
        begun = recorder.run.state.step(calls[0].step).memory.sessions.get(calls[0].key)
        self._candidates = Candidates(calls, environment, begun)
        self._call = call = self._candidates.current
        self._transcript = Transcript(folder)
        self._budget = budget
        self._returns = returns
        self._schema = json_schema(returns) if returns else None
        self._validate = validate
        self._repairs_left = repairs
        self._retries, self._retried = environment.config.core.dependency_retry_attempts, 0
        self._redact = recorder.redactor.text
        # A conversation that continues gets only the follow-up. A new one needs the full prompt.
        is_own = begun is not None and begun.fallback == call.fallback
        self._conversation = begun.session if begun and is_own else None
        self._follow_up, self._full_prompt = _CONTINUE, call.prompt
        self._is_prompt_saved = begun is not None
        self._correction_key = f"{call.key}/correction"
        if begun and begun.prompt_hash != digest(call.prompt):
            self._follow_up = f"{_CONTINUE} {_CHANGED}\n\n{call.prompt}"

    def complete(self, before: Revision | None) -> str:
        """Return the reply. `before` is the worktree's revision, if the agent may write."""
        self._restore_correction()
        while True:
            try:
                reply = self._take_turn(before)
            except Park as park:
                self._call = self._candidates.switch(park)
                self._conversation, self._retried, self._is_prompt_saved = None, 0, False
                continue
            if reply is not None:
                # The reply is stored by now, so halting for the budget does not lose it.
                self._budget.remaining_usd(self._call)
                return reply

    def _take_turn(self, before: Revision | None) -> str | None:
        """The accepted reply, or None if another turn is due."""
        if self._cancelled.is_set():
            raise KeyboardInterrupt
        call, config, run = self._call, self._environment.config, self._recorder.run
        try:
            told = safe_point(self._recorder, config.plugins, call.step)
            budget_usd = self._budget.remaining_usd(call)
            hook = hookspecs.gauntlet_before_agent_call
            for warning in config.plugins.call(hook, run=run, call=call, config=config):
                self._recorder.warn_once(warning)
        except Stop:
            self._keep_correction()
            raise
        turn = TurnRunner(
            self._environment, self._judge, call, self._transcript, self._conversation
        )
        prompt = self._prompt_with(told)
        accepted, continuable, pause_s = None, True, 0.0
        try:
            reply = turn.run(prompt, self._schema, budget_usd, [each.id for each in told])
            after = before and self._tidy(before)
            self._check_tool_calls(turn, wrote=after != before)
            if self._accepts_work(after, reply, turn) and self._accepts(reply, turn):
                accepted, continuable = reply, False
        except AgentError as error:
            continuable = error.fault != "session_lost"
            pause_s = self._recover(error, turn)
        except Halt as halt:
            # The conversation itself went wrong, so a resume starts another.
            continuable = False
            halt.evidence = halt.evidence or self._transcript.path
            raise
        finally:
            self._budget.charge(self._call, turn.end(reply=accepted, continuable=continuable))
        self._cancelled.wait(pause_s)
        return accepted

    def _prompt_with(self, told: list[events.Told]) -> str:
        """Messages stay out of the call's own prompt, whose hash shows if the task has changed."""
        prompt = with_messages(self._follow_up if self._conversation else self._opening(), told)
        if not self._is_prompt_saved:
            self._transcript.save_prompt(self._redact(prompt))
            self._is_prompt_saved = True
        elif told:
            texts = "\n\n".join(each.text for each in told)
            self._transcript.section("These messages go with the next turn", texts)
        return prompt

    def _opening(self) -> str:
        call = self._call
        begun = self._recorder.run.state.step(call.step).memory.sessions.get(call.key)
        if begun and begun.fallback != call.fallback and call.access == "write":
            return f"{self._full_prompt}\n\n{_HANDED_OVER}"
        return self._full_prompt

    def _keep_correction(self) -> None:
        """A reply that was sent back is paid for, so after a stop it is corrected, not redone."""
        if sent_back := self._full_prompt.removeprefix(self._call.prompt):
            correction = {
                "prompt_hash": digest(self._call.prompt),
                "sent_back": self._redact(sent_back),
                "follow_up": self._redact(self._follow_up),
                "repairs_left": self._repairs_left,
            }
            self._store_correction(correction)

    def _restore_correction(self) -> None:
        kept = self._recorder.run.state.step(self._call.step).memory.calls.get(self._correction_key)
        if kept and kept["prompt_hash"] == digest(self._call.prompt):
            self._full_prompt += kept["sent_back"]
            self._follow_up, self._repairs_left = kept["follow_up"], kept["repairs_left"]
            self._store_correction(None)

    def _store_correction(self, correction: dict[str, Any] | None) -> None:
        step, key = self._call.step, self._correction_key
        self._recorder.record(events.CallRecorded(step=step, key=key, value=correction))

    def _check_tool_calls(self, turn: TurnRunner, *, wrote: bool) -> None:
        """Stop the step if the judge blocked everything, which a CLI reports as a success."""
        gate, profile = turn.gate, self._call.profile
        if gate is None or self._call.access == "none":
            return
        if gate.blocked and not gate.allowed and not gate.denials:
            raise Halt("judge_deny", f"no tool call of {profile} reached the judge")
        outages = [denial for denial in gate.denials if denial.outage]
        # Calls that an outage blocked matter, unless the agent changed files without them.
        if outages and not wrote:
            raise JudgeOutage(
                "provider_unavailable", f"{profile} was blocked: {outages[-1].reason}"
            )
        if gate.denials and not gate.allowed:
            problem = f"the judge denied every call of {profile}: {gate.denials[-1].reason}"
            raise Halt("judge_deny", problem)

    def _accepts_work(self, work: Revision | None, reply: str, turn: TurnRunner) -> bool:
        """Send work that cannot be committed back to the agent, but only once."""
        if not (work and self._objections and (objections := self._objections(work.tree))):
            return True
        self._objections, reasons = None, self._redact("\n".join(objections))
        self._transcript.section("The work is sent back", reasons)
        self._send_back(reply, f"{_OBJECTED}\n\n{fenced('The reasons', reasons)}", turn)
        return False

    def _accepts(self, reply: str, turn: TurnRunner) -> bool:
        """Return whether the reply is usable. If not, the next turn asks for a corrected one."""
        try:
            value = parse_reply(reply, self._returns)
        except ValueError as error:
            if not self._repairs_left:
                problem = f"{self._call.profile} gave no usable reply: {one_line(str(error))}"
                raise Halt("adapter_error", problem) from None
            return self._ask_for_repair(reply, error, turn)
        try:
            if self._validate and self._repairs_left:
                self._validate(value)
        except (ValueError, GauntletError) as error:
            return self._ask_for_repair(reply, error, turn)
        return True

    def _ask_for_repair(self, reply: str, error: Exception, turn: TurnRunner) -> bool:
        self._repairs_left -= 1
        self._transcript.section("The reply is sent back", self._redact(str(error)))
        self._send_back(reply, f"{_REPAIR}\n\n{fenced('What was wrong', str(error))}", turn)
        return False

    def _send_back(self, reply: str, follow_up: str, turn: TurnRunner) -> None:
        self._conversation, self._follow_up = turn.conversation, follow_up
        sections = [self._call.prompt, fenced("Your earlier reply", reply), self._follow_up]
        self._full_prompt = "\n\n".join(sections)

    def _recover(self, error: AgentError, turn: TurnRunner) -> float:
        """Prepare another turn and return how long to wait for it, or stop the step."""
        self._transcript.section(f"No reply: {error.fault}", self._redact(str(error)))
        if error.fault == "session_lost" and self._conversation:
            self._conversation = None
            return 0
        core, now = self._environment.config.core, datetime.now(UTC)
        longest = timedelta(seconds=core.dependency_retry_max_delay_s)
        backoff = timedelta(seconds=core.dependency_retry_base_s) * 2 ** min(self._retried, 20)
        wait = error.retry_at - now if error.retry_at else min(backoff, longest)
        if error.fault != "unavailable" or self._retried == self._retries or wait > longest:
            raise self._stop_for(error) from error
        self._retried += 1
        if turn.has_started:
            self._conversation, self._follow_up = turn.conversation, _CONTINUE
        return max(wait.total_seconds(), 0)

    def _stop_for(self, error: AgentError) -> Stop:
        problem = f"{self._call.taken_by}: {one_line(self._redact(str(error)), 600)}"
        if park := park_for(error, problem):
            return park
        evidence = self._transcript.path
        match error.fault:
            case "timeout":
                remedy = "resume to continue, or raise that limit"
                return Halt("timeout", f"{problem}; {remedy}", evidence=evidence)
            case "budget":
                return Halt("budget", f"{problem}; resume to allow as much again")
        return Halt("adapter_error", problem, evidence=evidence)
