"""Every finding of a cycle, across its rounds. Only an explicit verdict closes one."""

import re
from collections import Counter
from typing import Literal, get_args

import attrs

from gauntlet import one_line
from gauntlet_review_cycle import Convergence
from gauntlet_review_cycle.replies import Confirmation, Finding, Severity, Triage

Status = Literal["fixed", "declined", "deferred", "waived", "noted", "open"]

_RANK = get_args(Severity).index
# An id names a folder.
_USABLE_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")


@attrs.define(kw_only=True)
class Entry:
    """`ruled`: a person has decided on the finding, so it never stops the run again."""

    finding: Finding
    round: int
    status: Status = "open"
    triage: Triage | None = None
    escalated: bool = False
    confirmation: Confirmation | None = None
    ruled: bool = False

    @property
    def id(self) -> str:
        return self.finding.id

    def settle(self, triage: Triage) -> None:
        self.triage = attrs.evolve(triage, finding_id=self.id)
        if triage.action != "fix_now":
            self.status = "deferred" if triage.action == "defer" else "declined"

    def confirm(self, confirmation: Confirmation) -> None:
        self.confirmation = confirmation
        if confirmation.verdict == "resolved":
            self.status = "fixed"

    def demands_another_round(self, convergence: Convergence) -> bool:
        if self.status != "open" or self.ruled:
            return False
        verdict = self.confirmation.verdict if self.confirmation else None
        half_done = verdict in ("partially_resolved", "regression_introduced")
        return convergence == "strict" or self.finding.severity == "blocking" or half_done

    def describe(self) -> str:
        finding = self.finding
        line = f"{self.id} {self.status} ({finding.severity}, {one_line(finding.location, 80)}): "
        line += one_line(finding.claim, 200)
        if self.status in ("declined", "deferred") and self.triage:
            return f"{line} Triage: {one_line(self.triage.reasoning, 200)}"
        if self.status == "open" and self.confirmation:
            verdict = self.confirmation.verdict.replace("_", " ")
            return f"{line} Last check, {verdict}: {one_line(self.confirmation.notes, 200)}"
        return line


@attrs.define(kw_only=True)
class Ledger:
    rounds: int = 0
    entries: dict[str, Entry] = attrs.Factory(dict)
    questions: list[str] = attrs.Factory(list)
    _by_claim: dict[tuple[str, str], Entry] = attrs.field(init=False, factory=dict)

    def __attrs_post_init__(self) -> None:
        self._by_claim = {_essence(entry.finding): entry for entry in self.entries.values()}

    @property
    def open(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.status == "open"]

    def add(self, finding: Finding, status: Status = "open") -> Entry:
        """Enter a finding under an id of its own. Raising a fixed one again reopens it."""
        known = self._by_claim.get(_essence(finding))
        # Raised again as more severe, it is a new finding, and is triaged as one.
        if known and _RANK(finding.severity) >= _RANK(known.finding.severity):
            if known.status in ("fixed", "noted") and status == "open":
                known.status, known.confirmation = "open", None
            return known
        name, number = finding.id.upper(), len(self.entries)
        while name in self.entries or not _USABLE_ID.fullmatch(name):
            number += 1
            name = f"F{number}"
        entry = Entry(finding=attrs.evolve(finding, id=name), round=self.rounds, status=status)
        self.entries[name] = self._by_claim[_essence(finding)] = entry
        return entry

    def summary(self) -> str:
        rounds = f"{self.rounds} round{'s' * (self.rounds != 1)}"
        if not self.entries:
            return f"no findings in {rounds}"
        counts = Counter(entry.status for entry in self.entries.values())
        outcome = ", ".join(f"{number} {status}" for status, number in counts.items())
        return f"{len(self.entries)} finding{'s' * (len(self.entries) != 1)} in {rounds}: {outcome}"

    def details(self) -> list[str]:
        """A line for each finding, the open ones first, and the reviewer's questions."""
        entries = sorted(self.entries.values(), key=lambda entry: entry.status != "open")
        return [
            *(entry.describe() for entry in entries),
            *(f"The reviewer asks: {one_line(question)}" for question in self.questions),
        ]


def _essence(finding: Finding) -> tuple[str, str]:
    return finding.location, " ".join(finding.claim.lower().split())
