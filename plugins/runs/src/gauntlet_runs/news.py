"""What a run's owner is to be told of, wherever they are told."""

from gauntlet import Run, digest
from gauntlet_runs.findings import ledger_of

_KINDS = {
    "parked_gate": "gate-reached",
    "halted": "run-halted",
    "failed": "run-failed",
    "orphaned": "run-orphaned",
    "done": "run-completed",
}
_QUESTIONS = ("gate", "response")


def kind_of(run: Run) -> str | None:
    """None for a run under way, and for what a person has just done, such as a Ctrl-C."""
    situation, step, stop = run.situation, run.state.current, run.state.stop
    if run.state.ended and run.status != "done":
        return None
    if situation == "interrupted":
        return "run-orphaned" if stop and stop.reason == "signal_kill" else None
    if situation == "parked_for_response" and step and ledger_of(run, step):
        return "escalation-parked"
    return _KINDS.get(situation, situation.replace("_", "-") if "parked" in situation else None)


def occasion_of(run: Run) -> str:
    """The same for a question that is put again, and for a stop that no retry has got past."""
    state, stop = run.state, run.state.stop
    if stop and stop.reason in _QUESTIONS:
        gist = f"{stop.step} {stop.revision} {len(state.decisions)}"
    else:
        gist = str(state.ended.at if state.ended else state.last_progress)
    return digest(f"{run.slug} {run.id} {gist}")[-12:]
