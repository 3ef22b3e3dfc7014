"""A defect that a reviewer or a step has found."""

from typing import Literal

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


@attrs.frozen(kw_only=True)
class Finding:
    """One defect in the work. Reviewers reply with these, and a step can `Fail` with them."""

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
        """Whether its severity is `blocking` or `major`."""
        return self.severity in ("blocking", "major")
