"""Running the test command, and telling the failures that count from known and flaky ones."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import attrs

from gauntlet import Done, Evidence, ScratchTree, StepContext, one_line
from gauntlet.formatting import plural
from gauntlet.test_results import SuiteRun, run_tests
from gauntlet_shell.known_failures import Failures, doubts_about, known_failures, titled_list

# The second run may have another flaky failure than the first.
_MOST_RUNS = 3


@attrs.frozen
class Suite:
    """The `runs` of one command on the same files, in `tree`. The last of them decides."""

    command: str
    runs: Sequence[SuiteRun]
    tree: Path
    known: Failures | None

    @property
    def last(self) -> SuiteRun:
        return self.runs[-1]

    @property
    def passes(self) -> bool:
        """Whether the last run has no failure, or only known ones."""
        if self.last.process.timed_out:
            return False
        if self.last.process.exit_code == 0:
            return True
        if not self.known or self.last.unreadable:
            return False
        return self._failures(self.last).are_all_in(self.known)

    @property
    def may_be_flaky(self) -> bool:
        """Whether the last run names new failures, and no run before it had one of them."""
        *earlier, failed = map(self._new_failures, self.runs)
        is_first_time = all(set(failed).isdisjoint(names) for names in earlier)
        return bool(failed) and is_first_time and not self.last.process.timed_out

    def success(self, shown: str, *, whole: bool) -> Done:
        """Return the step's result if it `passes`. Unless it is `whole`, fewer tests may run."""
        note, details, doubts = f"{shown} passed", self._flaky_lines(), []
        if self.known and self.last.process.exit_code != 0:
            doubts = doubts_about(self.command, self.last, self.known.reported if whole else 0)
            note = f"{shown} fails just as it did on the base"
            if names := self._failures(self.last).names:
                note = f"{shown} has no new failure, and {plural(len(names), 'known failure')}"
                details += [*titled_list("Known failures:", names), *doubts]
        if len(self.runs) > 1:
            note += f", on run {len(self.runs)}"
        return Done(note, details, Evidence("tests", doubts))

    def remarks(self) -> list[str]:
        """Return lines that say which failures the builder must fix, and which not."""
        flaky = self._flaky()
        new = [name for name in self._new_failures(self.last) if self.known and name not in flaky]
        return [*self._flaky_lines(), *titled_list("New failures, not on the base:", new)]

    def _flaky(self) -> set[str]:
        failed, passed = set[str](), set[str]()
        for run in self.runs:
            own = {test.id for test in run.failures}
            failed |= own
            passed |= {test.id for test in run.results if test.outcome == "passed"} - own
        return set(map(one_line, failed & passed))

    def _flaky_lines(self) -> list[str]:
        title = "Flaky tests, which both failed and passed on the same files:"
        return titled_list(title, sorted(self._flaky()))

    def _failures(self, run: SuiteRun) -> Failures:
        return Failures.of(run, self.tree)

    def _new_failures(self, run: SuiteRun) -> list[str]:
        failures = self._failures(run)
        return failures.new_since(self.known) if self.known else failures.names


def run_suite(
    ctx: StepContext, command: str, env: Mapping[str, str], inside: ScratchTree | None
) -> Suite:
    """Run `command`, and again while its failures may be flaky.

    All its tests run again. Run alone, a test that another one breaks would seem flaky.
    """
    tree = inside.tree if inside else ctx.git.path
    suite = Suite(command, [], tree, known_failures(ctx.run))
    while True:
        run = run_tests(ctx, command, env=env, inside=inside)
        suite = attrs.evolve(suite, runs=[*suite.runs, run])
        if suite.passes or not suite.may_be_flaky or len(suite.runs) == _MOST_RUNS:
            return suite
        ctx.progress("running the tests again, to see whether their failures are flaky")
