"""The stored form of a scored review. Later formats may only add keys with defaults."""

from typing import Literal

import attrs

from gauntlet import Severity

# The id of the one criterion that a case with a bug has.
FOUND = "found"

Method = Literal["reproduction", "judge"]


@attrs.frozen(kw_only=True)
class ScoredFinding:
    """One finding of the reviewer.

    `kept` is false if triage declined it. `hit` says what showed that it is the bug, if anything
    did, and `reasons` explain that.
    """

    id: str
    severity: Severity
    location: str
    claim: str
    kept: bool
    triage: str | None = None
    hit: Method | None = None
    reasons: list[str] = attrs.Factory(list)


@attrs.frozen(kw_only=True)
class ReviewScore:
    findings: list[ScoredFinding]

    @property
    def hits(self) -> list[ScoredFinding]:
        return [finding for finding in self.findings if finding.hit]

    @property
    def hits_first(self) -> list[ScoredFinding]:
        return sorted(self.findings, key=lambda finding: not finding.hit)

    @property
    def kept(self) -> list[ScoredFinding]:
        return [finding for finding in self.findings if finding.kept]

    @property
    def has_kept_hit(self) -> bool:
        return any(finding.kept for finding in self.hits)
