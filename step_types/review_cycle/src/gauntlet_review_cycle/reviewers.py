"""The first review: all reviewers and the verifier, run concurrently."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING

import attrs

from gauntlet import StepContext
from gauntlet_review_cycle.duplicates import ReportedFinding, merge_duplicates
from gauntlet_review_cycle.prompts import Prompts
from gauntlet_review_cycle.replies import Review
from gauntlet_review_cycle.tool_use import verifier_questions

if TYPE_CHECKING:
    from gauntlet_review_cycle.step import ReviewCycle

VERIFIER = "verifier"


@attrs.frozen(kw_only=True)
class Reviewer:
    profile: str
    lens: str | None = None

    @property
    def name(self) -> str:
        return f"{self.profile} ({self.lens})" if self.lens else self.profile

    @property
    def lens_asset(self) -> str | None:
        return self.lens and f"prompts/lenses/{self.lens}.md"


@attrs.frozen
class ReviewResult:
    raised: list[ReportedFinding]
    questions: list[str]
    summary: str
    seats: dict[str, str]

    @classmethod
    def of(cls, key: str, source: str, review: Review) -> ReviewResult:
        raised = [ReportedFinding(finding, [source]) for finding in review.findings]
        return cls(
            raised, [each.question for each in review.open_questions], review.summary, {key: source}
        )


def run_reviewers(
    step: ReviewCycle, ctx: StepContext, prompts: Prompts, number: int
) -> ReviewResult:
    """Run every reviewer. If one cannot answer, the round stops; none is skipped."""
    members, jobs = step.members, list[Callable[[], ReviewResult]]()

    def review(member: Reviewer, key: str) -> ReviewResult:
        return ReviewResult.of(
            key, member.name, prompts.review(member).ask(key, member.profile, Review)
        )

    for index, member in enumerate(members):
        suffix = f"/{index}-{member.profile}-{member.lens or 'nolens'}" if len(members) > 1 else ""
        jobs.append(partial(review, member, f"r{number}-review{suffix}"))
    if step.verifier:
        jobs.append(partial(_verify, ctx, prompts, step.verifier, f"r{number}-verify"))
    results = ctx.concurrently(jobs, limit=len(jobs))
    from_reviewers = [item for each in results[: len(members)] for item in each.raised]
    from_verifier = [item for each in results[len(members) :] for item in each.raised]
    return ReviewResult(
        [*merge_duplicates(from_reviewers, step.dedup_jaccard_threshold), *from_verifier],
        [question for each in results for question in each.questions],
        " ".join(each.summary for each in results),
        {key: source for each in results for key, source in each.seats.items()},
    )


def _verify(ctx: StepContext, prompts: Prompts, profile: str, key: str) -> ReviewResult:
    answered = key in ctx.state.memory.replies
    with nullcontext() if answered else ctx.copy("verifier") as copy:
        prompt = prompts.verify().text
        review = ctx.agent(key, profile, prompt, access="write", returns=Review, inside=copy)
    findings = [attrs.evolve(finding, category="behavioral") for finding in review.findings]
    result = ReviewResult.of(key, VERIFIER, attrs.evolve(review, findings=findings))
    questions = verifier_questions(ctx, key, profile)
    return attrs.evolve(result, questions=[*result.questions, *questions])
