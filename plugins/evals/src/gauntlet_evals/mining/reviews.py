"""Finds the changes for review cases: one that brings a bug in, and a control that is like it.

The code after a change is always that of a real commit from before the fix. So it has none of the
fix's tests, comments or changelog lines, and its message cannot mention them.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import attrs

from gauntlet.sources import Sources
from gauntlet_evals.mining.fixes import Fix
from gauntlet_evals.mining.history import Commit, literal, of_the_same_kind
from gauntlet_evals.mining.lab import Dropped, Lab
from gauntlet_evals.reviews.case import Place

_MOST_LINES = 600
# A smaller change, such as a new version number, hides nothing.
_FEWEST_LINES = 5
_MOST_TRIES = 3
_MOST_JOINED = 4
# As far as a control that has three times as many lines, both of code and in all.
_MOST_DISTANCE = 9
_CONFESSION = re.compile(rb"\b(?:TODO|FIXME|XXX|HACK|BUG)\b")
_LINES_AROUND = 3


@attrs.frozen(kw_only=True)
class KnownBug:
    """`fixed` is the tree after the change, with the fix. The `tests` tell the two apart."""

    fix: Commit
    fixed: str
    places: list[Place]
    tests: list[str]


@attrs.frozen(kw_only=True)
class Change:
    """Leads from the tree `base` to `commit`, whose message it has. `base` is `ref`, or near it."""

    commit: Commit
    ref: str
    base: str
    bug: KnownBug | None = None


class Changes:
    """`used` has the commits that are in a case already, as cases should be independent."""

    def __init__(self, lab: Lab, used: set[str]) -> None:
        self._lab = lab
        self._used = used

    def with_bug(self, fix: Fix) -> Change:
        """Raises `Dropped`."""
        failure = Dropped("no change of a fitting size can carry the bug")
        origins = islice(self._origins(fix), _MOST_TRIES)
        for host, base, fixed in chain(origins, islice(self._hosts(fix), _MOST_TRIES)):
            try:
                bug = self._verify(fix, host, base, fixed)
            except Dropped as dropped:
                failure = dropped
            else:
                self._used.add(host.sha)
                return Change(commit=host, ref=host.before.tree, base=base.tree, bug=bug)
        raise failure

    def control_for(self, change: Change, fix: Fix) -> Change | None:
        """Return a change from the same time and of about the same size, with no known bug.

        An undone fix is a part that the message does not explain. Its control has such a part too:
        it includes the change of code before it, where there is a pair like that.
        """
        history, code_paths = fix.commit.history, {*change.commit.code_paths, *fix.paths}
        lines = history.lines(change.base, change.commit.sha)
        size, code_size = sum(lines.values()), sum(lines.get(p, 0) for p in code_paths)
        kind = of_the_same_kind(fix.paths)
        around = chain(history.before(fix.commit, kind), history.after(fix.commit, kind))
        nearby = list(filter(self._is_free, around))
        singles = [[each] for each in nearby]
        pairs = list(filter(None, map(self._with_previous, nearby)))

        def distance(commits: list[Commit]) -> float:
            in_all = _ratio(sum(each.size for each in commits), size)
            return in_all * _ratio(sum(each.code_size for each in commits), code_size)

        def rank(commits: list[Commit]) -> tuple[bool, float]:
            reads_differently = commits[-1].sounds_like_a_fix != change.commit.sounds_like_a_fix
            return reads_differently, distance(commits)

        groups = [singles] if change.base == change.ref else [pairs, singles]
        ranked = (commits for group in groups for commits in sorted(group, key=rank))
        alike = (commits for commits in ranked if distance(commits) <= _MOST_DISTANCE)
        clean = (commits for commits in alike if not any(map(history.was_fixed_later, commits)))
        for commits in islice(clean, _MOST_TRIES):
            ref, last = commits[0].before.tree, commits[-1]
            with suppress(Dropped):
                if self._breaks_nothing(ref, last.sha):
                    self._used.update(each.sha for each in commits)
                    return Change(commit=last, ref=ref, base=ref)
        return None

    def _with_previous(self, commit: Commit) -> list[Commit] | None:
        """The commits from the previous change of code up to this one."""
        commits = [commit]
        while len(commits) < _MOST_JOINED and commits[0].parent:
            commits.insert(0, previous := commit.history.commit(commits[0].parent))
            if previous.code_paths:
                return commits if self._is_free(previous) else None
        return None

    def _is_free(self, commit: Commit) -> bool:
        if commit.sha in self._used or not commit.message or commit.size > _MOST_LINES:
            return False
        return commit.parent is not None and commit.changes_tokens

    def _origins(self, fix: Fix) -> Iterator[tuple[Commit, Sources, Sources]]:
        """The commits that may have brought the bug in, each with its parent and with the fix."""
        for host in filter(self._is_free, map(fix.commit.history.commit, fix.commit.blamed)):
            if fixed := fix.applied_to(host.after):
                yield host, host.before, fixed

    def _hosts(self, fix: Fix) -> Iterator[tuple[Commit, Sources, Sources]]:
        """Older commits that become an undoing of the fix, if their parent is given the fix."""
        history = fix.commit.history
        same_files = history.before(fix.commit, map(literal, fix.paths))
        others, size = history.before(fix.commit, of_the_same_kind(fix.paths)), fix.size
        for host in {each.sha: each for each in chain(same_files, others)}.values():
            if self._is_free(host) and host.code_size >= max(size + 1, _FEWEST_LINES):
                base, fixed = fix.applied_to(host.before), fix.applied_to(host.after)
                if base and fixed:
                    yield host, base, fixed

    def _verify(self, fix: Fix, host: Commit, base: Sources, fixed: Sources) -> KnownBug:
        """The fix's tests must show the bug after the change, and not before it."""
        lab, buggy = self._lab, host.after
        places = [
            Place(path=path, lines=hunk.place(buggy.read(path).count(b"\n")))
            for path in fix.paths
            for hunk in host.history.hunks(buggy.tree, fixed.tree, path)
        ]
        if any(_CONFESSION.search(_around(buggy, place)) for place in places):
            raise Dropped("a comment gives the bug away")
        is_origin = base.tree == host.before.tree
        tests = fix.task.failing & lab.run(host.sha, fix.tests_added_to(buggy)).failed
        if tests:
            tests &= lab.run(host.sha, fix.tests_added_to(fixed)).passed
        # New code that merely lacks a later improvement has no bug for a reviewer to find.
        if tests and not (is_origin and fix.commit.admits_a_bug and _is_new_code(host, places)):
            tests &= lab.run(host.sha, fix.tests_added_to(base)).passed
        if not tests:
            raise Dropped("the fix's tests do not show the bug in an older change")
        with_bug, with_fix = (lab.run(host.sha, side.tree).failed for side in (buggy, fixed))
        # If an old test wants the bug, undoing the fix would be the right thing to do.
        if with_bug - with_fix or (with_fix - with_bug and not is_origin):
            raise Dropped("the old tests notice the fix")
        return KnownBug(fix=fix.commit, fixed=fixed.tree, places=places, tests=sorted(tests))

    def _breaks_nothing(self, ref: str, commit: str) -> bool:
        after = self._lab.run(commit, commit)
        if not after.passed or not after.failed:
            return bool(after.passed)
        return after.failed <= self._lab.run(ref, ref).failed


def _ratio(one: int, other: int) -> float:
    return max(one, other) / max(min(one, other), 1)


def _around(side: Sources, place: Place) -> bytes:
    first, last = place.lines
    lines = side.read(place.path).split(b"\n")
    return b"\n".join(lines[max(first - 1 - _LINES_AROUND, 0) : last + _LINES_AROUND])


def _is_new_code(commit: Commit, places: list[Place]) -> bool:
    """Whether the commit only adds functions, and the bug is in one. It cannot be older, then."""
    before, after = (
        {each.name for path in commit.code_paths for each in side.outline(path).functions}
        for side in (commit.before, commit.after)
    )
    if before - after:
        # It may have renamed the function.
        return False
    for place in places:
        functions = commit.after.outline(place.path).functions
        earlier = [each for each in functions if each.line <= place.lines[0]]
        if earlier and max(earlier, key=lambda each: each.line).name not in before:
            return True
    return False
