"""Refusing a verb that the state of a run does not allow."""

from gauntlet._contracts.errors import GauntletError
from gauntlet._record.run import Run

_DESCRIPTIONS = {
    "respond": "respond to",
    "accept_artifacts": "accept the artifacts of",
    "reset_interrupted": "reset",
    "rollback": "roll back",
    "extend": "add steps to",
    "reject_terminal": "reject",
}


def require_allowed(run: Run, label: str, gate: str | None) -> None:
    if not run.allows(label):
        raise GauntletError(
            f"cannot {_DESCRIPTIONS.get(label, label)} {run.slug!r}: {describe_state(run)}"
        )
    step = run.state.current
    child = run.state.stop and run.state.stop.child
    if gate is not None and step and gate not in (step.id, step.key, step.title, child):
        raise GauntletError(f"the run waits at {step.title}, not at {gate!r}; correct --gate")


def require_unchanged(run: Run, looked_at: Run) -> None:
    if (run.id, run.journal.length) != (looked_at.id, looked_at.journal.length):
        raise GauntletError(f"another process has acted on {run.slug!r} in the meantime")


def describe_state(run: Run) -> str:
    """The run's state, and the commands that work in it."""
    commands = [f"`{action.command}`" for action in run.actions[:2]]
    remedy = f"use {' or '.join(commands)}" if commands else "there is nothing left to do"
    return f"its state is {run.situation}; {remedy}"
