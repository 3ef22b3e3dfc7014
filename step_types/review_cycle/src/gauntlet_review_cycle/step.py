"""The keys of a `review_cycle` step."""

from collections.abc import Mapping
from typing import ClassVar, Literal

import attrs
from attrs.validators import ge, gt, le, max_len, optional

from gauntlet import Access, Done, Step, StepCheck, StepContext
from gauntlet.findings import ChangeRequest
from gauntlet_review_cycle import Convergence, MutationPolicy
from gauntlet_review_cycle.cycle import Cycle
from gauntlet_review_cycle.precedents import EXAMPLES, read_examples
from gauntlet_review_cycle.records import REPORTS
from gauntlet_review_cycle.reviewers import Reviewer

_BUILT_IN = "the replies' schemas are built in"


@attrs.frozen(kw_only=True)
class ReviewCycle(Step):
    """With `fixer: null`, the cycle only reports."""

    takes_response: ClassVar[bool] = True
    takes_rejection: ClassVar[bool] = True
    ignored_keys: ClassVar[Mapping[str, str]] = {
        "findings_schema": _BUILT_IN,
        "triage_schema": _BUILT_IN,
        "confirm_schema": _BUILT_IN,
        "disposition_agent": "your response reaches the agents word for word",
        "intent_path": "use review_against",
        "intent_independent": "use intent_provenance",
        "commit_each_fix_round": "every round of fixes is committed",
    }

    mode: Literal["artifact", "code_review"] = "artifact"
    artifact: str | None = None
    phase: str | None = None
    reviewer: str | None = None
    reviewers: list[str | Reviewer] = attrs.field(factory=list, validator=max_len(3))
    verifier: str | None = None
    triager: str
    fixer: str | None
    confirmer: str | None = None
    escalation_agent: str | None = None
    max_rounds: int = attrs.field(default=2, validator=ge(1))
    triage_concurrency: int | None = attrs.field(default=None, validator=optional(ge(1)))
    dedup_jaccard_threshold: float = attrs.field(default=0.5, validator=[gt(0), le(1)])
    reproduction_timeout_s: float = attrs.field(default=300, validator=gt(0))
    intent: str | None = None
    intent_provenance: str = "its author"
    convergence: Convergence | None = None
    reviewer_mutation: MutationPolicy | None = None
    review_against: str | None = None
    review_base: str | None = None
    branch_base: str | None = None
    review_paths: list[str] = attrs.Factory(list)
    starts_from: str | None = None
    requests: list[ChangeRequest] = attrs.Factory(list)
    review_prompt: str = "prompts/cycle-review.md"
    rereview_prompt: str = "prompts/cycle-rereview.md"
    verify_prompt: str = "prompts/cycle-verify.md"
    triage_prompt: str = "prompts/triage.md"
    fix_prompt: str = "prompts/cycle-fix.md"
    confirm_prompt: str = "prompts/cycle-confirm.md"

    @property
    def document(self) -> str | None:
        """The artifact under review; None when it is code."""
        return self.artifact if self.mode == "artifact" else None

    @property
    def reviews(self) -> list[str]:
        return [self.document] if self.document else []

    @property
    def requested(self) -> set[str]:
        """The ids that the `requests` have in the ledger."""
        return {request.finding.id.upper() for request in self.requests}

    @property
    def members(self) -> list[Reviewer]:
        named = [self.reviewer] if self.reviewer else self.reviewers
        return [Reviewer(profile=each) if isinstance(each, str) else each for each in named]

    def check(self, check: StepCheck) -> None:
        if self.mode == "artifact" and not self.artifact:
            raise check.error("artifact", "name the artifact to review, or set mode: code_review")
        if bool(self.reviewer) == bool(self.reviewers):
            raise check.error("reviewer", "give exactly one of `reviewer` and `reviewers`")
        if self.verifier and self.document:
            raise check.error(
                "verifier", "only code can be run; remove it, or set mode: code_review"
            )
        for name in filter(None, (self.document, self.review_against)):
            check.needs(name)
        roles: dict[Access, list[str | None]] = {
            "read": [*(member.profile for member in self.members), self.confirmer],
            "none": [self.triager, self.escalation_agent],
            "write": [self.fixer, self.verifier],
        }
        for access, profiles in roles.items():
            for profile in filter(None, profiles):
                check.agent(profile, access)
        for role in ("review", "rereview", "verify", "triage", "fix", "confirm"):
            check.asset(getattr(self, f"{role}_prompt"))
        read_examples(check.asset(EXAMPLES))
        for lens in filter(None, (member.lens_asset for member in self.members)):
            check.asset(lens)
        if not self.document:
            check.judge()
        for name in REPORTS:
            check.provides(name)

    def execute(self, ctx: StepContext) -> Done:
        return Cycle(self, ctx).run()
