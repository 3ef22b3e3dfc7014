"""What each reviewer found, through each lens, and what it cost."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import attrs

from gauntlet_reports.spend import Account, Spend
from gauntlet_runs.findings import findings_of, ledger_of

_SOURCE = re.compile(r"(?P<profile>.*?)(?: \((?P<lens>[^()]*)\))?")


@attrs.define
class Yield:
    """A finding is `confirmed` once its fix is, and `alone` if nobody else raised it too."""

    spend: Spend = attrs.Factory(Spend)
    findings: Counter[str] = attrs.Factory(Counter)


def yields(accounts: Iterable[Account]) -> list[dict[str, Any]]:
    found: defaultdict[str, Yield] = defaultdict(Yield)
    for account in accounts:
        run = account.run
        seats = {
            (step.key, key): source
            for step in run.state.steps
            for key, source in (ledger_of(run, step) or {}).get("seats", {}).items()
        }
        for turn in account.turns:
            if source := seats.get((turn.step, turn.key)):
                found[source].spend += turn.spend
        reviewers = set(seats.values())
        for each in findings_of(run):
            for source in reviewers.intersection(each.sources):
                found[source].findings.update(
                    raised=1,
                    legitimate=int(each.ruling == "legitimate"),
                    confirmed=int(each.is_confirmed),
                    alone=int(each.is_confirmed and len(each.sources) == 1),
                )
    return [_as_json(source, each) for source, each in sorted(found.items())]


def _as_json(source: str, found: Yield) -> dict[str, Any]:
    parts = _SOURCE.fullmatch(source)
    return {
        **(parts.groupdict() if parts else {"profile": source, "lens": None}),
        **{key: found.findings[key] for key in ("raised", "legitimate", "confirmed", "alone")},
        **found.spend.as_json(),
        "cost_per_confirmed_usd": found.spend.each(found.findings["confirmed"]),
    }
