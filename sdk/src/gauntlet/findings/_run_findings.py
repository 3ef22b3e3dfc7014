"""The findings of a whole run, with the owner's corrections."""

from collections.abc import Iterator

import attrs

from gauntlet import Run
from gauntlet.findings._feedback import read_feedback
from gauntlet.findings._files import read_ledgers
from gauntlet.findings._ledger import LedgerEntry, TriageVerdict


@attrs.frozen
class RunFinding:
    """A finding of a run. `name` is `STEP/ID`, which is unique in the run.

    `verdict` is the owner's correction if there is one, else the verdict of triage, else None.
    """

    name: str
    entry: LedgerEntry
    verdict: TriageVerdict | None


def read_findings(run: Run) -> Iterator[RunFinding]:
    """Yield the findings of all of a run's reviews, without rejections and general step failures.

    Raises `GauntletError` if a ledger or the run's feedback is damaged.
    """
    corrections = {each.finding: each.verdict for each in read_feedback(run).corrections}
    for key, ledger in read_ledgers(run).items():
        for entry in ledger.entries.values():
            if not entry.from_rejection and not entry.id.startswith("FAILURE-"):
                name, verdict = f"{key}/{entry.id}", entry.triage.verdict if entry.triage else None
                yield RunFinding(name, entry, corrections.get(name, verdict))
