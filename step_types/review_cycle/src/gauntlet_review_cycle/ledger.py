"""Every finding of a cycle, across its rounds. Only an explicit verdict closes one."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal

import attrs

from gauntlet import one_line
from gauntlet_review_cycle import Convergence
from gauntlet_review_cycle.location import Location
from gauntlet_review_cycle.replies import Confirmation, Finding, Resolution, Triage, rank

Status = Literal["fixed", "declined", "deferred", "waived", "noted", "open"]

# An id names a folder.
_USABLE_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")


@attrs.frozen
class Trial:
    """One run of a finding's reproduction."""

    outcome: Literal["failed", "passed", "could_not_run"]
    output: str


@attrs.define(kw_only=True)
class Entry:
    """A finding, and what has become of it.

    `commit` is the one in which it was found, and `misplaced` says why its location is not real
    there. `fixed_in` are the rounds whose fix was meant for it. `before` and `after` are its
    reproduction's runs before any fix and after the last. Once a person has `ruled` on it, it never
    stops a run again.
    """

    finding: Finding
    place: Location
    round: int
    sources: list[str]
    status: Status = "open"
    commit: str | None = None
    misplaced: str | None = None
    before: Trial | None = None
    triage: Triage | None = None
    escalated: bool = False
    fixed_in: list[int] = attrs.Factory(list)
    after: Trial | None = None
    confirmation: Confirmation | None = None
    ruled: bool = False

    @property
    def id(self) -> str:
        return self.finding.id

    @property
    def proven(self) -> bool:
        return self.before is not None and self.before.outcome == "failed"

    @property
    def verdict(self) -> Resolution | None:
        return self.confirmation.verdict if self.confirmation else None

    @property
    def is_left_standing(self) -> bool:
        """Whether it matters, by its severity or its proof, and was not shown to be gone."""
        if self.status == "declined":
            return self.proven or (self.finding.is_serious and self._is_legitimate)
        return self.status != "fixed" and (self.proven or self.finding.is_serious)

    def settle(self, triage: Triage) -> None:
        self.triage = attrs.evolve(triage, finding_id=self.id)
        if triage.action != "fix_now":
            self.status = "deferred" if triage.action == "defer" else "declined"

    def confirm(self, confirmation: Confirmation) -> None:
        """No model's word overrules a reproduction that does not pass."""
        if confirmation.verdict == "resolved" and self._still_reproduces:
            notes = "its reproduction does not pass, whatever the confirmer says"
            confirmation = Confirmation(finding_id=self.id, verdict="unresolved", notes=notes)
        self.confirmation = confirmation
        if confirmation.verdict == "resolved":
            self.status = "fixed"

    def demands_another_round(self, convergence: Convergence) -> bool:
        if self.status != "open" or self.ruled:
            return False
        half_done = self.verdict in ("partially_resolved", "regression_introduced")
        blocks = convergence == "strict" or self.finding.severity == "blocking"
        return blocks or half_done or self._still_reproduces

    def describe(self) -> str:
        finding = self.finding
        marks = [finding.severity, one_line(finding.location, 80), *self._checks()]
        line = f"{self.id} {self.status} ({', '.join(marks)}): {one_line(finding.claim, 200)}"
        if self.status in ("declined", "deferred") and self.triage:
            return f"{line} Triage: {one_line(self.triage.reasoning, 200)}"
        if self.status == "open" and self.confirmation:
            verdict = self.confirmation.verdict.replace("_", " ")
            return f"{line} Last check, {verdict}: {one_line(self.confirmation.notes, 200)}"
        return line

    @property
    def _is_legitimate(self) -> bool:
        return self.triage is not None and self.triage.verdict == "legitimate"

    @property
    def _still_reproduces(self) -> bool:
        return self.proven and (self.after is None or self.after.outcome != "passed")

    def _checks(self) -> Iterator[str]:
        if self.misplaced:
            yield f"but {self.misplaced}"
        if self.proven:
            yield (
                "proven" if self._still_reproduces else "proven: failed before the fix, passes now"
            )
        elif self.before:
            yield f"not proven: its reproduction {self.before.outcome.replace('_', ' ')}"


@attrs.define(kw_only=True)
class Ledger:
    """`seats` has the reviewer, as a finding's `sources` name it, behind each call's key."""

    rounds: int = 0
    entries: dict[str, Entry] = attrs.Factory(dict)
    questions: list[str] = attrs.Factory(list)
    reviewers_say: str = ""
    seats: dict[str, str] = attrs.Factory(dict)
    unconfirmed_since: str | None = None
    _by_claim: dict[tuple[str, str], Entry] = attrs.field(init=False, factory=dict)

    def __attrs_post_init__(self) -> None:
        self._by_claim = {_essence(entry.finding): entry for entry in self.entries.values()}

    @property
    def open(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.status == "open"]

    def add(self, finding: Finding, sources: list[str], status: Status = "open") -> Entry:
        """Enter a finding under an id of its own. Raising a fixed one again reopens it."""
        known = self._by_claim.get(_essence(finding))
        # Raised again as more severe, it is a new finding, and is triaged as one.
        if known and rank(finding.severity) >= rank(known.finding.severity):
            if known.status in ("fixed", "noted") and status == "open":
                known.status, known.confirmation = "open", None
            known.sources = list(dict.fromkeys([*known.sources, *sources]))
            reproduction = known.finding.reproduction or finding.reproduction
            known.finding = attrs.evolve(known.finding, reproduction=reproduction)
            return known
        name, number = finding.id.upper(), len(self.entries)
        while name in self.entries or not _USABLE_ID.fullmatch(name):
            number += 1
            name = f"F{number}"
        finding = attrs.evolve(finding, id=name)
        entry = Entry(
            finding=finding,
            place=Location.parse(finding.location),
            round=self.rounds,
            sources=sources,
            status=status,
        )
        self.entries[name] = self._by_claim[_essence(finding)] = entry
        return entry

    def summary(self) -> str:
        rounds = f"{self.rounds} round{'s' * (self.rounds != 1)}"
        if not self.entries:
            return f"no findings in {rounds}"
        counts = Counter(entry.status for entry in self.entries.values())
        outcome = ", ".join(f"{number} {status}" for status, number in counts.items())
        if proven := sum(entry.proven for entry in self.entries.values()):
            outcome += f"; {proven} proven"
        return f"{len(self.entries)} finding{'s' * (len(self.entries) != 1)} in {rounds}: {outcome}"

    def details(self) -> list[str]:
        """A line for each finding, the open ones first, and the reviewer's questions."""
        entries = sorted(self.entries.values(), key=lambda entry: entry.status != "open")
        return [
            *(entry.describe() for entry in entries),
            *(f"Open question: {one_line(question)}" for question in self.questions),
        ]


def _essence(finding: Finding) -> tuple[str, str]:
    return finding.location, " ".join(finding.claim.lower().split())
