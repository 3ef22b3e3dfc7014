"""When the owner of a run should be notified."""

from gauntlet import Run, digest
from gauntlet.findings import read_ledger

_KINDS = {
    "parked_gate": "gate-reached",
    "halted": "run-halted",
    "failed": "run-failed",
    "orphaned": "run-orphaned",
    "done": "run-completed",
}
_QUESTIONS = ("gate", "response")


def notification_kind(run: Run) -> str | None:
    """Return the kind of notification that a run's state calls for, such as `gate-reached`.

    Returns None for a run in progress, and for a stop that the user caused, such as Ctrl-C.
    """
    situation, step, stop = run.situation, run.state.current, run.state.stop
    if run.state.ended and run.status != "done":
        return None
    if situation == "interrupted":
        return "run-orphaned" if stop and stop.reason == "signal_kill" else None
    if situation == "parked_for_response" and step and read_ledger(run.step_folder(step.key)):
        return "escalation-parked"
    if situation in _KINDS:
        return _KINDS[situation]
    return situation.replace("_", "-") if "parked" in situation else None


def notification_key(run: Run) -> str:
    """Return an id for the current stop of a run, so that it is notified only once.

    It stays the same when a question is asked again, or when a retry makes no progress.
    """
    state, stop = run.state, run.state.stop
    if stop and stop.reason in _QUESTIONS:
        identity = f"{stop.step} {stop.revision} {len(state.decisions)}"
    else:
        identity = str(state.ended.at if state.ended else state.last_progress)
    return digest(f"{run.slug} {run.id} {identity}")[-12:]
