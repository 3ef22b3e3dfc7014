"""The events that `go test -json` prints."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import attrs

from gauntlet import Git, stays_inside
from gauntlet.test_results._report import Outcome, Result

# A test that starts and never ends was running when its program crashed.
_OUTCOMES: dict[str, Outcome] = {
    "run": "failed",
    "fail": "failed",
    "pass": "passed",
    "skip": "skipped",
}
_MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)
_PACKAGE = re.compile(r"^package\s+(\w+)", re.MULTILINE)
_FUNCTION = re.compile(r"^func\s+((?:Test|Example|Fuzz)\w*)\s*\(", re.MULTILINE)


@attrs.frozen
class _Event:
    action: str
    package: str
    test: str
    output: str


def read_go(lines: Iterable[str], tree: Path) -> Iterator[Result]:
    outcomes: dict[tuple[str, str], Outcome] = {}
    failed = set()
    for event in filter(None, map(_event, lines)):
        if event.action in _OUTCOMES and not event.test.startswith("Benchmark"):
            outcomes[event.package, event.test] = _OUTCOMES[event.action]
        if event.action == "fail":
            # With -count, a test may fail once and then pass.
            failed.add((event.package, event.test))
    outcomes.update(dict.fromkeys(failed, "failed"))
    locations = _test_locations(tree, {package for package, _ in outcomes}) if outcomes else {}
    explained = {package for (package, test), how in outcomes.items() if test and how == "failed"}
    for (package, test), outcome in outcomes.items():
        if test:
            *parents, name = test.split("/")
            owners = [package, *locations.get((package, test.partition("/")[0]), [])]
            yield Result(name, outcome, owners, parents)
        elif outcome == "failed" and package not in explained:
            yield Result("(the package)", "failed", [package])


def without_events(lines: list[str]) -> Iterator[str]:
    """The output as `go test` would print it without -json: nothing from tests that passed."""
    events = list(map(_event, lines))
    ends = {(e.package, e.test): e.action for e in events if e and e.action in _OUTCOMES}
    for line, event in zip(lines, events, strict=True):
        if event is None:
            yield line
        elif not event.test or ends.get((event.package, event.test)) not in ("pass", "skip"):
            yield from event.output.splitlines()


def _event(line: str) -> _Event | None:
    if not line.startswith("{") or '"Action"' not in line:
        return None
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if "Package" not in fields and "ImportPath" not in fields:
        return None
    return _Event(*(str(fields.get(key, "")) for key in ("Action", "Package", "Test", "Output")))


def _test_locations(tree: Path, packages: set[str]) -> dict[tuple[str, str], list[str]]:
    """The file and the package's own name for each test function, which the events leave out."""
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    locations: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for manifest in Git(tree)(*listing, "--", ":(glob)**/go.mod").split("\0")[:-1]:
        module = _MODULE.search(_source(tree / manifest, tree))
        for package in packages:
            if not module or not f"{package}/".startswith(f"{module[1]}/"):
                continue
            folder = (tree / manifest).parent / package.removeprefix(module[1]).lstrip("/")
            for file in folder.glob("*_test.go"):
                source = _source(file, tree)
                owners = [file.relative_to(tree).as_posix(), *_PACKAGE.findall(source)[:1]]
                for function in _FUNCTION.findall(source):
                    locations[package, function] += owners
    return locations


def _source(path: Path, tree: Path) -> str:
    is_own_file = path.is_file() and stays_inside(path, tree)
    return path.read_text(encoding="utf-8-sig", errors="replace") if is_own_file else ""
