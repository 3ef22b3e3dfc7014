"""Earlier verdicts, as advice for triage: declined findings, and people's corrections."""

from collections.abc import Iterator
from heapq import nlargest
from pathlib import Path

import attrs

from gauntlet import StepContext, YamlNode, one_line
from gauntlet.findings import LEDGER_FILE, Ledger, LedgerEntry, TriageVerdict, read_ledger
from gauntlet_review_cycle.duplicates import similarity, words

EXAMPLES = "prompts/triage-examples.yaml"

_MIN_SIMILARITY = 0.5
_MAX_PRECEDENTS = 3
_MAX_EXAMPLES = 5


@attrs.frozen(kw_only=True)
class Example:
    """A person's `verdict` on a claim. `was` is the one that they corrected."""

    claim: str
    verdict: TriageVerdict
    reason: str = ""
    was: str | None = None

    def __str__(self) -> str:
        instead = f", and not {self.was}" if self.was not in (None, self.verdict) else ""
        return one_line(f"{self.claim} This is {self.verdict}{instead}. {self.reason}", 800)


def read_examples(text: str) -> list[Example]:
    node = YamlNode.parse(text, EXAMPLES)
    return [] if node.value is None else node.read(list[Example])


class Precedents:
    """Declined findings from all of the slug's runs, and the project's triage examples."""

    def __init__(self, ctx: StepContext) -> None:
        ledgers = sorted(ctx.run.folder.parent.glob(f"*/steps/*/{LEDGER_FILE}"))
        self._declined = [precedent for path in ledgers for precedent in _declined_in(path.parent)]
        examples = reversed(read_examples(ctx.assets.read(EXAMPLES)))
        self._examples = [(words(each.claim), str(each)) for each in examples]

    def examples_for(self, entry: LedgerEntry) -> list[str]:
        """Return the most similar examples, however different. Of equals, the latest win."""
        claim = words(entry.finding.claim)
        closest = nlargest(_MAX_EXAMPLES, self._examples, lambda each: similarity(claim, each[0]))
        return [line for _, line in closest]

    def similar_to(self, entry: LedgerEntry) -> list[str]:
        claim = words(entry.finding.claim)
        similar = (
            line for other, line in self._declined if similarity(claim, other) >= _MIN_SIMILARITY
        )
        return list(dict.fromkeys(similar))[-_MAX_PRECEDENTS:]


def _declined_in(folder: Path) -> Iterator[tuple[frozenset[str], str]]:
    for entry in (read_ledger(folder) or Ledger()).entries.values():
        finding, triage = entry.finding, entry.triage
        if entry.status == "declined" and triage:
            line = f"{finding.claim} ({finding.location}) was {triage.verdict}"
            yield words(finding.claim), one_line(f"{line}: {triage.reasoning}", 600)
