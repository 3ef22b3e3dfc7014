"""The `cited_tests` step: clauses that were met on their own are still met after a merge."""

import attrs

from gauntlet import Done, Fail, Step, StepContext
from gauntlet.formatting import plural
from gauntlet.test_results import Report, ResultStore
from gauntlet_acceptance_gate.clauses import problem_with


@attrs.frozen(kw_only=True)
class CitedTests(Step):
    """`cited` has the tests of each clause. Those of an `earlier` clause may have been renamed."""

    cited: dict[str, list[str]]
    earlier: list[str] = attrs.Factory(list)
    command: str | None = None

    def execute(self, ctx: StepContext) -> Done:
        command = self.command or ctx.config.values["test_command"]
        store, tree = ResultStore(ctx), ctx.git.content(ctx.git.revision())
        stored = store.find(tree, command)
        if stored is None or stored.run.process.exit_code != 0:
            stored = store.run(tree, command)
        report = Report(stored.run.results, ctx.git.path)
        problems = [
            f"{clause} cites {test}, which {problem}"
            for clause, tests in self.cited.items()
            for test in tests
            if (problem := problem_with(test, report))
            and (clause not in self.earlier or report.find(test))
        ]
        if problems:
            raise Fail("clauses that were met before the merge no longer are", details=problems)
        return Done(f"{plural(len(self.cited), 'clause')} still met after the merge")
