"""Reading and writing the ledgers of a run."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from gauntlet import (
    GauntletError,
    Run,
    StepState,
    display_path,
    structure,
    unstructure,
    write_text,
)

# `status` looks for ledgers, and need not define their classes until it finds one.
if TYPE_CHECKING:
    from gauntlet.findings._ledger import Ledger

T = TypeVar("T")

LEDGER_FILE = "ledger.json"
# Only the step writes its ledger, so what a person dismisses is kept beside it.
_DISMISSALS_FILE = "dismissals.json"


def read_ledger(folder: Path) -> Ledger | None:
    """Return the ledger in a step's `folder`, or None if the step has written none.

    Raises `GauntletError` if the file is damaged.
    """
    path = folder / LEDGER_FILE
    if not path.exists():
        return None
    from gauntlet.findings._ledger import Ledger

    ledger = _read(path, Ledger)
    for name, notes in _dismissals(folder).items():
        if name in ledger.entries:
            ledger.entries[name].dismiss(notes)
    return ledger


def dismiss(folder: Path, finding_id: str, notes: str) -> None:
    """Close a finding of the ledger in a step's `folder`, with a person's `notes`."""
    dismissals = _dismissals(folder) | {finding_id: notes}
    write_text(folder / _DISMISSALS_FILE, json.dumps(dismissals, indent=2) + "\n")


def write_ledger(folder: Path, ledger: Ledger) -> None:
    """Save a ledger in a step's `folder`, where gates, reports and the console will find it."""
    text = json.dumps(unstructure(ledger), indent=2, ensure_ascii=False)
    write_text(folder / LEDGER_FILE, text + "\n")


def read_ledgers(run: Run, leading_to: StepState | None = None) -> dict[str, Ledger]:
    """Return the ledgers of a run by step key, in order.

    With `leading_to`, only the steps that led to that step count, and the step itself.
    Raises `GauntletError` if a ledger is damaged.
    """
    steps = run.state.leading_to(leading_to) if leading_to else run.state.steps
    return {
        step.key: ledger for step in steps if (ledger := read_ledger(run.step_folder(step.key)))
    }


def _dismissals(folder: Path) -> dict[str, str]:
    path = folder / _DISMISSALS_FILE
    return _read(path, dict[str, str]) if path.exists() else {}


def _read(path: Path, kind: type[T]) -> T:
    try:
        return structure(json.loads(path.read_bytes()), kind)
    except ValueError:
        raise GauntletError(f"{display_path(path)} is damaged; restore or delete it") from None
