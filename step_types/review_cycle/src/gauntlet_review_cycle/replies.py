"""What the reviewer and the triager reply. Each class is also the schema that they are sent."""

from typing import Literal, get_args

import attrs

Severity = Literal["blocking", "major", "minor", "nit"]
Category = Literal[
    "correctness",
    "spec-gap",
    "security",
    "performance",
    "principle-violation",
    "style",
    "behavioral",
]
Verdict = Literal["legitimate", "bikeshedding", "premature_optimization", "not_applicable"]
Resolution = Literal["resolved", "partially_resolved", "unresolved", "regression_introduced"]


def rank(severity: Severity) -> int:
    """0 for the most severe."""
    return get_args(Severity).index(severity)


@attrs.frozen(kw_only=True)
class Finding:
    id: str = attrs.field(default="", metadata={"doc": "A short id, such as F1."})
    severity: Severity
    category: Category = "correctness"
    location: str = attrs.field(metadata={"doc": "FILE:LINE, FILE:FIRST-LAST or FILE:§SECTION."})
    claim: str = attrs.field(metadata={"doc": "What is wrong, in one sentence."})
    evidence: str = attrs.field(default="", metadata={"doc": "What shows that it is wrong."})
    reproduction: str | None = attrs.field(
        default=None, metadata={"doc": "A shell command that fails until this is fixed, or null."}
    )
    suggested_fix: str | None = None

    @property
    def is_serious(self) -> bool:
        return self.severity in ("blocking", "major")


@attrs.frozen(kw_only=True)
class OpenQuestion:
    id: str
    question: str


@attrs.frozen(kw_only=True)
class Review:
    findings: list[Finding]
    open_questions: list[OpenQuestion] = attrs.Factory(list)
    summary: str


@attrs.frozen(kw_only=True)
class Triage:
    finding_id: str = ""
    reasoning: str
    verdict: Verdict
    action: Literal["fix_now", "defer", "reject"]
    confidence: Literal["high", "medium", "low"]
    target_artifact: str | None = attrs.field(
        default=None, metadata={"doc": "An approved document that the fix would change, or null."}
    )


@attrs.frozen(kw_only=True)
class Confirmation:
    finding_id: str
    notes: str = ""
    verdict: Resolution


@attrs.frozen(kw_only=True)
class Confirm:
    verdicts: list[Confirmation]
    new_findings: list[Finding] = attrs.Factory(list)
    summary: str = ""
