"""Ruling on one criterion: by a model's cited answer, or by a command."""

from collections.abc import Mapping

import attrs

from gauntlet import Git, StepContext, fenced, one_line, printable
from gauntlet_rubric.criteria import Cause, Criterion, Ruling
from gauntlet_rubric.evidence import Citation
from gauntlet_rubric.examiner import Examiner

_KEPT_LINES = 30


@attrs.frozen(kw_only=True)
class Answer:
    citations: list[Citation]
    reasoning: str
    passed: bool
    missing: str | None = None
    cause: Cause | None = None
    observations: list[str] = attrs.Factory(list)


def by_rubric(examiner: Examiner, criterion: Criterion) -> Ruling:
    """A pass stands only on evidence that exists."""
    question = fenced("The criterion", criterion.text)
    answer = examiner.ask(f"rubric-{criterion.id}", "prompts/rubric-judge.md", question, Answer)
    ruling = Ruling(
        criterion=criterion.id,
        passed=answer.passed,
        reasoning=answer.reasoning,
        citations=examiner.sound(answer.citations),
        observations=answer.observations,
    )
    if not answer.passed:
        missing = answer.missing or answer.reasoning
        return attrs.evolve(ruling, missing=missing, cause=answer.cause or "no_evidence")
    flaws = list(filter(None, map(examiner.evidence.flaw, answer.citations)))
    if flaws or not ruling.citations:
        missing = (
            f"The judge would have passed it, but {', and '.join(flaws) or 'cited no evidence'}."
        )
        return attrs.evolve(ruling, passed=False, missing=missing, cause="no_evidence")
    return ruling


def by_check(ctx: StepContext, criterion: Criterion, tree: Git, env: Mapping[str, str]) -> Ruling:
    """Whatever the command changes in `tree` is undone, so that no check sways the next."""

    def run() -> Ruling:
        before, ignored = tree.revision(), set(tree.ignored())
        try:
            result = ctx.spawn(
                criterion.text, env=env, tree=tree.path, timeout_s=criterion.timeout_s
            )
        finally:
            if tree.revision() != before:
                tree.restore(before)
            if made := set(tree.ignored()) - ignored:
                tree("clean", "--quiet", "-ffdx", "--", *(f":(literal){path}" for path in made))
        ending = f"exited {result.exit_code}"
        if result.timed_out:
            ending = f"did not end within {criterion.timeout_s:g} s"
        ruling = Ruling(
            criterion=criterion.id,
            passed=result.exit_code == 0,
            reasoning=f"`{one_line(criterion.text, 80)}` {ending}.",
            output=printable("\n".join(result.tail[-_KEPT_LINES:])),
        )
        if ruling.passed:
            return ruling
        last_words = one_line(next(filter(str.strip, reversed(result.tail)), ""), 200)
        missing = f"The check {ending}{f': {last_words}' if last_words else '.'}"
        return attrs.evolve(ruling, missing=missing, cause="check_failed")

    return ctx.once(f"check-{criterion.id}", run, Ruling)
