"""Findings that were declined before, as advice for the triage of ones like them."""

import json
from collections.abc import Iterator
from pathlib import Path

from gauntlet import StepContext, one_line
from gauntlet_review_cycle.ledger import Entry
from gauntlet_review_cycle.likeness import similarity, words
from gauntlet_review_cycle.records import LEDGER_FILE

_ALIKE = 0.5
_MOST_SHOWN = 3


class Precedents:
    """They come from the ledgers of this run's cycles, and of the slug's earlier runs."""

    def __init__(self, ctx: StepContext) -> None:
        ledgers = sorted(ctx.run.folder.parent.glob(f"*/steps/*/{LEDGER_FILE}"))
        self._declined = [precedent for path in ledgers for precedent in _declined_in(path)]

    def like(self, entry: Entry) -> list[str]:
        claim = words(entry.finding.claim)
        alike = (line for other, line in self._declined if similarity(claim, other) >= _ALIKE)
        return list(dict.fromkeys(alike))[-_MOST_SHOWN:]


def _declined_in(ledger: Path) -> Iterator[tuple[frozenset[str], str]]:
    for entry in json.loads(ledger.read_bytes())["entries"].values():
        if entry["status"] == "declined":
            finding, triage = entry["finding"], entry["triage"]
            line = f"{finding['claim']} ({finding['location']}) was {triage['verdict']}"
            yield words(finding["claim"]), one_line(f"{line}: {triage['reasoning']}", 600)
