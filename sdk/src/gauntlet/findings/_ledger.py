"""The ledger of a review: every finding, and what happened to it."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, get_args

import attrs

from gauntlet import Finding, Severity, one_line
from gauntlet.findings._location import Location
from gauntlet.formatting import plural

TriageVerdict = Literal["legitimate", "bikeshedding", "premature_optimization", "not_applicable"]
Resolution = Literal["resolved", "partially_resolved", "unresolved", "regression_introduced"]
FindingStatus = Literal["fixed", "declined", "deferred", "waived", "noted", "open"]

# An id is used as the name of a folder.
_USABLE_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")
_EXCERPT_LINES = 6
# Go first names the test that failed, and only then the panic.
_EXCERPT_ERRORS = 2
_ERROR = re.compile(r"\w*(?:[Ee]rror|Exception)\b|panic:|assertion |E |not ok |--- FAIL")
# What tools print after the message that matters: rules, stack frames, counts and advice.
_FILLER = re.compile(
    r"[\W_]*|at .*:\d+:\d+\)?(?: \{)?|Node\.js v.*|npm (?:ERR!|error|notice)"
    r"|npm .*(?:complete log of this run|-debug-\d+\.log).*|note: run with `RUST_BACKTRACE.*"
    r"|[#\N{INFORMATION SOURCE}] \w+ [\d.]+|(?:generatedMessage|operator|diff): .*"
)


def severity_rank(severity: Severity) -> int:
    """Return a sort key for a severity: 0 for `blocking`, up to 3 for `nit`."""
    return get_args(Severity).index(severity)


@attrs.frozen(kw_only=True)
class Triage:
    """The decision whether to fix a finding. It is also the schema of the triager's reply."""

    finding_id: str = ""
    reasoning: str
    verdict: TriageVerdict
    action: Literal["fix_now", "defer", "reject"]
    confidence: Literal["high", "medium", "low"]
    target_artifact: str | None = attrs.field(
        default=None, metadata={"doc": "An approved document that the fix would change, or null."}
    )


@attrs.frozen(kw_only=True)
class Confirmation:
    """A reviewer's verdict on whether a fix has resolved a finding."""

    finding_id: str
    notes: str = ""
    verdict: Resolution


@attrs.frozen
class ReproductionResult:
    """One run of a finding's `reproduction` command, with the end of its output.

    `reason` says why it could not run. `environment_broken` means that the machine lacked a
    program, a dependency or a connection.
    """

    outcome: Literal["failed", "passed", "could_not_run"]
    output: str
    reason: str | None = None
    environment_broken: bool = False

    def describe(self) -> str:
        """Return its outcome in words, with the reason if it could not run."""
        outcome = self.outcome.replace("_", " ")
        return f"{outcome}: {one_line(self.reason, 200)}" if self.reason else outcome

    def excerpt(self) -> list[str]:
        """Return the first errors in its output and the last few lines, each safe to print."""
        printed = (one_line(line, 200) for line in self.output.splitlines())
        lines = [line for line in printed if not _FILLER.fullmatch(line)]
        errors = list(filter(_ERROR.match, lines[:-_EXCERPT_LINES]))
        return errors[:_EXCERPT_ERRORS] + lines[-_EXCERPT_LINES:]


@attrs.define(kw_only=True)
class LedgerEntry:
    """A finding, and what happened to it.

    `place` is its parsed location, `round` the round that raised it, and `sources` who raised it.
    `commit` is the commit that was reviewed. If the location does not exist there, `misplaced` says
    why. `before` and `after` are the runs of its reproduction before any fix and after the last
    fix. `escalated` means that the escalation agent triaged it. `fixed_in` lists the rounds that
    tried to fix it. `ruled` means that a person has decided on it, so it does not stop the run
    again. `dismissal` has the notes with which they closed it. `answer` is what the fixer last said
    about it. Round 0 is an earlier review.
    """

    finding: Finding
    place: Location
    round: int
    sources: list[str]
    status: FindingStatus = "open"
    commit: str | None = None
    misplaced: str | None = None
    before: ReproductionResult | None = None
    triage: Triage | None = None
    escalated: bool = False
    fixed_in: list[int] = attrs.Factory(list)
    after: ReproductionResult | None = None
    confirmation: Confirmation | None = None
    ruled: bool = False
    dismissal: str | None = None
    answer: str | None = None

    @property
    def id(self) -> str:
        """The finding's id, which is unique in its ledger."""
        return self.finding.id

    @property
    def proven(self) -> bool:
        """Whether its reproduction failed before any fix."""
        return self.before is not None and self.before.outcome == "failed"

    @property
    def from_rejection(self) -> bool:
        """Whether it is the notes, or a line comment, with which a person rejected a gate."""
        return self.id.startswith(("REJECTION-", "COMMENT-"))

    @property
    def is_unresolved(self) -> bool:
        """Whether it is serious or proven, and has been neither fixed nor found to be wrong."""
        if self.status == "declined":
            is_legitimate = self.triage is not None and self.triage.verdict == "legitimate"
            return self.proven or (self.finding.is_serious and is_legitimate)
        return self.status != "fixed" and (self.proven or self.finding.is_serious)

    @property
    def verdict(self) -> Resolution | None:
        """The verdict on its last fix, or None if no fix was checked."""
        return self.confirmation.verdict if self.confirmation else None

    def set_triage(self, triage: Triage) -> None:
        """Record the triage. The finding is closed unless the action is `fix_now`."""
        self.triage = attrs.evolve(triage, finding_id=self.id)
        if triage.action != "fix_now":
            self.status = "deferred" if triage.action == "defer" else "declined"

    def set_confirmation(self, confirmation: Confirmation) -> None:
        """Record the verdict on a fix. `resolved` is refused while the finding still reproduces."""
        if confirmation.verdict == "resolved" and self.still_reproduces:
            notes = "its reproduction does not pass, whatever the confirmer says"
            confirmation = Confirmation(finding_id=self.id, verdict="unresolved", notes=notes)
        self.confirmation = confirmation
        if confirmation.verdict == "resolved":
            self.status = "fixed"

    def dismiss(self, notes: str) -> None:
        """Record that a person has closed it. One that is fixed stays so."""
        self.dismissal = notes
        if self.status != "fixed":
            self.status, self.ruled = "waived", True

    def describe(self) -> str:
        """Return one line with its id, status, location and claim."""
        finding = self.finding
        marks = [finding.severity, one_line(finding.location, 80), *self._check_results()]
        line = f"{self.id} {self.status} ({', '.join(marks)}): {one_line(finding.claim, 200)}"
        if self.dismissal:
            return f"{line} Dismissed by a person: {one_line(self.dismissal, 200)}"
        if self.status in ("declined", "deferred") and self.triage:
            return f"{line} Triage: {one_line(self.triage.reasoning, 200)}"
        if self.status == "open" and self.confirmation:
            verdict = self.confirmation.verdict.replace("_", " ")
            return f"{line} Last check, {verdict}: {one_line(self.confirmation.notes, 200)}"
        return line

    @property
    def shown_run(self) -> ReproductionResult | None:
        """The run of its reproduction to show: the last one, unless a fix has made it pass."""
        return self.after if self.after and self.after.outcome != "passed" else self.before

    def details(self) -> list[str]:
        """Return `describe()`, and under it the reproduction with the end of its output.

        Under a person's own notes or comment is the fixer's answer.
        """
        if self.from_rejection and self.answer:
            return [self.describe(), f"  Answer: {one_line(self.answer, 300)}"]
        if (run := self.shown_run) is None:
            return [self.describe()]
        when = " before the fix" if run is self.before and self.fixed_in else ""
        command = one_line(self.finding.reproduction or "", 200)
        printed = [f"  > {line}" for line in run.excerpt()]
        if not printed and run.outcome != "could_not_run":
            printed = ["  It printed nothing."]
        return [self.describe(), f"  Reproduction{when} ({run.describe()}): {command}", *printed]

    @property
    def still_reproduces(self) -> bool:
        """Whether it is proven, and its reproduction has not passed since.

        If the environment has broken since, the reproduction no longer counts against a fix.
        """
        after = self.after
        is_released = after is not None and (after.outcome == "passed" or after.environment_broken)
        return self.proven and not is_released

    def _check_results(self) -> Iterator[str]:
        if self.misplaced:
            yield f"but {self.misplaced}"
        if self.proven and self.after and self.after.environment_broken:
            yield "proven, but its reproduction could not run after the fix"
        elif self.proven:
            yield (
                "proven" if self.still_reproduces else "proven: failed before the fix, passes now"
            )
        elif self.before:
            yield f"not proven: its reproduction {self.before.outcome.replace('_', ' ')}"


@attrs.define(kw_only=True)
class Ledger:
    """The findings of one review step, by id.

    `questions` are the reviewers' open questions, and `reviewers_say` is their summary. `seats`
    maps the key of each agent call to its reviewer, as named in an entry's `sources`.
    `confirmations` has the keys of the calls that checked a fix, without any suffix for a part.
    `asked` has the ids that a person was last asked about.

    In a review of code, `files` are those that the reviewers were given, and `left_out` says why
    each other changed file was not. `new_and_unread` has those of them that the change adds to a
    place that is left out. `checked_at` is a commit with the code in which the findings of round 0
    were last seen.
    """

    rounds: int = 0
    entries: dict[str, LedgerEntry] = attrs.Factory(dict)
    questions: list[str] = attrs.Factory(list)
    reviewers_say: str = ""
    seats: dict[str, str] = attrs.Factory(dict)
    confirmations: list[str] = attrs.Factory(list)
    unconfirmed_since: str | None = None
    asked: list[str] = attrs.Factory(list)
    files: list[str] = attrs.Factory(list)
    left_out: dict[str, str] = attrs.Factory(dict)
    new_and_unread: list[str] = attrs.Factory(list)
    checked_at: str | None = None
    _by_claim: dict[tuple[str, str], LedgerEntry] = attrs.field(init=False, factory=dict)

    def __attrs_post_init__(self) -> None:
        self._by_claim = {_identity(entry.finding): entry for entry in self.entries.values()}

    @property
    def open(self) -> list[LedgerEntry]:
        """The entries whose status is `open`."""
        return [entry for entry in self.entries.values() if entry.status == "open"]

    def add(
        self, finding: Finding, sources: list[str], status: FindingStatus = "open"
    ) -> LedgerEntry:
        """Add a finding that `sources` raised, and return its entry.

        It gets a new id if its own is taken or unusable. If the ledger already has the same claim
        at the same location, that entry is returned, and is reopened if it was fixed. One that an
        earlier review declined needs triage again, because the code may have changed since.
        """
        existing = self._by_claim.get(_identity(finding))
        # If it is raised again with a higher severity, it counts as a new finding.
        if existing and severity_rank(finding.severity) >= severity_rank(existing.finding.severity):
            if existing.status in ("fixed", "noted") and status == "open":
                existing.status, existing.confirmation = "open", None
            elif existing.status == "declined" and existing.round == 0 and status == "open":
                existing.status, existing.round, existing.triage = "open", self.rounds, None
                existing.before = existing.after = None
                existing.finding = attrs.evolve(finding, id=existing.id)
            existing.sources = list(dict.fromkeys([*existing.sources, *sources]))
            reproduction = existing.finding.reproduction or finding.reproduction
            existing.finding = attrs.evolve(existing.finding, reproduction=reproduction)
            return existing
        name, number = finding.id.upper(), len(self.entries)
        while name in self.entries or not _USABLE_ID.fullmatch(name):
            number += 1
            name = f"F{number}"
        finding = attrs.evolve(finding, id=name)
        entry = LedgerEntry(
            finding=finding,
            place=Location.parse(finding.location),
            round=self.rounds,
            sources=sources,
            status=status,
        )
        self.entries[name] = self._by_claim[_identity(finding)] = entry
        return entry

    def summary(self) -> str:
        """Return one line, such as `2 findings in 1 round: 2 fixed`."""
        rounds = plural(self.rounds, "round")
        if not self.entries:
            return f"no findings in {rounds}"
        counts = Counter(entry.status for entry in self.entries.values())
        outcome = ", ".join(f"{number} {status}" for status, number in counts.items())
        if proven := sum(entry.proven for entry in self.entries.values()):
            outcome += f"; {proven} proven"
        return f"{plural(len(self.entries), 'finding')} in {rounds}: {outcome}"

    def details(self) -> list[str]:
        """Return the lines of each finding, open ones first, and one for each open question."""
        entries = sorted(self.entries.values(), key=lambda entry: entry.status != "open")
        return [
            *(line for entry in entries for line in entry.details()),
            *(f"Open question: {one_line(question)}" for question in self.questions),
        ]


def _identity(finding: Finding) -> tuple[str, str]:
    return finding.location, " ".join(finding.claim.lower().split())
