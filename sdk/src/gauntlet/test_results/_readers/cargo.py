"""What `cargo test` prints, with both of its streams in the order in which they were written."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

import attrs

from gauntlet.test_results._report import Outcome, Result

_TARGET = re.compile(r" +Running (?:unittests )?(?P<file>.+\.rs) \(.*/(?P<crate>\w+)-\w+\)")
_DOC_TARGET = re.compile(r" +Doc-tests (?P<crate>\S+)")
_START = re.compile(r"running \d+ tests?")
_MODE = re.compile(r" - (?:should panic|compile fail|compile)$")
_DOCTEST = re.compile(r"(?P<file>.+\.rs) -(?P<item>.*) \(line \d+\)")
_NOT_BUILT = re.compile(r"error: could not compile `([^`]+)`")


@attrs.define
class _Program:
    """One test program's part of the output."""

    crate: str
    file: str
    statuses: dict[str, str] = attrs.Factory(dict)
    failures: set[str] = attrs.Factory(set)
    heading: str | None = None
    finished: bool = False

    def feed(self, line: str) -> None:
        if line.startswith("test result: "):
            self.finished = True
        elif line in ("failures:", "successes:"):
            # The heading comes twice: over what the tests printed, and then over their names.
            self.heading, self.failures = line, set()
        elif self.heading:
            if self.heading == "failures:" and line.startswith("    "):
                self.failures.add(line.strip())
        else:
            # What a test's child process prints may come before the line, or after the dots.
            name, dots, rest = line.partition("test ")[2].partition(" ...")
            if dots:
                self.statuses[_MODE.sub("", name)] = rest.strip()

    def results(self) -> Iterator[Result]:
        for name in dict.fromkeys([*self.statuses, *sorted(self.failures)]):
            yield self._result(name, self._outcome(name))
        if not self.finished:
            yield Result("(the program)", "failed", [self.crate or "cargo"])

    def _outcome(self, name: str) -> Outcome:
        status = self.statuses.get(name, "")
        if name in self.failures or status.endswith("FAILED"):
            return "failed"
        if status.startswith("ignored"):
            return "skipped"
        return "passed" if self.finished or status == "ok" else "failed"

    def _result(self, name: str, outcome: Outcome) -> Result:
        if doctest := _DOCTEST.fullmatch(name):
            # Cargo gives an item's whole path, though the file already says what its module is.
            path = doctest["item"].strip().split("::")
            items = ("::".join(path[start:]) for start in range(len(path)))
            return Result(name, outcome, aliases=[f"{doctest['file']} - {item}" for item in items])
        *modules, function = name.split("::")
        # A module's file lies beside the target's: `dot::tests` of src/lib.rs is in src/dot.rs.
        folder = str(PurePosixPath(self.file).parent) if self.file and modules else ""
        owners = (self.crate, self.file, folder, "crate" if self.crate else "")
        return Result(function, outcome, list(filter(None, owners)), modules)


def read_cargo(lines: Iterable[str]) -> Iterator[Result]:
    crate, file = "", ""
    programs: list[_Program] = []
    current = None
    for line in lines:
        if target := _TARGET.fullmatch(line) or _DOC_TARGET.fullmatch(line):
            crate, file, current = target["crate"], target.groupdict().get("file", ""), None
        elif current and not current.finished:
            current.feed(line)
        elif _START.fullmatch(line):
            programs.append(current := _Program(crate, file))
        elif not_built := _NOT_BUILT.match(line):
            yield Result("(the build)", "failed", [not_built[1]])
    # Another runner's "running 3 tests" is followed by no line of Cargo's.
    for program in (each for each in programs if each.crate or each.finished):
        yield from program.results()
