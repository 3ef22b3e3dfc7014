"""The findings of a review, from the `ledger.json` that its step leaves."""

import json
from typing import Any

from gauntlet import Run, StepState


def ledger_of(run: Run, step: StepState) -> dict[str, Any] | None:
    path = run.step_folder(step.key) / "ledger.json"
    return json.loads(path.read_bytes()) if path.exists() else None


def ledgers_before(run: Run, gate: StepState) -> dict[str, dict[str, Any]]:
    """Those of the reviews that led to a step, by their steps' keys."""
    steps = run.state.leading_to(gate)
    return {step.key: ledger for step in steps if (ledger := ledger_of(run, step))}
