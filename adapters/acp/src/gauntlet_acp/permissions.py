"""Puts the agent's requests for permission to the judge, and checks the calls that ran."""

from collections.abc import Callable, Collection

import attrs
from acp import schema

from gauntlet import Decision, Halt, ToolResult, ToolUse, Turn
from gauntlet.formatting import format_tool_call
from gauntlet_acp.calls import JudgedCall, ToolCall
from gauntlet_acp.spec import Spec

Answer = Callable[[schema.RequestPermissionResponse], None]

_WRITING_TOOLS = ("Write", "apply_patch")


@attrs.define
class _Progress:
    """`waiting` has the requests that are to be answered once the call's input is known."""

    call: ToolCall
    judged: JudgedCall | None = None
    is_allowed: bool = False
    waiting: list[tuple[list[schema.PermissionOption], Answer]] = attrs.Factory(list)


class Permissions:
    """`denials` has each call that was denied, with the reason. `allowed` counts the others."""

    def __init__(self, turn: Turn, spec: Spec, servers: Collection[str]) -> None:
        self.denials: list[tuple[str, str]] = []
        self.allowed = 0
        self._turn = turn
        self._spec = spec
        self._servers = servers
        self._open: dict[str, _Progress] = {}
        self._ended: set[str] = set()

    def request(self, request: schema.RequestPermissionRequest, answer: Answer) -> None:
        is_known = request.tool_call.tool_call_id in self._open
        progress = self._progress(request.tool_call.tool_call_id)
        progress.call.merge(request.tool_call, asks=True)
        progress.waiting.append((request.options, answer))
        is_early = self._spec.dialect.input_comes_late and progress.call.status == "pending"
        if not (is_known and is_early):
            self._answer(progress)

    def update(self, update: schema.ToolCallStart | schema.ToolCallProgress) -> None:
        """A call may be reported as ended twice, and its id may be used again for another."""
        if update.tool_call_id in self._ended and isinstance(update, schema.ToolCallProgress):
            return
        progress = self._progress(update.tool_call_id)
        call = progress.call
        has_ended = update.status in ("completed", "failed")
        if has_ended and not call.first_title:
            call.merge(update)
        described = self._for_judge(call) if has_ended else None
        call.merge(update)
        if call.status != "pending":
            self._answer(progress)
        if described:
            del self._open[call.id]
            self._ended.add(call.id)
            self._end(progress, described)

    def check_unfinished(self) -> None:
        """Call it when the agent has gone, as a call may have begun and never reported its end."""
        for progress in self._open.values():
            if progress.judged is None and progress.call.status == "in_progress":
                described = self._for_judge(progress.call)
                self._turn.emit(ToolUse(described.tool, described.input))
                self._check_possible_run(described, progress.call.id)

    def _progress(self, call_id: str) -> _Progress:
        self._ended.discard(call_id)
        return self._open.setdefault(call_id, _Progress(ToolCall(call_id)))

    def _for_judge(self, call: ToolCall) -> JudgedCall:
        return call.for_judge(self._spec.dialect, self._servers)

    def _answer(self, progress: _Progress) -> None:
        while progress.waiting:
            options, answer = progress.waiting.pop(0)
            judged = self._for_judge(progress.call)
            # Never `allow_always`, as later calls would then go unasked.
            by_kind = {option.kind: option.option_id for option in options}
            if judged != progress.judged:
                self._turn.emit(ToolUse(judged.tool, judged.input))
                decision = self._decide(judged, progress.call.id)
                progress.judged, progress.is_allowed = judged, decision.allow
                if decision.allow:
                    self.allowed += 1
                else:
                    call = format_tool_call(judged.tool, judged.input)
                    self.denials.append((call, decision.reason))
            option = by_kind.get("allow_once" if progress.is_allowed else "reject_once")
            chosen = schema.AllowedOutcome(option_id=option) if option else schema.DeniedOutcome()
            answer(schema.RequestPermissionResponse(outcome=chosen))

    def _decide(self, call: JudgedCall, call_id: str) -> Decision:
        turn = self._turn
        if turn.gate:
            return turn.gate.decide(
                call.tool, call.input, cwd=turn.cwd / call.folder, call_id=call_id
            )
        allow = turn.access == "write" or (
            turn.access == "read" and call.tool not in _WRITING_TOOLS
        )
        return Decision(allow=allow, reason="this task is not to use that tool", source="fast-path")

    def _end(self, progress: _Progress, described: JudgedCall) -> None:
        """The kernel checks the calls of an agent that always asks. The others are checked here."""
        call, failed = progress.call, progress.call.status == "failed"
        if progress.judged is None:
            self._turn.emit(ToolUse(described.tool, described.input))
        ran = progress.is_allowed or not failed
        self._turn.emit(ToolResult(call.text, failed=failed, ran=ran, call_id=call.id))
        follows_up = self._spec.dialect.running_command_key in call.input
        if progress.is_allowed or (follows_up and described.tool.startswith("acp:")):
            return
        if failed:
            # A command that exits with an error is reported like one that never began.
            if call.kind == "execute" and not (progress.judged or self._spec.always_asks):
                self._check_possible_run(described, call.id)
            return
        name = format_tool_call(described.tool, described.input)
        if progress.judged:
            raise _stopped(f"`{name}` ran although it was denied")
        decision = self._decide(described, call.id)
        if not decision.allow and decision.source == "fail-closed":
            self._turn.warn(f"ran `{name}` without asking, and the judge could not decide on it")
        elif not decision.allow:
            raise _stopped(f"`{name}` ran without asking, and is forbidden ({decision.reason})")

    def _check_possible_run(self, call: JudgedCall, call_id: str) -> None:
        """The agent may have refused the call itself, so it is not stopped."""
        decision = self._decide(call, call_id)
        if not decision.allow:
            name = format_tool_call(call.tool, call.input)
            self._turn.warn(f"may have run `{name}` without asking ({decision.reason})")


def _stopped(problem: str) -> Halt:
    return Halt("judge_deny", f"{problem}, so the agent was stopped; see what it did, then resume")
