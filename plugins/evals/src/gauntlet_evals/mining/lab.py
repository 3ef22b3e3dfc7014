"""Runs the tests of old commits, in the run's scratch tree."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import attrs

from gauntlet import Fail, Halt, Revision, StepContext, one_line
from gauntlet.languages import Selection
from gauntlet.test_results import SuiteRun, run_tests
from gauntlet_evals.hidden_tests import outcomes

SETUP_FAILS, TESTS_DO_NOT_RUN = "the set-up fails", "its tests do not run"
# Another recipe may help a commit that was dropped for one of these.
UNFIT = (SETUP_FAILS, TESTS_DO_NOT_RUN)


class Dropped(Exception):
    """A commit gives no case. Commits are counted by their `reason`."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(f"{reason} ({one_line(detail, 160)})" if detail else reason)
        self.reason = reason


@attrs.frozen
class Recipe:
    """How to set up a tree and run its tests."""

    setup: str | None
    test_command: str


@attrs.frozen
class Observation:
    """One `run` of `command` in the folder `tree`. `outcomes` has each test that was reported."""

    command: str
    tree: Path
    run: SuiteRun
    outcomes: dict[str, str]

    @property
    def passed(self) -> set[str]:
        return {name for name, outcome in self.outcomes.items() if outcome == "passed"}

    @property
    def failed(self) -> set[str]:
        return {name for name, outcome in self.outcomes.items() if outcome == "failed"}

    @property
    def last_line(self) -> str:
        return next(filter(str.strip, reversed(self.run.process.tail)), "")


class Lab:
    """Tests by the config's `recipe`."""

    def __init__(self, ctx: StepContext) -> None:
        self.recipe = Recipe(ctx.config.core.worktree.setup, ctx.config.values["test_command"])
        self._ctx = ctx
        self._runners = ctx.plugins.registry("gauntlet_test_runners").values()

    def run(self, start: str, tree: str) -> Observation:
        """Test the files of `tree` with the set-up of the commit `start`, as a trial does.

        Raises `Dropped`.
        """
        ctx = self._ctx
        with self._set_up(start) as folder:
            command = self._whole_suite(folder)
            ctx.git.at(folder)("read-tree", "--reset", "-u", tree)
            run = run_tests(ctx, command, tree=folder)
        if run.process.timed_out:
            raise Dropped("the tests do not end in time")
        return Observation(command, folder, run, outcomes(run.results, folder))

    @contextmanager
    def _set_up(self, start: str) -> Iterator[Path]:
        """The set-up is repeated only if its inputs differ from last time."""
        with ExitStack() as stack:
            try:
                scratch = stack.enter_context(self._ctx.copy("tests", Revision(start)))
            except (Fail, Halt) as stop:
                raise Dropped(SETUP_FAILS, "".join(stop.details[-1:])) from None
            yield scratch.tree

    def _whole_suite(self, tree: Path) -> str:
        """The test command, changed to use no cached result and to stop at no linter."""
        command = self.recipe.test_command
        for rewrite in self._runners:
            command = rewrite(command, Selection(tests=[], stop_early=False, tree=tree))
        return command
