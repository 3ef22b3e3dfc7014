"""A step that passes only if the work so far meets every criterion."""

import json
import sys
from collections.abc import Iterator
from functools import cache
from typing import Literal

import attrs

import gauntlet
from gauntlet import Done, Fail, Step, StepCheck, StepContext, changes_between, unstructure
from gauntlet.grading import (
    Criterion,
    CriterionResult,
    GradedWork,
    Grader,
    grade_by_check,
    grade_by_rubric,
    read_trace,
    validate_unique_ids,
)


@attrs.frozen(kw_only=True)
class Rubric(Step):
    """`reference` is an asset. `since: stage` judges only this pass through the stage."""

    criteria: list[Criterion] = attrs.field(validator=validate_unique_ids)
    judge: str | None = None
    persona: str | None = None
    reference: str | None = None
    since: Literal["run", "stage"] = "run"

    def check(self, check: StepCheck) -> None:
        if not self.criteria:
            raise check.error("criteria", "is empty; give at least one")
        if self.judge:
            check.agent(self.judge, "none")
        elif any(criterion.rubric for criterion in self.criteria):
            raise check.error("criteria", "a `rubric` needs a `judge`; name an agent profile")
        if self.reference:
            check.asset(self.reference)
        check.provides(f"{self.id}.json")

    def execute(self, ctx: StepContext) -> Done:
        grader = cache(lambda: self._grader(ctx))
        results = [
            grade_by_check(ctx, each, ctx.git, {})
            if each.check
            else grade_by_rubric(grader(), each)
            for each in self.criteria
        ]
        ctx.artifacts.write(f"{self.id}.json", json.dumps(unstructure(results), indent=2))
        details = [
            line for pair in zip(self.criteria, results, strict=True) for line in _describe(*pair)
        ]
        if unmet := [result.criterion for result in results if not result.passed]:
            raise Fail(f"criteria not met: {', '.join(unmet)}", details=details)
        met = ", ".join(result.criterion for result in results)
        return Done(f"criteria met: {met}", details, gauntlet.Evidence("rubric"))

    def _grader(self, ctx: StepContext) -> Grader:
        state, now = ctx.run.state, ctx.git.revision()
        base, steps = state.start.base_commit, state.steps
        if self.since == "stage":
            base, steps = ctx.base_commit, state.leading_to(ctx.state)
        changes = changes_between(
            ctx.git,
            base,
            now.treeish,
            without=ctx.run.document_paths,
            max_bytes=sys.maxsize,
        )
        step_keys = [step.key for step in steps if step.planned.type != self.type]
        return Grader(
            ctx=ctx,
            evidence=GradedWork(changes.diff or "", read_trace(ctx.run, step_keys)),
            judge=self.judge or "",
            persona=self.persona,
            task=ctx.artifacts.read("prd.md") if ctx.artifacts.exists("prd.md") else None,
            reference=self.reference and ctx.assets.read(self.reference),
        )


def _describe(criterion: Criterion, result: CriterionResult) -> Iterator[str]:
    if result.passed:
        yield f"{criterion.id} is met: {result.reasoning}"
        return
    yield f"{criterion.id} is not met: {criterion.text}"
    yield f"  {result.reasoning}"
    lines = (
        (result.output or "").splitlines() if criterion.check else [f"Missing: {result.missing}"]
    )
    yield from (f"  {line}" for line in lines)
