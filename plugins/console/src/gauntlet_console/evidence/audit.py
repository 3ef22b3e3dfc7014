"""The judge's decisions in a run, filtered."""

from collections import Counter, deque
from collections.abc import Mapping

import attrs

from gauntlet import Run
from gauntlet.audit import AuditEntry, read_audit

PAGE_SIZE = 100
FILTERS = {"decision": "decision", "source": "source", "step": "step_id", "tool": "tool_name"}


@attrs.frozen
class Audit:
    """One `page` of matching decisions, newest first.

    `matched` is the number that match. `counts` has the count of each value of each filter, over
    all decisions.
    """

    page: list[AuditEntry]
    matched: int
    counts: dict[str, Counter[str]]


def audit_of(run: Run, wanted: Mapping[str, str], page: int) -> Audit:
    """Filter the run's decisions. `wanted` has values for `FILTERS`, and search text as `q`."""
    counts = {name: Counter[str]() for name in FILTERS}
    latest, matched = deque[AuditEntry](maxlen=page * PAGE_SIZE), 0
    text = wanted.get("q", "").strip().casefold()
    for decision in read_audit(run.folder):
        values = {name: getattr(decision, field) or "" for name, field in FILTERS.items()}
        for name, value in values.items():
            counts[name][value] += 1
        searched = (*decision.tool_input.values(), decision.rationale)
        if all(wanted.get(name, "") in ("", value) for name, value in values.items()) and (
            not text or any(text in str(each).casefold() for each in searched)
        ):
            latest.append(decision)
            matched += 1
    return Audit(list(reversed(latest))[(page - 1) * PAGE_SIZE :], matched, counts)
