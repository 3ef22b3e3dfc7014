"""One side's tests: each as its runner reports it, joined to its source where that is found."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

import attrs

from gauntlet.languages import SourceTest
from gauntlet.sources import Sources
from gauntlet.test_results import Report, Result
from gauntlet_proof.lab import Observation, key


@attrs.frozen(eq=False)
class Test:
    """A test in a file, with the `results` of all its cases. One that did not run has none."""

    path: str
    source: SourceTest
    results: list[Result]

    @property
    def name(self) -> str:
        return "::".join(self.source.names)


class Suite:
    def __init__(self, sources: Sources, seen: Observation, tree: Path) -> None:
        self.sources = sources
        self.seen = seen
        self.report = Report(seen.results, tree)
        self._tests: dict[str, list[Test]] = {}
        self._subtests: defaultdict[str, list[Result]] = defaultdict(list)
        for result in (result for result in seen.results if result.groups):
            self._subtests["::".join([*result.owners[:1], result.groups[0]])].append(result)

    def tests_in(self, paths: Iterable[str]) -> list[Test]:
        return [test for path in paths for test in self._tests_in(path)]

    def results_in(self, path: str) -> list[Result]:
        """Return the results that seem to come from a file, even those that a macro makes."""
        file = PurePosixPath(path)
        stem = file.parent.name if file.name == "mod.rs" else file.name.partition(".")[0]
        by_source = (result for test in self._tests_in(path) for result in test.results)
        return list({id(r): r for r in (*by_source, *self._by_word.get(stem, ()))}.values())

    def mentioning(self, words: Iterable[str]) -> list[Test]:
        """Return the tests of the files that have one of these words."""
        return self.tests_in(self.sources.containing(words))

    def sources_of(self, results: Sequence[Result]) -> dict[str, Test]:
        """Return the source of each result that has one, by the result's key."""
        names = (re.split(r"[\[({]", name)[0] for r in results for name in (r.name, *r.groups[:1]))
        found = self.mentioning(filter(None, names))
        return {key(result): test for test in found for result in test.results}

    def checks_nothing(self, test: Test) -> bool:
        """Return whether a test has no assertion, and uses no helper that could have one."""
        if test.source.asserts:
            return False
        words = set(filter(str.isidentifier, test.source.tokens))
        is_inline = not self.sources.is_for_tests(test.path)
        paths = [test.path] if is_inline else filter(self.sources.is_for_tests, self.sources.files)
        functions = (each for path in paths for each in self.sources.outline(path).functions)
        helpers = (each for each in functions if not (is_inline and each.stubs))
        return not any(words.intersection(helper.name.split(".")) for helper in helpers)

    @cached_property
    def _by_word(self) -> dict[str, list[Result]]:
        index = defaultdict(list)
        for result in self.seen.results:
            for word in set(re.split(r"[/.:$]", "/".join([*result.owners, *result.groups]))):
                index[word].append(result)
        return index

    def _tests_in(self, path: str) -> list[Test]:
        if path not in self._tests:
            self._tests[path] = []
            for source in self.sources.outline(path).tests:
                found = self.report.find("::".join([path, *source.names]))
                subtests = [each for result in found for each in self._subtests.get(result.id, ())]
                self._tests[path].append(Test(path, source, [*found, *subtests]))
        return self._tests[path]
