"""What each reviewer found, through each lens, and what it cost."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import attrs

from gauntlet.findings import read_findings, read_ledgers
from gauntlet.spend import RunSpend, Spend
from gauntlet_reports.figures import cost_per, spend_json

_SOURCE = re.compile(r"(?P<profile>.*?)(?: \((?P<lens>[^()]*)\))?")


@attrs.define
class ReviewerStats:
    """A finding is `confirmed` once its fix is, and `alone` if nobody else raised it too."""

    spend: Spend = attrs.Factory(Spend)
    findings: Counter[str] = attrs.Factory(Counter)


def reviewer_stats(run_spends: Iterable[RunSpend]) -> list[dict[str, Any]]:
    found: defaultdict[str, ReviewerStats] = defaultdict(ReviewerStats)
    for run_spend in run_spends:
        run = run_spend.run
        seats = {
            (step, key): source
            for step, ledger in read_ledgers(run).items()
            for key, source in ledger.seats.items()
        }
        for turn in run_spend.turns:
            if source := seats.get((turn.step, turn.key)):
                found[source].spend += turn.spend
        reviewers = set(seats.values())
        for each in read_findings(run):
            is_fixed = each.entry.status == "fixed"
            for source in reviewers.intersection(each.entry.sources):
                found[source].findings.update(
                    raised=1,
                    legitimate=int(each.verdict == "legitimate"),
                    confirmed=int(is_fixed),
                    alone=int(is_fixed and len(each.entry.sources) == 1),
                )
    return [_as_json(source, each) for source, each in sorted(found.items())]


def _as_json(source: str, found: ReviewerStats) -> dict[str, Any]:
    parts = _SOURCE.fullmatch(source)
    return {
        **(parts.groupdict() if parts else {"profile": source, "lens": None}),
        **{key: found.findings[key] for key in ("raised", "legitimate", "confirmed", "alone")},
        **spend_json(found.spend),
        "cost_per_confirmed_usd": cost_per(found.spend, found.findings["confirmed"]),
    }
