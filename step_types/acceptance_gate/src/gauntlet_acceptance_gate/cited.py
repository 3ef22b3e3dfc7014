"""The `cited_tests` step: clauses that were met on their own are still met after a merge."""

from functools import cache, partial

import attrs

from gauntlet import Done, Fail, Revision, Step, StepContext
from gauntlet.formatting import plural
from gauntlet.test_results import Report, ResultStore
from gauntlet_acceptance_gate.clauses import problem_with


@attrs.frozen(kw_only=True)
class CitedTests(Step):
    """`cited` has the tests of each clause, and `sides` the clauses of each commit that was merged.

    A test may be missing only if a side that has its clause had already renamed or removed it.
    """

    cited: dict[str, list[str]]
    sides: dict[str, list[str]] = attrs.Factory(dict)
    command: str | None = None

    def execute(self, ctx: StepContext) -> Done:
        report_on = cache(partial(self._report, ctx))

        def was_gone(clause: str, test: str) -> bool:
            sides = (Revision(side) for side, clauses in self.sides.items() if clause in clauses)
            return any(each and not each.find(test) for each in map(report_on, sides))

        report = report_on(ctx.git.revision()) or Report([], ctx.git.path)
        problems, remarks = [], []
        for clause, tests in self.cited.items():
            for test in tests:
                if not report.find(test) and was_gone(clause, test):
                    remarks.append(f"{clause} cites {test}, which a phase has renamed or removed")
                elif problem := problem_with(test, report):
                    problems.append(f"{clause} cites {test}, which {problem}")
        if problems:
            raise Fail("clauses that were met before the merge no longer are", details=problems)
        return Done(f"{plural(len(self.cited), 'clause')} checked after the merge", remarks)

    def _report(self, ctx: StepContext, revision: Revision) -> Report | None:
        """Return None if the tests reported nothing, which does not show that any is gone."""
        command = self.command or ctx.config.values["test_command"]
        store, tree = ResultStore(ctx), ctx.git.content(revision)
        stored = store.find(tree, command)
        if stored is None or stored.run.process.exit_code != 0:
            stored = store.run(tree, command)
        return Report(stored.run.results, ctx.git.path) if stored.run.results else None
