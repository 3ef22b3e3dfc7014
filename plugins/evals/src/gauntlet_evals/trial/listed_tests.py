"""Grades the checks that have `must_pass`, by the test report and not by the exit code."""

from collections.abc import Callable
from pathlib import Path

from gauntlet import Git, GitError, Halt, Revision, StepContext, one_line, printable
from gauntlet.grading import CriterionResult
from gauntlet.test_results import SuiteRun, run_tests
from gauntlet_evals.case import CaseCriterion
from gauntlet_evals.hidden_tests import (
    TESTS_PATCH,
    listed_tests,
    outcomes,
    sources_of,
    with_hidden_tests,
)
from gauntlet_evals.trial.workspace import patched_tree

_KEPT_LINES = 30
_NAMED_TESTS = 3


class ListedTests:
    """`tree` gives a rebuilt tree, whose HEAD is the start. Each command runs there only once."""

    def __init__(self, ctx: StepContext, tree: Callable[[], Git], reference: Path) -> None:
        self._ctx = ctx
        self._tree = tree
        self._reference = reference
        self._runs: dict[str, SuiteRun] = {}

    def grade(self, criterion: CaseCriterion, listing: str) -> CriterionResult:
        git = self._tree()
        wanted = listed_tests((self._reference / listing).read_bytes())
        key = f"check-{criterion.id}"
        return self._ctx.once(key, lambda: self._grade(git, criterion, wanted), CriterionResult)

    def _grade(self, git: Git, criterion: CaseCriterion, wanted: list[str]) -> CriterionResult:
        if criterion.text not in self._runs:
            self._runs[criterion.text] = self._run(git, criterion)
        run = self._runs[criterion.text]
        seen = outcomes(run.results, git.path)
        others = [name for name in wanted if seen.get(name) != "passed"]
        missing = None
        if run.process.timed_out:
            missing = f"The tests did not end within {criterion.timeout_s:g} s."
        elif others:
            named = (f"{name} ({seen.get(name, 'did not run')})" for name in others[:_NAMED_TESTS])
            more = f", and {len(others) - _NAMED_TESTS} more" if others[_NAMED_TESTS:] else ""
            missing = f"Not passed: {one_line(', '.join(named), 400)}{more}."
        return CriterionResult(
            criterion=criterion.id,
            passed=missing is None,
            reasoning=f"{len(wanted) - len(others)} of the {len(wanted)} listed tests passed.",
            missing=missing,
            cause="check_failed" if missing else None,
            output=printable("\n".join(run.process.tail[-_KEPT_LINES:])),
        )

    def _run(self, git: Git, criterion: CaseCriterion) -> SuiteRun:
        ctx, before = self._ctx, git.revision()
        work, hidden = (sources_of(ctx, git, t) for t in (git.content(before), self._hidden(git)))
        try:
            git.restore(Revision(before.commit, with_hidden_tests(work, hidden, criterion.text)))
            return run_tests(ctx, criterion.text, tree=git.path, timeout_s=criterion.timeout_s)
        finally:
            git.restore(before)

    def _hidden(self, git: Git) -> str:
        try:
            return patched_tree(git, self._reference / TESTS_PATCH)
        except GitError as error:
            problem = f"the reference's {TESTS_PATCH} does not apply to the case's `ref`:"
            raise Halt("precondition", problem, details=[one_line(error.output)]) from None
