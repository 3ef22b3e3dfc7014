"""Whether tests fail without the change: on the old code, with the new tests brought over."""

from collections.abc import Iterator, Sequence

import attrs

from gauntlet.test_results import Result
from gauntlet_proof.change import Change
from gauntlet_proof.lab import Lab, OutOfTime, key
from gauntlet_proof.proof import NewTest, Subject, WithoutChange
from gauntlet_proof.suite import Suite

_DOING = "the new tests without the change"


class WithoutTheChange:
    """`tests` are those that the change adds or edits. They run once, with the `cited` ones."""

    def __init__(
        self, change: Change, lab: Lab, base: Suite, head: Suite, cited: Sequence[Result]
    ) -> None:
        self._change = change
        self._lab = lab
        self._base = base
        self._groups = list(_added_or_edited(change, base, head))
        self.tests = lab.steady(result for group in self._groups for result in group.results)
        self._together = lab.steady([*self.tests, *cited])
        self._together_keys = set(map(key, self._together))
        self._new_keys = set(map(key, self.tests))

    def report(self) -> Iterator[NewTest]:
        for group in self._groups:
            try:
                verdict = self.verdict(group.results)
            except OutOfTime:
                verdict = "not_checked"
            yield NewTest(**attrs.asdict(group.subject), without_change=verdict)

    def are_old(self, tests: Sequence[Result]) -> bool:
        """Return whether the base has these very tests, and passes them."""
        return self._new_keys.isdisjoint(map(key, tests)) and self._base.seen.passes(tests)

    def verdict(self, tests: Sequence[Result]) -> WithoutChange:
        """Return `fails` if any of the tests does. Raises `OutOfTime`."""
        verdict: WithoutChange = "passes"
        trees = self._change.without_change()
        while verdict == "passes" and (tree := next(trees, None)):
            verdict = self._verdict_on(tree, tests)
        if verdict == "does_not_load" and self.are_old(tests):
            # Only the new tests beside them have kept them from building.
            return "passes"
        return verdict

    def _verdict_on(self, tree: str, tests: Sequence[Result]) -> WithoutChange:
        lab = self._lab
        if not lab.steady(tests):
            return "flaky" if lab.flaky.intersection(map(key, tests)) else "not_checked"
        shared = self._together_keys.issuperset(map(key, lab.steady(tests)))
        seen = lab.run(tree, self._together if shared else tests, _DOING, confirm=True)
        crashed = seen.having("failed", self._together) and seen.having("missing", tests)
        if crashed and not seen.having("failed", tests):
            # Another test's crash may have ended the run before these began.
            seen = lab.run(tree, tests, _DOING, confirm=True)
        if not (steady := lab.steady(tests)):
            return "flaky"
        if seen.having("failed", steady):
            return "fails"
        if not seen.finished:
            return "not_checked"
        return "does_not_load" if seen.having("missing", steady) else "passes"


@attrs.frozen
class _Group:
    subject: Subject
    results: list[Result]


def _added_or_edited(change: Change, base: Suite, head: Suite) -> Iterator[_Group]:
    """A test that was only moved or renamed is not among them."""
    old = {test.source.tokens for test in base.tests_in(change.paths)}
    claimed = set[str]()
    for test in head.tests_in(change.paths):
        claimed.update(map(key, test.results))
        passed = head.seen.having("passed", test.results)
        is_same = test.source.tokens in old
        # A table outside the test may have gained a case.
        has_new_case = base.seen.having("passed", passed) and base.seen.having("missing", passed)
        if passed and (not is_same or has_new_case):
            yield _Group(Subject(name=test.name, path=test.path, line=test.source.line), passed)
    if not base.seen.passed and any(map(base.sources.is_for_tests, base.sources.files)):
        # The base's tests did not run, so the reports do not say which tests are new.
        return
    for result in base.seen.having("missing", head.seen.passed):
        if key(result) not in claimed:
            claimed.add(key(result))
            yield _Group(Subject(name=result.id), [result])
