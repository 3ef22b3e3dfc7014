"""Running tests on trees: only those that are needed, with a control, and within the budget."""

import time
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal

from gauntlet import Fail, Halt, ProcessResult, StepContext
from gauntlet.languages import Selection
from gauntlet.test_results import Result, ResultStore, StoredRun, SuiteRun

Outcome = Literal["passed", "failed", "skipped", "missing"]

_MOST_SELECTED = 200
# An emptied function can make a loop endless.
_TIMES_AS_LONG, _LEAST_TIMEOUT_S = 3, 30
_WORST_FIRST = ("failed", "passed", "skipped")


class OutOfTime(Exception):
    """The budget is spent."""


def key(test: Result) -> str:
    return test.stable_id


class Observation:
    """What one run of tests did. It has not `finished` if its set-up failed, or it hung."""

    def __init__(self, stored: StoredRun) -> None:
        self.stored = stored
        self.exit_code = stored.run.process.exit_code
        self.finished = not stored.run.process.timed_out
        self.results = stored.run.results if self.finished else []
        ranked = sorted(self.results, key=lambda each: -_WORST_FIRST.index(each.outcome))
        self._outcomes = {key(result): result.outcome for result in ranked}

    def outcome(self, test: Result) -> Outcome:
        """A test is `missing` if it was not reported, as when its code does not build."""
        return self._outcomes.get(key(test), "missing")

    def having(self, outcome: Outcome, tests: Iterable[Result]) -> list[Result]:
        return [test for test in tests if self.outcome(test) == outcome]

    def passes(self, tests: Iterable[Result]) -> bool:
        return all(self.outcome(test) == "passed" for test in tests)

    @cached_property
    def passed(self) -> list[Result]:
        return self.having("passed", self.results)


class Lab:
    """`head` is the whole suite on the work. `flaky` has each test that both passed and failed."""

    def __init__(
        self, ctx: StepContext, store: ResultStore, command: str, tree: str, budget_s: float
    ) -> None:
        self.command = command
        self.flaky: set[str] = set()
        self._ctx = ctx
        self._store = store
        self._tree = tree
        self._left_s = budget_s
        self._longest_s = 0.0
        self._seen: dict[tuple[str, str, int], Observation] = {}
        self._pass_alone: set[str] = set()
        self._runners = ctx.plugins.registry("gauntlet_test_runners").values()
        self.head = self.suite(tree, "the whole suite")

    def steady(self, tests: Iterable[Result]) -> list[Result]:
        """Return each test once, if it passes on the work and is not known to be flaky."""
        usable = self.head.having("passed", tests)
        return list({key(test): test for test in usable if key(test) not in self.flaky}.values())

    def suite(self, tree: str, doing: str, take: int = 1) -> Observation:
        """Run the test command as it is. This is outside the budget."""
        seen = self._observe(tree, self.command, take, doing, budgeted=False)
        self._longest_s = max(self._longest_s, seen.stored.seconds)
        return seen

    def control(self, tests: Sequence[Result]) -> bool:
        """Return whether the runner can select these tests, and they then pass on the work."""
        tests = self.steady(tests)
        if not tests or len(tests) > _MOST_SELECTED:
            return False
        if not self._pass_alone.issuperset(map(key, tests)):
            command, doing = self._selecting(tests), "a control on the work as it is"
            if (first := self._observe(self._tree, command, 1, doing)).having("failed", tests):
                self._note_flaky(first, self._observe(self._tree, command, 2, doing), tests)
            if not first.passes(self.steady(tests)):
                return False
            self._pass_alone.update(map(key, tests))
        return True

    def run(
        self,
        tree: str,
        tests: Sequence[Result],
        doing: str,
        *,
        stop_early: bool = False,
        confirm: bool = False,
    ) -> Observation:
        """Run at least `tests` on `tree`, or else all. `confirm` repeats the run if any fail.

        Raises `OutOfTime`.
        """
        # A test that is failing anyway would be the one to stop the run.
        stop_early = stop_early and self.head.exit_code == 0 and not self.flaky
        command = self._selecting(tests if self.control(tests) else [], stop_early=stop_early)
        seen = self._observe(tree, command, 1, doing)
        if confirm and (failed := seen.having("failed", tests or self.head.passed)):
            self._note_flaky(seen, self._observe(tree, command, 2, f"{doing}, again"), failed)
        return seen

    def passes_again(self, test: Result) -> bool:
        """Return whether a test that failed in an experiment passes on the work once more."""
        doing = f"a control of {test.name}"
        if not self.control([test]):
            again = self._observe(self._tree, self.command, 2, doing)
        else:
            again = self._observe(self._tree, self._selecting([test]), 2, doing)
        self._note_flaky(self.head, again, [test])
        return again.passes([test])

    def lasting_failures(self, tests: Sequence[Result]) -> list[Result]:
        """Return which of these tests, which failed on the work, fail there again."""
        again = self.suite(self._tree, "the whole suite, again", take=2)
        self._note_flaky(self.head, again, tests)
        return [test for test in tests if key(test) not in self.flaky]

    def _note_flaky(self, first: Observation, second: Observation, tests: Sequence[Result]) -> None:
        for test in tests:
            if {first.outcome(test), second.outcome(test)} == {"passed", "failed"}:
                self.flaky.add(key(test))

    def _selecting(self, tests: Sequence[Result], *, stop_early: bool = False) -> str:
        command = self.command
        selection = Selection(tests=tests, stop_early=stop_early, tree=self._ctx.git.path)
        for rewrite in self._runners:
            command = rewrite(command, selection)
        return command

    def _observe(
        self, tree: str, command: str, take: int, doing: str, *, budgeted: bool = True
    ) -> Observation:
        if (tree, command, take) not in self._seen:
            stored = self._store.find(tree, command, take)
            if stored is None:
                if budgeted and self._left_s <= 0:
                    raise OutOfTime
                self._ctx.progress(f"running {doing}")
                run = self._run_in_budget if budgeted else self._run
                stored = run(tree, command, take)
            self._seen[tree, command, take] = Observation(stored)
        return self._seen[tree, command, take]

    def _run_in_budget(self, tree: str, command: str, take: int) -> StoredRun:
        started = time.monotonic()
        hung_s = max(_LEAST_TIMEOUT_S, _TIMES_AS_LONG * self._longest_s)
        stored = self._run(tree, command, take, min(hung_s, self._left_s))
        self._left_s -= time.monotonic() - started
        if stored.run.process.timed_out and self._left_s <= 0:
            raise OutOfTime
        return stored

    def _run(self, tree: str, command: str, take: int, timeout_s: float | None = None) -> StoredRun:
        try:
            return self._store.run(tree, command, take, timeout_s=timeout_s)
        except (Fail, Halt) as stop:
            if tree == self._tree:
                raise
            return StoredRun(SuiteRun(ProcessResult(None, (stop.message,)), []), 0, [])
