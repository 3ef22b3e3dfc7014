"""Whether the base's tests still hold: none is removed, skipped, or edited to let the code pass."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

import attrs

from gauntlet.test_results import Result
from gauntlet_proof.change import Change, diff_lines
from gauntlet_proof.lab import Lab, Observation, key
from gauntlet_proof.new_tests import WithoutTheChange
from gauntlet_proof.proof import Fate, OldTest
from gauntlet_proof.successors import find_successors
from gauntlet_proof.suite import Suite, Test


@attrs.frozen
class OldTests:
    """If the settings for tests have changed, `resettled` names their files."""

    change: Change
    lab: Lab
    base: Suite
    head: Suite
    without_change: WithoutTheChange
    resettled: Sequence[str]

    def losses(self) -> Iterator[OldTest]:
        """Raises `OutOfTime`, after it has yielded the losses that take no run to see."""
        tests = [t for t in self.base.tests_in(self.change.paths) if self._passed(t.results)]
        claimed = {key(result) for test in tests for result in test.results}
        others = [
            result for result in self._passed(self.base.seen.results) if key(result) not in claimed
        ]
        for test in sorted(tests, key=self._needs_a_run):
            successor = self._successors[test]
            if fate := self._fate(test, successor):
                yield self._loss(test, successor, fate)
        for result in others:
            path = self._edited_files.get(key(result))
            if fate := self._fate_of_result(result, path):
                yield OldTest(name=result.id, path=path, fate=fate, diff=self._diff_around(path))

    def _loss(self, test: Test, successor: Test | None, fate: Fate) -> OldTest:
        if successor is None:
            diff = diff_lines(test.source.text, "")
            return OldTest(name=test.name, path=test.path, fate=fate, diff=diff)
        path, now = successor.path, successor.source
        diff = diff_lines(test.source.text, now.text) or self._diff_around(path)
        return OldTest(name=test.name, path=path, line=now.line, fate=fate, diff=diff)

    def _passed(self, results: Sequence[Result]) -> list[Result]:
        return [r for r in self.base.seen.having("passed", results) if key(r) not in self.lab.flaky]

    def _needs_a_run(self, test: Test) -> bool:
        successor = self._successors[test]
        return not (successor and self._evident_fate(test, successor))

    def _evident_fate(self, test: Test, successor: Test) -> Fate | None:
        skipped = self.head.seen.having("skipped", self._passed(test.results))
        ran = [result for result in successor.results if result.outcome != "skipped"]
        # If nothing ran because the code does not build, that is a failure of the suite.
        if skipped or (not ran and (successor.results or not self._has_new_failure)):
            return "skipped"
        if test.source.asserts and self.head.checks_nothing(successor):
            return "emptied"
        return None

    def _fate(self, test: Test, successor: Test | None) -> Fate | None:
        old, passed = test.source.tokens, self._passed(test.results)
        if successor is None:
            return self._fate_of_vanished(old, passed)
        if fate := self._evident_fate(test, successor):
            return fate
        if old != (new := successor.source.tokens):
            if self.change.same_but_for_renames(old, new):
                return None
            if self._on_new_code.finished and self._on_new_code.having("missing", passed):
                return self._changed_or_loosened(successor.results)
        return self._fate_of_edit(passed, successor.results, test.path)

    def _fate_of_vanished(self, tokens: Sequence[str], passed: Sequence[Result]) -> Fate | None:
        if self._lost_functions.intersection(tokens):
            return "retired"
        is_merged = self._values_survive(tokens) and not self._on_new_code.having("failed", passed)
        return None if is_merged else "removed"

    def _fate_of_result(self, result: Result, path: str | None) -> Fate | None:
        """For a test that has no source of its own, or whose file is as it was."""
        outcome = self.head.seen.outcome(result)
        if outcome == "skipped":
            return "skipped"
        if outcome == "passed":
            return self._fate_of_edit([result], [result], path)
        if outcome == "failed" or self._has_new_failure or _name(result) in self._new_names:
            return None
        siblings = self.head.results_in(path) if path else []
        new = self.base.seen.having("missing", siblings)
        if path and len(siblings) >= len(self.base.results_in(path)):
            return self._fate_of_edit([result], new, path)
        # The cases of a test can be named after data that the code provides.
        is_a_case = _group(result) in self._groups and not (path or self.resettled)
        # A doctest in Rust is a part of a comment, and is named by its line.
        is_a_doctest = result.name.endswith(")") and not result.owners
        return None if is_a_case or is_a_doctest else "removed"

    def _fate_of_edit(
        self, old: Sequence[Result], new: Sequence[Result], path: str | None
    ) -> Fate | None:
        if not (self._edited_support or (path and self._is_edited(path))):
            return None
        # One that fails as it is now, too, is a failure of the suite.
        hidden = [
            result
            for result in self._on_new_code.having("failed", old)
            if key(result) not in self.lab.flaky and self.head.seen.outcome(result) != "failed"
        ]
        return self._changed_or_loosened(new) if hidden else None

    def _changed_or_loosened(self, new: Sequence[Result]) -> Fate:
        """A test that accepts both the old and the new behaviour no longer decides between them."""
        verdict = self.without_change.verdict(new)
        is_hidden = verdict == "does_not_load" and self.resettled
        return "loosened" if verdict == "passes" or is_hidden else "changed"

    @cached_property
    def _on_new_code(self) -> Observation:
        """The base's tests on the new code."""
        paths = filter(self._is_edited, self.change.paths)
        edited = [] if self._edited_support else [r for p in paths for r in self.base.results_in(p)]
        tree, doing = self.change.with_old_tests(), "the old tests on the new code"
        return self.lab.run(tree, self._passed(edited), doing, confirm=True)

    @cached_property
    def _edited_support(self) -> list[str]:
        """The edited files that any test might use: settings, helpers and data."""
        edited = filter(self._is_edited, self.change.test_paths)
        support = [path for path in edited if not self.base.sources.outline(path).tests]
        added = filter(self._is_new_helper, self.change.test_paths)
        return [*support, *added, *(p for p in self.resettled if p in self.change.test_paths)]

    def _is_new_helper(self, path: str) -> bool:
        """A runner may load such a file by itself, and it can then replace the code under test."""
        outline = self.head.sources.outline(path)
        return path not in self.base.sources.files and bool(outline.tokens) and not outline.tests

    def _is_edited(self, path: str) -> bool:
        """Whether the tests' part of one of the base's files differs by more than renames."""
        base, head = self.base.sources, self.head.sources
        if path not in base.files or base.files[path] == head.files.get(path):
            return False
        old, new = base.outline(path), head.outline(path)
        if not base.is_for_tests(path):
            before = [base.read(path)[start:end] for start, end in old.test_spans]
            return before != [head.read(path)[start:end] for start, end in new.test_spans]
        return not (old.tokens and self.change.same_but_for_renames(old.tokens, new.tokens))

    @cached_property
    def _edited_files(self) -> dict[str, str]:
        paths = filter(self._is_edited, self.change.paths)
        return {key(result): path for path in paths for result in self.base.results_in(path)}

    def _diff_around(self, path: str | None) -> list[str]:
        cause = path if path and self._is_edited(path) else next(iter(self._edited_support), None)
        return [f"in {cause}:", *self.change.diff(cause)] if cause else []

    @cached_property
    def _successors(self) -> dict[Test, Test | None]:
        old, new = (side.tests_in(self.change.paths) for side in (self.base, self.head))
        return find_successors(old, new, self.change.lost_words)

    def _values_survive(self, tokens: Sequence[str]) -> bool:
        """Whether a test's strings and numbers were all added to others, such as to a table."""
        values = {token for token in tokens if token[0].isdigit() or '"' in token}
        return bool(values) and values <= self._added_tokens

    @cached_property
    def _added_tokens(self) -> set[str]:
        survivors = (test for test, successor in self._successors.items() if successor)
        before = Counter(token for test in survivors for token in test.source.tokens)
        tests = self.head.tests_in(self.change.paths)
        return set(Counter(token for test in tests for token in test.source.tokens) - before)

    @cached_property
    def _lost_functions(self) -> set[str]:
        outlines = map(self.base.sources.outline, self.change.code_paths)
        names = (function.name for outline in outlines for function in outline.functions)
        return {word for name in names for word in name.split(".")} & self.change.lost_words

    @cached_property
    def _has_new_failure(self) -> bool:
        failed = self.head.seen.having("failed", self.head.seen.results)
        lasting = (result for result in failed if key(result) not in self.lab.flaky)
        return any(self.base.seen.outcome(result) != "failed" for result in lasting)

    @cached_property
    def _new_names(self) -> set[str]:
        return set(map(_name, self.base.seen.having("missing", self.head.seen.passed)))

    @cached_property
    def _groups(self) -> set[tuple[str, ...]]:
        return set(map(_group, self.head.seen.results))


def _name(result: Result) -> str:
    return key(result).rpartition("::")[2]


def _group(result: Result) -> tuple[str, ...]:
    return (*result.owners[:1], *result.groups[:1])
