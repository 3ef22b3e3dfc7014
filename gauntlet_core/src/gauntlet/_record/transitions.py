"""The table of what may be done to a run in each state. `status` shows it, and verbs obey it."""

from collections.abc import Callable
from typing import Literal

import attrs

from gauntlet._record.state import RunState
from gauntlet._record.step_state import StepState

ActionKind = Literal["observe", "decide", "control", "recover"]


@attrs.frozen(kw_only=True)
class Action:
    """A command that is possible now. Add a value to `argv` for each of `required_inputs`."""

    label: str
    kind: ActionKind
    argv: tuple[str, ...]
    required_inputs: tuple[str, ...]
    consequence: str

    @property
    def command(self) -> str:
        """The command as the user would type it."""
        return " ".join([*self.argv, *(f'"<your {name}>"' for name in self.required_inputs)])


@attrs.frozen
class _Transition:
    label: str
    kind: ActionKind
    words: str
    consequence: str
    needs: tuple[str, ...] = ()
    applies: Callable[[RunState], bool] = lambda _: True


def rework_for(state: RunState) -> list[StepState]:
    """The steps that rejecting the current gate sends back: from the nearest that takes notes."""
    steps = state.leading_to(state.current) if state.current else []
    for index, step in reversed(list(enumerate(steps))):
        if step.planned.takes_rejection and step.status == "done":
            return steps[index:]
    return []


def _step_takes_response(state: RunState) -> bool:
    stop = state.stop
    return bool(stop and stop.step and state.step(stop.step).planned.takes_response)


def _step_was_interrupted(state: RunState) -> bool:
    is_cut_short = state.current and state.current.status in ("running", "interrupted", "halted")
    return bool(is_cut_short) and not state.children


def _is_open(state: RunState) -> bool:
    return state.closed is None


def _can_land(state: RunState) -> bool:
    return _is_open(state) and state.start.parent is None


_FOLLOW = _Transition(
    "logs", "observe", "logs --follow", "shows the running step's output as it comes"
)
_LOGS = _Transition(
    "logs", "observe", "logs", "shows what the step printed", applies=lambda s: bool(s.current)
)
_APPROVE = _Transition("approve", "decide", "approve", "passes the gate and drives on")
_REJECT = _Transition(
    "reject",
    "decide",
    "reject --notes",
    "sends the work back with your notes",
    needs=("notes",),
    applies=lambda state: bool(rework_for(state)),
)
_REJECT_TERMINAL = _Transition(
    "reject_terminal", "decide", "reject --terminal --notes", "ends the run as failed", ("notes",)
)
_SHOW_GATE = _Transition(
    "resume", "control", "resume", "takes in your edits and shows the gate again"
)
_RESPOND = _Transition(
    "respond", "decide", "resume --response", "goes on as you decide", needs=("response",)
)
_ACCEPT = _Transition(
    "accept_artifacts",
    "decide",
    "resume --accept-artifacts",
    "goes on with the work and the documents as they stand",
)
_RESUME = _Transition("resume", "control", "resume", "goes on from where the run stopped")
_GUIDE = attrs.evolve(
    _RESPOND, consequence="restarts the step with your words", applies=_step_takes_response
)
_RESET = _Transition(
    "reset_interrupted",
    "recover",
    "resume --reset-interrupted",
    "sets the step's uncommitted work aside and restarts it",
    applies=_step_was_interrupted,
)
_ABORT = _Transition("abort", "control", "abort", "ends the run permanently and keeps its branch")
_FINISH = _Transition(
    "finish", "control", "finish", "merges the branch into its base", applies=_can_land
)
_CLEAN = _Transition(
    "clean",
    "control",
    "clean --force",
    "removes the worktree and the branch, without merging",
    applies=_is_open,
)

_TABLE: dict[str, tuple[_Transition, ...]] = {
    "in_progress": (_FOLLOW, _ABORT),
    "indeterminate": (_RESUME, _ABORT),
    "orphaned": (_RESUME, _RESET, _ABORT),
    "interrupted": (_RESUME, _RESET, _ABORT),
    "parked_gate": (_APPROVE, _REJECT, _REJECT_TERMINAL, _SHOW_GATE, _ABORT),
    "parked_for_response": (_RESPOND, _ACCEPT, _ABORT),
    "parked_waiting": (_RESUME, _ABORT),
    "parked_usage_limit": (_RESUME, _ABORT),
    "parked_usage_window": (_RESUME, _ABORT),
    "parked_provider_unavailable": (_RESUME, _ABORT),
    "parked_artifact_invalid": (_RESUME, _GUIDE, _ABORT),
    "halted": (_RESUME, _LOGS, _GUIDE, _RESET, _ABORT),
    "failed": (_RESUME, _LOGS, _GUIDE, _ABORT),
    "done": (_FINISH, _CLEAN),
    "aborted": (_CLEAN,),
    "rejected": (_CLEAN,),
}


def allows_rollback(state: RunState, driver: str) -> bool:
    """A rollback is possible wherever the run could go on. It is never suggested."""
    return situation(state, driver) not in ("in_progress", "aborted", "rejected") and _is_open(
        state
    )


def allows_extension(state: RunState, driver: str) -> bool:
    """A stage can be added to a run that can go on, unless a step was interrupted."""
    cut_short = situation(state, driver) in ("indeterminate", "orphaned", "interrupted")
    added = (state.step(planned.id) for stage in state.added for planned in stage.steps)
    return allows_rollback(state, driver) and not cut_short and all(s.finished for s in added)


def situation(state: RunState, driver: str) -> str:
    """Return the run's state as the table names it. `driver` says if its process is alive."""
    if state.ended:
        return state.ended.outcome
    if driver == "alive":
        return "in_progress"
    if not state.stop:
        return "indeterminate" if driver == "indeterminate" else "orphaned"
    if state.stop.status != "parked":
        return state.stop.status
    reason = state.stop.reason
    return "parked_for_response" if reason == "response" else f"parked_{reason}"


def actions(state: RunState, driver: str) -> list[Action]:
    """What may be done now, the usual choice first."""
    moves, child = _TABLE[situation(state, driver)], state.stop and state.stop.child
    if child and driver != "alive" and all(move.label != "resume" for move in moves):
        # Its other children may be able to go on.
        moves = (*moves, _RESUME)
    allowed = []
    for move in moves:
        is_for_child = child and move.kind == "decide"
        if is_for_child or move.applies(state):
            verb, *flags = move.words.split()
            chosen = ("--gate", child) if child and is_for_child else ()
            allowed.append(
                Action(
                    label=move.label,
                    kind=move.kind,
                    argv=("gauntlet", verb, state.start.slug, *chosen, *flags),
                    required_inputs=move.needs,
                    consequence=move.consequence,
                )
            )
    return allowed
