"""The findings of a review, from the `ledger.json` that its step leaves."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

from gauntlet import GauntletError, Run, StepState, display_path


@attrs.frozen(kw_only=True)
class Finding:
    """`name` is its step's key and its id. `verdict` and `reasoning` are triage's.

    `ruling` is that verdict, or the owner's correction of it.
    """

    name: str
    severity: str
    location: str
    claim: str
    sources: list[str]
    status: str
    verdict: str | None
    ruling: str | None
    reasoning: str
    fixes_checked: int

    @property
    def is_confirmed(self) -> bool:
        return self.status == "fixed"


def findings_of(run: Run) -> Iterator[Finding]:
    """Those that agents raised, and not a rejection or a failed check that a review took up."""
    corrected = {
        each["finding"]: each["verdict"] for each in feedback_of(run).get("corrections", ())
    }
    for step in run.state.steps:
        for id_, entry in (ledger_of(run, step) or {}).get("entries", {}).items():
            said, triage = entry["finding"], entry["triage"] or {}
            if not id_.startswith(("REJECTION-", "FAILURE-")):
                yield Finding(
                    name=f"{step.key}/{id_}",
                    **{key: said[key] for key in ("severity", "location", "claim")},
                    sources=entry["sources"],
                    status=entry["status"],
                    verdict=triage.get("verdict"),
                    ruling=corrected.get(f"{step.key}/{id_}", triage.get("verdict")),
                    reasoning=triage.get("reasoning", ""),
                    fixes_checked=len(entry["fixed_in"]) if entry["confirmation"] else 0,
                )


def ledger_of(run: Run, step: StepState) -> dict[str, Any] | None:
    return _read(run.step_folder(step.key) / "ledger.json")


def feedback_of(run: Run) -> dict[str, Any]:
    """What its owner has told `gauntlet feedback`."""
    return _read(run.folder / "retro" / "feedback.json") or {}


def _read(path: Path) -> dict[str, Any] | None:
    try:
        return json.loads(path.read_bytes()) if path.exists() else None
    except ValueError:
        raise GauntletError(f"{display_path(path)} is damaged; restore or delete it") from None


def ledgers_before(run: Run, gate: StepState) -> dict[str, dict[str, Any]]:
    """Those of the reviews that led to a step, by their steps' keys."""
    steps = run.state.leading_to(gate)
    return {step.key: ledger for step in steps if (ledger := ledger_of(run, step))}
