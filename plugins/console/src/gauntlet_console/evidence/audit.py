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
    """A page of the decisions that `matched`, the latest first. `seen` counts all, by filter."""

    page: list[AuditEntry]
    matched: int
    seen: dict[str, Counter[str]]


def audit_of(run: Run, wanted: Mapping[str, str], page: int) -> Audit:
    """`wanted` has values for `FILTERS`, and as `q` some text to look for."""
    seen = {name: Counter[str]() for name in FILTERS}
    latest, matched = deque[AuditEntry](maxlen=page * PAGE_SIZE), 0
    text = wanted.get("q", "").strip().casefold()
    for decision in read_audit(run.folder):
        values = {name: getattr(decision, field) or "" for name, field in FILTERS.items()}
        for name, value in values.items():
            seen[name][value] += 1
        words = (*decision.tool_input.values(), decision.rationale)
        if all(wanted.get(name, "") in ("", value) for name, value in values.items()) and (
            not text or any(text in str(each).casefold() for each in words)
        ):
            latest.append(decision)
            matched += 1
    return Audit(list(reversed(latest))[(page - 1) * PAGE_SIZE :], matched, seen)
