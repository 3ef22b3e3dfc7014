"""Asking the reviewers and the verifier, who all work at the same time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING

import attrs

from gauntlet import Fail, StepContext
from gauntlet_review_cycle.diffs import Diff
from gauntlet_review_cycle.duplicates import ReportedFinding, merge_duplicates
from gauntlet_review_cycle.prompts import Prompts
from gauntlet_review_cycle.replies import Review
from gauntlet_review_cycle.tool_use import verifier_questions

if TYPE_CHECKING:
    from gauntlet_review_cycle.step import ReviewCycle

VERIFIER = "verifier"
PARTS_AT_ONCE = 4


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

    @classmethod
    def joined(cls, results: Sequence[ReviewResult]) -> ReviewResult:
        return cls(
            [item for each in results for item in each.raised],
            [question for each in results for question in each.questions],
            " ".join(dict.fromkeys(filter(None, (each.summary for each in results)))),
            {key: source for each in results for key, source in each.seats.items()},
        )


def run_reviewers(
    step: ReviewCycle, ctx: StepContext, prompts: Prompts, number: int
) -> ReviewResult:
    """Run every reviewer. If one cannot answer, the round stops; none is skipped."""
    members, diff, jobs = step.members, prompts.work.diff(), list[Callable[[], ReviewResult]]()

    def review(member: Reviewer, key: str) -> ReviewResult:
        if diff is None:
            return _ask(ctx, prompts, member, key, {key: prompts.review(member, None)})
        parts = prompts.work.parts(diff, key)
        calls = {part.key(key): prompts.review(member, part) for part in parts}
        return _ask(ctx, prompts, member, key, calls)

    for index, member in enumerate(members):
        suffix = f"/{index}-{member.profile}-{member.lens or 'nolens'}" if len(members) > 1 else ""
        jobs.append(partial(review, member, f"r{number}-review{suffix}"))
    if step.verifier:
        jobs.append(partial(_verify, ctx, prompts, step.verifier, f"r{number}-verify"))
    results = ctx.concurrently(jobs, limit=len(jobs))
    panel = ReviewResult.joined(results[: len(members)])
    panel = attrs.evolve(panel, raised=merge_duplicates(panel.raised, step.dedup_jaccard_threshold))
    return ReviewResult.joined([panel, *results[len(members) :]])


def review_fix(
    ctx: StepContext, prompts: Prompts, key: str, profile: str, fix: Diff
) -> ReviewResult:
    member = Reviewer(profile=profile)
    parts = prompts.work.parts(fix, key)
    calls = {part.key(key): prompts.rereview(member, part) for part in parts}
    return _ask(ctx, prompts, member, key, calls)


def _ask(
    ctx: StepContext, prompts: Prompts, member: Reviewer, key: str, calls: dict[str, str]
) -> ReviewResult:
    """Send a reviewer its prompts, by key. The step fails if it says nothing real."""
    if not calls:
        return ReviewResult([], [], "Every changed file is left out, so no reviewer was asked.", {})
    locations = prompts.work.location_check()

    def ask(call: str) -> ReviewResult:
        def validate(reply: Review) -> None:
            if reply.is_blank:
                raise ValueError("it is blank; with no findings, say in `summary` what you checked")
            locations.send_back_once(call, reply.findings)

        review = ctx.agent(
            call,
            member.profile,
            calls[call],
            access="read",
            returns=Review,
            validate=validate,
            instruction_files=prompts.work.rules.clis_load_instructions,
        )
        if review.is_blank:
            problem = f"{member.name} gave a blank reply, so it has not reviewed the work"
            raise Fail(f"{problem}; try again, or give it a stronger model")
        return ReviewResult.of(call, member.name, review)

    result = ReviewResult.joined(
        ctx.concurrently([partial(ask, call) for call in calls], PARTS_AT_ONCE)
    )
    findings = [item.finding for item in result.raised]
    # Withdrawing every made-up finding does not turn a reply into a review.
    made_up = locations.false_ones(findings)
    made_up = made_up or [line for call in calls for line in locations.sent_back(call)]

    def has_reviewed() -> bool:
        return not made_up or len(locations.false_ones(findings)) < len(findings)

    # The answer is stored, because the tree has changed by the time a resume gets here.
    if not ctx.once(f"{key}/read", has_reviewed):
        problem = f"{member.name} cited no place that exists, so it has not reviewed the work"
        raise Fail(f"{problem}; try again, or give it a stronger model", details=made_up)
    return result


def _verify(ctx: StepContext, prompts: Prompts, profile: str, key: str) -> ReviewResult:
    answered = key in ctx.state.memory.replies
    with nullcontext() if answered else ctx.copy("verifier") as copy:
        prompt = prompts.verify()
        review = ctx.agent(
            key,
            profile,
            prompt,
            access="write",
            returns=Review,
            inside=copy,
            instruction_files=prompts.work.rules.clis_load_instructions,
        )
    findings = [attrs.evolve(finding, category="behavioral") for finding in review.findings]
    result = ReviewResult.of(key, VERIFIER, attrs.evolve(review, findings=findings))
    questions = verifier_questions(ctx, key, profile)
    return attrs.evolve(result, questions=[*result.questions, *questions])
