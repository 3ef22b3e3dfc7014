"""Grading one criterion, by a model or by a command."""

from collections.abc import Mapping

import attrs

from gauntlet import Git, Policy, StepContext, fenced, one_line, printable
from gauntlet.grading._criteria import Criterion, CriterionResult, FailureCause
from gauntlet.grading._grader import Grader
from gauntlet.grading._work import Citation

_KEPT_LINES = 30


@attrs.frozen(kw_only=True)
class Answer:
    citations: list[Citation]
    reasoning: str
    passed: bool
    missing: str | None = None
    cause: FailureCause | None = None
    observations: list[str] = attrs.Factory(list)


def grade_by_rubric(grader: Grader, criterion: Criterion) -> CriterionResult:
    """Have a model grade a `rubric` criterion. A pass without valid citations becomes a failure."""
    question = fenced("The criterion", criterion.text)
    answer = grader.ask(f"rubric-{criterion.id}", "prompts/rubric-judge.md", question, Answer)
    graded = CriterionResult(
        criterion=criterion.id,
        passed=answer.passed,
        reasoning=answer.reasoning,
        citations=grader.valid_citations(answer.citations),
        observations=answer.observations,
    )
    if not answer.passed:
        missing = answer.missing or answer.reasoning
        return attrs.evolve(graded, missing=missing, cause=answer.cause or "no_evidence")
    errors = list(filter(None, map(grader.evidence.citation_error, answer.citations)))
    if errors or not graded.citations:
        missing = (
            f"The judge would have passed it, but {', and '.join(errors) or 'cited no evidence'}."
        )
        return attrs.evolve(graded, passed=False, missing=missing, cause="no_evidence")
    return graded


def grade_by_check(
    ctx: StepContext, criterion: Criterion, tree: Git, env: Mapping[str, str]
) -> CriterionResult:
    """Run a `check` criterion in `tree`, with the extra variables `env`, as a durable call.

    Any change that the command makes is undone, so that it cannot affect the next check.
    """

    def run() -> CriterionResult:
        before, ignored = tree.revision(), set(tree.ignored())
        try:
            result = ctx.spawn(
                criterion.text,
                env=env,
                tree=tree.path,
                timeout_s=criterion.timeout_s,
                policy=Policy(writable=(tree.path,)),
            )
        finally:
            if tree.revision() != before:
                tree.restore(before)
            if created := set(tree.ignored()) - ignored:
                tree("clean", "--quiet", "-ffdx", "--", *(f":(literal){path}" for path in created))
        ending = f"exited {result.exit_code}"
        if result.timed_out:
            ending = f"did not end within {criterion.timeout_s:g} s"
        graded = CriterionResult(
            criterion=criterion.id,
            passed=result.exit_code == 0,
            reasoning=f"`{one_line(criterion.text, 80)}` {ending}.",
            output=printable("\n".join(result.tail[-_KEPT_LINES:])),
        )
        if graded.passed:
            return graded
        last_line = one_line(next(filter(str.strip, reversed(result.tail)), ""), 200)
        missing = f"The check {ending}: {last_line}" if last_line else f"The check {ending}."
        return attrs.evolve(graded, missing=missing, cause="check_failed")

    return ctx.once(f"check-{criterion.id}", run, CriterionResult)
