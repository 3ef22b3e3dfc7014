"""Whether tests notice a function: empty it, and one of them must fail."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import attrs

from gauntlet.test_results import Result
from gauntlet_proof.change import Change, Target
from gauntlet_proof.lab import Lab, OutOfTime, key
from gauntlet_proof.proof import ChangedFunction
from gauntlet_proof.suite import Suite, Test

OUT_OF_TIME = "the time budget ran out"
_BROKEN = "with it emptied, the code does not build or load, or the tests hang"


@attrs.frozen
class Trial:
    """`noticed_by` is a test that failed. Unless the tests `ran`, it counts for nothing."""

    noticed_by: Result | None = None
    ran: bool = True

    @property
    def is_decided(self) -> bool:
        """Whether more tests could not change the result."""
        return self.noticed_by is not None or not self.ran


class Emptying:
    """`nearby` are the tests that came with the change, and so are likely to notice it."""

    def __init__(self, change: Change, lab: Lab, head: Suite, nearby: Sequence[Result]) -> None:
        self._change = change
        self._lab = lab
        self._head = head
        self._nearby = nearby

    def naming(self, target: Target) -> list[Result]:
        """Return the tests whose source has the function's name."""
        tests = (test for test in self._tests if target.word in test.source.tokens)
        return self._lab.steady(result for test in tests for result in test.results)

    def trial(
        self,
        target: Target,
        tests: Sequence[Result],
        *,
        confirm: bool = False,
        stubs: slice = slice(None),
    ) -> Trial:
        """Try the function's stubs on `tests`, until one fails. Raises `OutOfTime`."""
        ran, number = False, self._change.targets.index(target) + 1
        doing = (
            f"tests with {target.function.name} emptied ({number} of {len(self._change.targets)})"
        )
        for stub in target.function.stubs[stubs]:
            tree = self._change.emptied([(target.path, stub)])
            seen = self._lab.run(tree, tests, doing, stop_early=True, confirm=confirm)
            if failed := seen.having("failed", self._lab.steady(tests)):
                return Trial(failed[0])
            if not seen.passes(self._lab.steady(tests)):
                break
            ran = True
        return Trial(ran=ran)

    def report(self) -> list[ChangedFunction]:
        trials = dict(self._trials())
        return [_verdict(target, trials.get(target)) for target in self._change.targets]

    def _trials(self) -> Iterator[tuple[Target, Trial]]:
        """New functions come first, in case the time runs out."""
        targets, undecided = sorted(self._change.targets, key=lambda each: not each.new), []
        with suppress(OutOfTime):
            if targets:
                self._lab.control([*self._nearby, *(r for t in targets for r in self.naming(t))])
            for target in targets:
                trial = self._try_likely_tests(target)
                if trial.is_decided:
                    yield target, trial
                else:
                    undecided.append(target)
            yield from self._try_all_tests(undecided)

    @cached_property
    def _tests(self) -> list[Test]:
        return self._head.mentioning(target.word for target in self._change.targets)

    def _try_likely_tests(self, target: Target) -> Trial:
        naming, nearby = self.naming(target), self._lab.steady(self._nearby)
        near = set(map(key, nearby))
        likeliest = [test for test in naming if key(test) in near] or naming
        trial = self.trial(target, likeliest) if likeliest else Trial()
        tried = set(map(key, likeliest))
        rest = self._lab.steady(test for test in (*naming, *nearby) if key(test) not in tried)
        return self.trial(target, rest) if rest and not trial.is_decided else trial

    def _try_all_tests(self, targets: list[Target]) -> Iterator[tuple[Target, Trial]]:
        """Empty all of them at once, so that the whole suite runs once for each kind of stub.

        Only the tests that then fail can notice any one of them.
        """
        everything = self._lab.steady(self._lab.head.passed)
        for index in range(max((len(each.function.stubs) for each in targets), default=0)):
            some = [target for target in targets if len(target.function.stubs) > index]
            suspects = everything
            if len(some) > 1:
                tree = self._change.emptied(
                    (each.path, each.function.stubs[index]) for each in some
                )
                seen = self._lab.run(tree, [], f"all tests with {len(some)} functions emptied")
                suspects = [test for test in everything if seen.outcome(test) != "passed"]
            for target in some:
                only = slice(index, index + 1)
                trial = self.trial(target, suspects, stubs=only) if suspects else Trial()
                is_last = index + 1 == len(target.function.stubs)
                if trial.is_decided or is_last:
                    targets = [each for each in targets if each != target]
                    # A first stub that ran is a result, even if the second does not build.
                    yield target, attrs.evolve(trial, ran=trial.ran or index > 0)


def _verdict(target: Target, trial: Trial | None) -> ChangedFunction:
    function = target.function
    unchecked = ChangedFunction(
        name=function.name,
        path=target.path,
        line=function.line,
        new=target.new,
        verdict="not_checked",
    )
    if trial is None or not trial.ran:
        return attrs.evolve(unchecked, detail=_BROKEN if trial else OUT_OF_TIME)
    if trial.noticed_by:
        return attrs.evolve(unchecked, verdict="noticed", detail=trial.noticed_by.id)
    return attrs.evolve(unchecked, verdict="unnoticed")
