"""Detects how to set up, run and report a repository's tests, from its build files.

The result depends only on the repository's files, so it is the same on every machine.
"""

import re
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from gauntlet import GauntletError, Git
from gauntlet_project.guess.compiled import cargo, go, jvm
from gauntlet_project.guess.model import ADD_A_REPORTER, Folder, Tests
from gauntlet_project.guess.node import node, node_without_script
from gauntlet_project.guess.python import python

__all__ = ["ADD_A_REPORTER", "Tests", "guess_tests"]

Toolchain = Callable[[Folder], Tests | None]

# For each toolchain, the files that mark a subfolder as a separate project.
_MANIFESTS: dict[Toolchain, set[str]] = {
    cargo: {"Cargo.toml"},
    go: {"go.mod"},
    jvm: {"pom.xml", "build.gradle", "build.gradle.kts"},
    python: {"pyproject.toml", "setup.py", "requirements.txt"},
    node: {"package.json"},
}
_MAX_DEPTH = 2
_IGNORED_FOLDER = re.compile(
    r"[._].*|docs?|examples?|samples?|templates?|tests?|testdata|fixtures|e2e|bench(marks?|es)?"
    r"|fuzz|scripts|tools|vendor|third.party|node_modules",
    re.IGNORECASE,
)
_PYTHON_TEST = re.compile(r"test_.*\.py|.*_test\.py")


def guess_tests(root: Path) -> Tests | None:
    """Return combined commands for all projects under `root`, or None if none is recognised."""
    listing = Git(root)("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    top = Folder(root, frozenset(PurePosixPath(name) for name in listing.split("\0") if name))
    projects = list(_projects(top))
    if any(tests.command for _, tests in projects):
        return _combined(projects)
    return _try_toolchain(node_without_script, top) or _try_toolchain(_make, top)


def guess_config(root: Path) -> dict[str, Any] | None:
    """Return the guessed keys of the config, for `gauntlet_test_guessers`."""
    tests = guess_tests(root)
    if tests is None:
        return None
    setup = tests.setup
    if tests.downloads:
        # With no config, only set-up has the network. So a first run there fills the caches.
        setup = " &&\n".join(filter(None, (setup, f"{{ ({tests.command}) || true; }}")))
    return {
        "test_command": tests.command,
        "junit_report": tests.junit_report,
        "worktree": {"setup": setup},
    }


def _projects(top: Folder) -> Iterator[tuple[Folder, Tests]]:
    """Find the projects. One with a test command covers subprojects of the same toolchain."""
    found: list[tuple[Toolchain, Folder, Tests]] = []
    for toolchain, manifests in _MANIFESTS.items():
        covered: list[PurePosixPath] = []
        for path in _candidates(manifests, top.files):
            folder = Folder(top.root, top.files, str(path))
            if any(map(path.is_relative_to, covered)):
                continue
            if tests := _try_toolchain(toolchain, folder):
                found.append((toolchain, folder, tests))
                if tests.command:
                    covered.append(path)
    for toolchain, folder, tests in found:
        # pytest fails if it finds no tests. Skip it then, unless it is the only project.
        if toolchain is not python or len(found) == 1 or _has_python_tests(folder):
            yield folder, tests


def _candidates(manifests: set[str], files: frozenset[PurePosixPath]) -> list[PurePosixPath]:
    """The root, and then the folders that contain one of these manifests."""
    folders = {file.parent for file in files if file.name in manifests}
    return sorted(
        folder
        for folder in {PurePosixPath(), *folders}
        if len(folder.parts) <= _MAX_DEPTH and not any(map(_IGNORED_FOLDER.fullmatch, folder.parts))
    )


def _has_python_tests(folder: Folder) -> bool:
    named = (file for file in folder.files if _PYTHON_TEST.fullmatch(file.name))
    return any(file.is_relative_to(folder.name) for file in named)


def _try_toolchain(toolchain: Toolchain, folder: Folder) -> Tests | None:
    try:
        return toolchain(folder)
    except (GauntletError, ValueError, AttributeError, TypeError):
        return None  # The build file is malformed.


def _make(folder: Folder) -> Tests | None:
    has_target = re.search(r"(?m)^test\s*:", folder.read("Makefile"))
    return Tests("make test", lack=ADD_A_REPORTER) if has_target else None


def _combined(projects: list[tuple[Folder, Tests]]) -> Tests:
    commands = [(folder, tests.command) for folder, tests in projects if tests.command]
    setups = [(folder, tests.setup) for folder, tests in projects if tests.setup]
    locks = [(folder, tests.lock) for folder, tests in projects if tests.lock]
    if len(commands) == 1:
        command = _in_folder(*commands[0], alone=True)
    else:
        # Every project's tests run, so that the report is complete even after a failure.
        each = (f"{_in_folder(*pair)} || failed=1" for pair in commands)
        command = "\n".join(["failed=0", *each, "test $failed = 0"])
    return Tests(
        command,
        junit_report=next((t.junit_report for _, t in projects if t.junit_report), None),
        setup=_chained(setups),
        lock=_chained(locks),
        lack=next((tests.lack for _, tests in projects if tests.lack), None),
        downloads=any(tests.downloads for _, tests in projects),
    )


def _chained(commands: list[tuple[Folder, str]]) -> str | None:
    return " &&\n".join(_in_folder(*pair, alone=len(commands) == 1) for pair in commands) or None


def _in_folder(folder: Folder, command: str, *, alone: bool = False) -> str:
    """Make `command` run in `folder`. Unless it is `alone`, it gets its own subshell."""
    if not folder.is_top:
        path = shlex.quote(f"./{folder.name}" if folder.name.startswith("-") else folder.name)
        is_list = "\n" in command or "||" in command
        command = f"cd {path} || exit\n{command}" if is_list else f"cd {path} && {command}"
    return command if alone else "({})".format(command.replace("\n", "; "))
