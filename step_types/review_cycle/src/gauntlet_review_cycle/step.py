"""The keys of a `review_cycle` step."""

from collections.abc import Mapping
from typing import ClassVar, Literal

import attrs

from gauntlet import Done, Step, StepCheck, StepContext
from gauntlet_review_cycle import Convergence, MutationPolicy
from gauntlet_review_cycle.cycle import Cycle
from gauntlet_review_cycle.records import REPORTS

_BUILT_IN = "the replies' schemas are built in"


@attrs.frozen(kw_only=True)
class ReviewCycle(Step):
    takes_response: ClassVar[bool] = True
    takes_rejection: ClassVar[bool] = True
    ignored_keys: ClassVar[Mapping[str, str]] = {
        "findings_schema": _BUILT_IN,
        "triage_schema": _BUILT_IN,
        "confirm_schema": _BUILT_IN,
        "disposition_agent": "your response reaches the agents word for word",
        "commit_each_fix_round": "every round of fixes is committed",
        "triage_concurrency": "findings are triaged one after another",
    }

    mode: Literal["artifact", "code_review"] = "artifact"
    artifact: str | None = None
    phase: str | None = None
    reviewer: str
    triager: str
    fixer: str
    confirmer: str | None = None
    escalation_agent: str | None = None
    max_rounds: int = attrs.field(default=2, validator=attrs.validators.ge(1))
    convergence: Convergence | None = None
    reviewer_mutation: MutationPolicy | None = None
    review_against: str | None = None
    review_base: str | None = None
    review_prompt: str = "prompts/cycle-review.md"
    rereview_prompt: str = "prompts/cycle-rereview.md"
    triage_prompt: str = "prompts/triage.md"
    fix_prompt: str = "prompts/cycle-fix.md"
    confirm_prompt: str = "prompts/cycle-confirm.md"

    @property
    def document(self) -> str | None:
        """The artifact under review; None when it is code."""
        return self.artifact if self.mode == "artifact" else None

    def check(self, check: StepCheck) -> None:
        if self.mode == "artifact" and not self.artifact:
            raise check.error("artifact", "name the artifact to review, or set mode: code_review")
        for name in filter(None, (self.document, self.review_against)):
            check.needs(name)
        for profile in filter(None, (self.reviewer, self.confirmer)):
            check.agent(profile, "read")
        for profile in filter(None, (self.triager, self.escalation_agent)):
            check.agent(profile, "none")
        check.agent(self.fixer, "write")
        for role in ("review", "rereview", "triage", "fix", "confirm"):
            check.asset(getattr(self, f"{role}_prompt"))
        for name in REPORTS:
            check.provides(name)

    def execute(self, ctx: StepContext) -> Done:
        return Cycle(self, ctx).run()
