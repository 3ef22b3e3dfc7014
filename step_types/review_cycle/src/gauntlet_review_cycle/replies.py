"""What the reviewer and the triager reply. Each class is also the schema that they are sent."""

import attrs

from gauntlet import Finding
from gauntlet.findings import Confirmation


@attrs.frozen(kw_only=True)
class OpenQuestion:
    id: str
    question: str


@attrs.frozen(kw_only=True)
class Review:
    findings: list[Finding]
    open_questions: list[OpenQuestion] = attrs.Factory(list)
    summary: str

    @property
    def is_blank(self) -> bool:
        return not (self.findings or self.open_questions or self.summary.strip())


@attrs.frozen(kw_only=True)
class Confirm:
    verdicts: list[Confirmation]
    new_findings: list[Finding] = attrs.Factory(list)
    summary: str = ""
