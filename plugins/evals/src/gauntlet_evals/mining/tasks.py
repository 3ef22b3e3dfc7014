"""Verifies that a commit is a task: its tests fail before it and pass after it, twice over."""

from collections.abc import Iterable, Iterator

import attrs

from gauntlet.languages import SourceTest
from gauntlet.sources import Sources
from gauntlet.test_results import Report
from gauntlet_evals.hidden_tests import differing, name_of, with_hidden_tests
from gauntlet_evals.mining.history import Commit
from gauntlet_evals.mining.lab import TESTS_DO_NOT_RUN, Dropped, Lab, Observation

_MOST_CODE_LINES = 1000


@attrs.frozen(kw_only=True)
class Task:
    """`hidden` is the parent of `commit`, with the commit's tests. `command` runs them.

    The `new_tests` pass only with the commit. The `failing` ones among them run without it, and
    fail; the others do not even load. The `old_tests` pass both with it and without it.
    """

    commit: Commit
    hidden: Sources
    command: str
    new_tests: set[str]
    failing: set[str]
    old_tests: set[str]


def hidden_tests_of(commit: Commit) -> Sources:
    """Return the parent with the commit's tests. Runs nothing. Raises `Dropped`."""
    if commit.parent is None:
        raise Dropped("it has no parent")
    if not commit.code_paths:
        raise Dropped("it changes no code")
    if commit.code_size > _MOST_CODE_LINES:
        raise Dropped(f"it changes over {_MOST_CODE_LINES:,} lines of code")
    before, after = commit.before, commit.after
    inline = {path: before.with_tests_of(after, path) for path in commit.code_paths}
    own_files = {path: after.files.get(path) for path in commit.lines if after.is_for_tests(path)}
    tree = before.tree_with(inline | own_files)
    if tree == before.tree:
        raise Dropped("it changes no test")
    if not commit.changes_tokens:
        raise Dropped("it changes only comments or layout in the code")
    if not commit.message:
        raise Dropped("it has no message")
    return commit.history.sources(tree)


def verify(commit: Commit, hidden: Sources, lab: Lab) -> Task:
    """Raises `Dropped`. The runs are ordered so that most commits are dropped after the first."""
    start = commit.before.tree
    without = lab.run(start, hidden.tree)
    if without.passed and without.run.process.exit_code == 0 and not without.failed:
        raise Dropped("its tests pass without its code")
    solved = with_hidden_tests(commit.after, hidden, without.command)
    with_it = lab.run(start, solved)
    if not with_it.passed:
        raise Dropped(TESTS_DO_NOT_RUN, with_it.last_line)
    new, old = with_it.passed & without.failed, with_it.passed & without.passed
    if unloaded := with_it.passed - without.outcomes.keys():
        # One new test can keep a whole package from building, with its old tests.
        known = unloaded & lab.run(start, start).passed
        own, edited = _own_tests(commit, hidden, with_it)
        new |= (unloaded & edited) | ((unloaded - known) & own)
        old |= known - new
    if not new:
        raise Dropped("no test that fails without its code passes with it")
    without_again, with_it_again = lab.run(start, hidden.tree), lab.run(start, solved)
    new = (new & with_it_again.passed) - without_again.passed
    if not new:
        raise Dropped("its tests are flaky")
    return Task(
        commit=commit,
        hidden=hidden,
        command=without.command,
        new_tests=new,
        failing=new & without.failed & without_again.failed,
        old_tests=(old & with_it_again.passed) - without_again.failed,
    )


def _own_tests(commit: Commit, hidden: Sources, seen: Observation) -> tuple[set[str], set[str]]:
    """The tests in the hidden files, and those of them that the commit adds or edits.

    A test elsewhere, such as a doctest in the new code, cannot be asked of an agent.
    """
    paths = differing(commit.before, hidden)
    old = {test.tokens for _, test in _source_tests(commit.before, paths)}
    report, results = Report(seen.run.results, seen.tree), seen.run.results
    files = set(filter(hidden.is_for_tests, paths))
    own = {name_of(each, seen.tree) for each in results if files.intersection(each.owners)}
    edited = set()
    for path, test in _source_tests(hidden, paths):
        # Not every runner says which file a test is in.
        found = report.find("::".join([path, *test.names])) or report.find("::".join(test.names))
        names = {name_of(each, seen.tree) for each in found}
        own |= names
        if test.tokens not in old:
            edited |= names
    return own, edited


def _source_tests(side: Sources, paths: Iterable[str]) -> Iterator[tuple[str, SourceTest]]:
    return ((path, test) for path in paths for test in side.outline(path).tests)
