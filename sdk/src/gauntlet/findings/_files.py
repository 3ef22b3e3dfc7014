"""Reading and writing the ledgers of a run."""

import json
from collections.abc import Iterator
from pathlib import Path

import attrs

from gauntlet import (
    GauntletError,
    Run,
    StepState,
    display_path,
    structure,
    unstructure,
    write_text,
)
from gauntlet.findings._feedback import read_feedback
from gauntlet.findings._ledger import Ledger, LedgerEntry, TriageVerdict

LEDGER_FILE = "ledger.json"


@attrs.frozen
class RunFinding:
    """A finding of a run. `name` is `STEP/ID`, which is unique in the run.

    `verdict` is the owner's correction if there is one, else the verdict of triage, else None.
    """

    name: str
    entry: LedgerEntry
    verdict: TriageVerdict | None


def read_ledger(folder: Path) -> Ledger | None:
    """Return the ledger in a step's `folder`, or None if the step has written none.

    Raises `GauntletError` if the file is damaged.
    """
    path = folder / LEDGER_FILE
    try:
        return structure(json.loads(path.read_bytes()), Ledger) if path.exists() else None
    except ValueError:
        raise GauntletError(f"{display_path(path)} is damaged; restore or delete it") from None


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


def read_findings(run: Run) -> Iterator[RunFinding]:
    """Yield the findings of all of a run's reviews, without rejections and general step failures.

    Raises `GauntletError` if a ledger or the run's feedback is damaged.
    """
    corrections = {each.finding: each.verdict for each in read_feedback(run).corrections}
    for key, ledger in read_ledgers(run).items():
        for entry in ledger.entries.values():
            if not entry.id.startswith(("REJECTION-", "FAILURE-")):
                name, verdict = f"{key}/{entry.id}", entry.triage.verdict if entry.triage else None
                yield RunFinding(name, entry, corrections.get(name, verdict))
