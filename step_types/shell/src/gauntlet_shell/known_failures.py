"""Known failures: tests that already fail on the base, and that the user has accepted."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import attrs

from gauntlet import Run, StepContext, digest, fenced, one_line, structure
from gauntlet.test_results import SuiteRun
from gauntlet_shell import BASE_TESTS

KNOWN = "known"
# A shell exits with these when it cannot find or start a program.
CANNOT_START = (126, 127)

_MAX_NAMES = 20
_DOCTEST_LINE = re.compile(r" \(line \d+\)$")
_STOPS_EARLY = re.compile(
    r"(?:test|jest|mocha|rspec)\b[^;\n]*(&&)| (-x|--exitfirst|--maxfail|--bail|-?-fail-?fast)\b"
)
_DURATION = re.compile(r"\d+(?:\.\d+)? ?(?:ms|s|seconds)\b")


@attrs.frozen
class Failure:
    """A stored `name` is redacted, so failures are compared by their `fingerprint`."""

    name: str
    fingerprint: str


@attrs.frozen
class Failures:
    """The failures of one test run. If there is no report, `output` is a hash of the output."""

    exit_code: int | None
    tests: list[Failure]
    output: str | None
    reported: int

    @classmethod
    def of(cls, run: SuiteRun, tree: Path) -> Self:
        def without_tree_path(text: str) -> str:
            return text.replace(f"{tree.resolve()}/", "").replace(f"{tree}/", "")

        names = [without_tree_path(result.id) for result in run.failures]
        tests = [Failure(one_line(name), digest(_DOCTEST_LINE.sub("", name))) for name in names]
        output = _DURATION.sub("", without_tree_path("\n".join(run.process.tail))).strip()
        is_comparable = output and not tests and run.process.exit_code not in CANNOT_START
        return cls(
            run.process.exit_code,
            tests,
            digest(output) if is_comparable else None,
            len(run.results),
        )

    @property
    def names(self) -> list[str]:
        return [test.name for test in self.tests]

    def new_since(self, *earlier: Self) -> list[str]:
        """The names of the tests that did not fail earlier. Two tests may share a name."""
        allowed = Counter[str]()
        for failures in earlier:
            allowed |= Counter(test.fingerprint for test in failures.tests)
        new = []
        for test in self.tests:
            allowed[test.fingerprint] -= 1
            if allowed[test.fingerprint] < 0:
                new.append(test.name)
        return new

    def are_all_in(self, known: Self) -> bool:
        """Another exit code means that something else went wrong, such as a crash."""
        if not self.tests:
            return bool(self.output) and self == known
        # Some runners exit with the number of their failures.
        return not self.new_since(known) and self.exit_code in (known.exit_code, len(self.tests))


def known_failures(run: Run) -> Failures | None:
    for step in (run.parent() or run).state.steps:
        if step.planned.type == BASE_TESTS and step.finished and KNOWN in step.memory.calls:
            return structure(step.memory.calls[KNOWN], Failures)
    return None


def doubts_about(command: str, run: SuiteRun, expected: int) -> list[str]:
    """Return reasons why a known failure may hide new ones. `expected` tests should have run."""
    if not any(result.outcome == "passed" for result in run.results):
        return ["no test was seen to pass"]
    if stop := _STOPS_EARLY.search(command):
        return [f"with `{stop[1] or stop[2]}`, a known failure may keep other checks from running"]
    if len(run.results) < expected:
        return [f"{expected} tests were reported on the base, and now only {len(run.results)}"]
    return []


def titled_list(title: str, names: Sequence[str]) -> list[str]:
    if not names:
        return []
    lines = [title, *(f"  {name}" for name in names[:_MAX_NAMES])]
    if len(names) > _MAX_NAMES:
        lines.append(f"  and {len(names) - _MAX_NAMES} more")
    return lines


def guidance_for(ctx: StepContext) -> str | None:
    known = known_failures(ctx.run)
    if not known or not known.tests:
        return None
    title, *names = titled_list("These tests already failed before this run began", known.names)
    advice = "Fix them only if your task is about them. Do not delete or skip them."
    return "\n\n".join([fenced(title, "\n".join(map(str.strip, names))), advice])
