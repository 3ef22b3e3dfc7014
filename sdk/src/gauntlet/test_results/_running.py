"""Running a test command from a step, and collecting its results."""

import codecs
import os
import re
import shlex
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import ParseError

import attrs

from gauntlet import (
    Git,
    Policy,
    ProcessResult,
    ScratchTree,
    StepContext,
    one_line,
    printable,
    stays_inside,
)
from gauntlet.test_results._readers.cargo import read_cargo
from gauntlet.test_results._readers.go import read_go, without_events
from gauntlet.test_results._readers.jest import read_jest
from gauntlet.test_results._readers.junit import read_junit
from gauntlet.test_results._report import Result

NO_REPORT_REMEDY = (
    "have test_command write JUnit XML to $GAUNTLET_JUNIT_REPORT, or set junit_report "
    "(Go needs only `go test -json`, and Cargo only that it is not run with --quiet)"
)

_REPORT = "junit.xml"
_TAIL_LINES = 200
_MAX_LINE_CHARS = 1000
_MAX_REPORT_BYTES = 256 * 1024 * 1024
# Rust ends a colour with this, which is not of the usual form.
_CHARACTER_SET_CODE = "\x1b(B"


@attrs.frozen
class SuiteRun:
    """One run of a test command.

    `results` is empty if the command left no report. If a report could not be parsed, `unreadable`
    says why. In `process.tail`, Go's JSON events are converted to plain text.
    """

    process: ProcessResult
    results: list[Result]
    unreadable: str | None = None

    @property
    def failures(self) -> list[Result]:
        """The results whose outcome is `failed`."""
        return [result for result in self.results if result.outcome == "failed"]


def run_tests(
    ctx: StepContext,
    command: str,
    *,
    env: Mapping[str, str] | None = None,
    inside: ScratchTree | None = None,
    tree: Path | None = None,
    ask_for_report: bool = True,
    timeout_s: float | None = None,
) -> SuiteRun:
    """Run a shell `command` as `ctx.spawn` does, and read the results from its output and reports.

    `env` adds environment variables. It runs in the worktree, `inside` a scratch tree, or in
    another working `tree`. If `ask_for_report` is false, no report variable is set and no old
    report is deleted, so only the output is read. `timeout_s` is by default the step's. Failed
    tests and timeouts do not raise; see the returned `process`.
    """
    tree = inside.tree if inside else tree or ctx.git.path
    log = ctx.folder / "output.txt"
    start = log.stat().st_size if log.exists() else 0
    pattern = ctx.config.values.get("junit_report") if ask_for_report else None
    with tempfile.TemporaryDirectory(prefix="gauntlet-reports-") as folder:
        reports = _Reports(Path(folder), tree, pattern)
        variables = {**(reports.variables() if ask_for_report else {}), **(env or {})}
        policy = Policy(writable=(tree, Path(folder)))
        process = ctx.spawn(
            command, env=variables, inside=inside, tree=tree, policy=policy, timeout_s=timeout_s
        )
        results, unreadable = reports.read()
    lines = _lines(log, start)[command.count("\n") + 1 :]
    tail = (line[:_MAX_LINE_CHARS] for line in list(without_events(lines))[-_TAIL_LINES:])
    results += [*read_go(lines, tree), *read_cargo(lines)]
    return SuiteRun(attrs.evolve(process, tail=tuple(tail)), results, unreadable)


def _lines(log: Path, start: int) -> list[str]:
    with log.open("rb") as file:
        file.seek(start)
        text = file.read().decode(errors="replace")
    return printable(text.replace(_CHARACTER_SET_CODE, "")).removesuffix("\n").split("\n")


class _Reports:
    """The files that one run writes: into a `folder` of its own, or where `pattern` says."""

    def __init__(self, folder: Path, tree: Path, pattern: str | None) -> None:
        self._folder = folder
        self._tree = tree
        self._pattern = pattern
        # An old report says nothing about this run, and Gradle would not write it again.
        if stale := self._matching_pattern():
            tracked = {tree / name for name in Git(tree)("ls-files", "-z").split("\0")}
            for path in set(stale) - tracked:
                path.unlink()
        self._committed = {path: path.stat().st_mtime_ns for path in self._matching_pattern()}

    def variables(self) -> dict[str, str]:
        # pytest fills in $PWD itself, so each folder that it is run from has its own report.
        option = shlex.quote(f"--junitxml={self._folder}/pytest/$PWD/{_REPORT}")
        return {
            "GAUNTLET_JUNIT_REPORT": str(self._folder / _REPORT),
            "PYTEST_ADDOPTS": f"{os.environ.get('PYTEST_ADDOPTS', '')} {option}".strip(),
        }

    def read(self) -> tuple[list[Result], str | None]:
        results: list[Result] = []
        unreadable = None
        for path, project in self._written():
            try:
                results += (_with_project_prefix(project, each) for each in _read(path, self._tree))
            except (ParseError, ValueError, LookupError, TypeError, RecursionError) as error:
                unreadable = (
                    f"{path.name} is neither JUnit XML nor Jest's JSON ({one_line(str(error))}); "
                    "correct test_command or junit_report"
                )
        return results, unreadable

    def _written(self) -> Iterator[tuple[Path, str]]:
        """Each report, with the part of the repository that it is about, if that is known."""
        for path in _files(self._folder, self._folder.glob(f"{_REPORT}*")):
            yield path, unquote(path.name.removeprefix(_REPORT).lstrip("."))
        for top in {self._tree, self._tree.resolve()}:
            mirror = self._folder / "pytest" / top.relative_to(top.anchor)
            for path in _files(self._folder, mirror.rglob(_REPORT)):
                yield path, "/".join(path.parent.relative_to(mirror).parts)
        for path in self._matching_pattern():
            if self._committed.get(path) != path.stat().st_mtime_ns:
                yield path, ""

    def _matching_pattern(self) -> list[Path]:
        return _files(self._tree, self._tree.glob(self._pattern)) if self._pattern else []


def _files(folder: Path, paths: Iterable[Path]) -> list[Path]:
    return sorted(path for path in paths if path.is_file() and stays_inside(path, folder))


def _read(path: Path, tree: Path) -> list[Result]:
    if path.stat().st_size > _MAX_REPORT_BYTES:
        raise ValueError("it is larger than 256 MiB")
    content = path.read_bytes()
    declared = re.match(rb"""<\?xml[^>]*encoding=["']([\w-]+)""", content)
    encoding = declared[1].decode() if declared else "utf-8-sig"
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    text = content.decode(encoding, errors="replace").strip()
    if text.startswith("{"):
        return list(read_jest(text, tree))
    return read_junit(text) if text else []


def _with_project_prefix(project: str, result: Result) -> Result:
    """Two parts of a repository may each have a test of the same name."""
    owner = next(iter(result.owners), "")
    if not project or owner.startswith(f"{project}/"):
        return result
    return attrs.evolve(result, owners=[f"{project}/{owner}".rstrip("/"), *result.owners])
