"""The first look at the work: the reviewers side by side, and the verifier."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING

import attrs

from gauntlet import StepContext
from gauntlet_review_cycle.briefs import Briefs
from gauntlet_review_cycle.diligence import verifier_questions
from gauntlet_review_cycle.likeness import Raised, merged
from gauntlet_review_cycle.replies import Review

if TYPE_CHECKING:
    from gauntlet_review_cycle.step import ReviewCycle

VERIFIER = "verifier"


@attrs.frozen(kw_only=True)
class Member:
    profile: str
    lens: str | None = None

    @property
    def name(self) -> str:
        return f"{self.profile} ({self.lens})" if self.lens else self.profile

    @property
    def lens_asset(self) -> str | None:
        return self.lens and f"prompts/lenses/{self.lens}.md"


@attrs.frozen
class Opinions:
    raised: list[Raised]
    questions: list[str]
    summary: str
    seats: dict[str, str]

    @classmethod
    def of(cls, key: str, source: str, review: Review) -> Opinions:
        raised = [Raised(finding, [source]) for finding in review.findings]
        return cls(
            raised, [each.question for each in review.open_questions], review.summary, {key: source}
        )


def convene(step: ReviewCycle, ctx: StepContext, briefs: Briefs, number: int) -> Opinions:
    """The panel stays whole: if one member cannot answer, the round waits for it."""
    members, jobs = step.members, list[Callable[[], Opinions]]()

    def review(member: Member, key: str) -> Opinions:
        return Opinions.of(key, member.name, briefs.review(member).ask(key, member.profile, Review))

    for index, member in enumerate(members):
        seat = f"/{index}-{member.profile}-{member.lens or 'nolens'}" if len(members) > 1 else ""
        jobs.append(partial(review, member, f"r{number}-review{seat}"))
    if step.verifier:
        jobs.append(partial(_verify, ctx, briefs, step.verifier, f"r{number}-verify"))
    opinions = ctx.concurrently(jobs, limit=len(jobs))
    by_reading = [item for each in opinions[: len(members)] for item in each.raised]
    by_running = [item for each in opinions[len(members) :] for item in each.raised]
    return Opinions(
        [*merged(by_reading, step.dedup_jaccard_threshold), *by_running],
        [question for each in opinions for question in each.questions],
        " ".join(each.summary for each in opinions),
        {key: source for each in opinions for key, source in each.seats.items()},
    )


def _verify(ctx: StepContext, briefs: Briefs, profile: str, key: str) -> Opinions:
    answered = key in ctx.state.memory.replies
    with nullcontext() if answered else ctx.copy("verifier") as copy:
        prompt = briefs.verify().text
        review = ctx.agent(key, profile, prompt, access="write", returns=Review, inside=copy)
    findings = [attrs.evolve(finding, category="behavioral") for finding in review.findings]
    opinions = Opinions.of(key, VERIFIER, attrs.evolve(review, findings=findings))
    questions = verifier_questions(ctx, key, profile)
    return attrs.evolve(opinions, questions=[*opinions.questions, *questions])
