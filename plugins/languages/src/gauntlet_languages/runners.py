"""Rewriting a test command to run only some tests. Each function leaves other runners alone.

A rewrite may be a guess: it is used only if the tests still pass with it on the unchanged work.
"""

import json
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from gauntlet import GauntletError, read_text, stays_inside
from gauntlet.languages import Selection
from gauntlet.test_results import Result

_LINTER = (
    r"(?:(?:npm|pnpm|yarn|npx|uv|poetry)(?: run)? |python3? -m )?"
    r"(?:lint\S*|typecheck|test:types|eslint|prettier|biome|xo|standard|tsc --noEmit|ruff"
    r"|flake8|mypy|black|pylint|pyright|go vet|golangci-lint|cargo (?:clippy|fmt))"
    r"(?![\w-])[^&|;()\n]*"
)
_LINTER_FIRST = re.compile(rf"(^|&& |[\n(]|; )(?:{_LINTER}&& *)+")
_PACKAGE_SCRIPT = re.compile(r"(npm|pnpm|yarn) (?:run )?([\w:-]+)(?: --(?= ))?")
_SCRIPT_FILE = re.compile(r"\.[cm]?[jt]sx?$")


def linters(command: str, selection: Selection) -> str:
    """Leave out a linter that runs before the tests, as it would refuse an emptied function."""
    manifest = selection.tree / "package.json"
    if (call := _PACKAGE_SCRIPT.match(command)) and stays_inside(manifest, selection.tree):
        with suppress(GauntletError, OSError, ValueError, LookupError, TypeError):
            scripts = json.loads(read_text(manifest))["scripts"]
            script = " && ".join(filter(None, [scripts.get(f"pre{call[2]}"), scripts[call[2]]]))
            if _LINTER_FIRST.search(script):
                local_programs = 'export PATH="$PWD/node_modules/.bin:$PATH"'
                command = f"{local_programs}\n{script}{command[call.end() :]}"
    return _LINTER_FIRST.sub(r"\1", command)


def pytest(command: str, selection: Selection) -> str:
    """The options go in a variable, so that they also reach a pytest that `make` starts."""
    options = ["--continue-on-collection-errors", *(["-x"] if selection.stop_early else [])]
    names = _unique(re.split(r"[^\w.]", test.name)[0] for test in selection.tests)
    if names and all(names):
        options += ["-k", " or ".join(names)]
        # Otherwise pytest collects every file, which can take longer than the tests.
        files = _unique(_python_file(test, selection.tree) for test in selection.tests)
        options += files if all(files) else []
    return f'export PYTEST_ADDOPTS="$PYTEST_ADDOPTS "{shlex.quote(shlex.join(options))}\n{command}'


def node(command: str, selection: Selection) -> str:
    """vitest and Jest may be behind a script, so they are known by the flags for their reports."""
    tests = selection.tests
    pattern = "|".join(_unique(re.sub(r"[^\w ]", ".{1,2}", test.name) for test in tests))
    files = _unique(next(filter(_SCRIPT_FILE.search, test.owners), "") for test in tests)
    flags = [f"--testNamePattern={pattern}"] if tests else []
    if all(files):
        flags += (PurePosixPath(file).name.lstrip("-") for file in files)
    bail = ["--bail=1"] if selection.stop_early and "--bail" not in command else []
    command = _before(r"--reporter=junit\b", [*flags, *bail], command)
    command = _before(r"--json --outputFile\b", flags, command)
    names = [f"--test-name-pattern={pattern}"] if tests else []
    return _before(r"--test-reporter=junit\b", names, command)


def go(command: str, selection: Selection) -> str:
    flags = ["-count=1", "-vet=off", *(["-failfast"] if selection.stop_early else [])]
    if tests := selection.tests:
        names = _unique(re.escape([*test.groups, test.name][0]) for test in tests)
        flags.append(f"-run=^({'|'.join(names)})$")
        packages = shlex.join(_unique(owner for test in tests for owner in test.owners[:1]))
        command = re.sub(r"\A(go test [^\n&;|]*)\./\.\.\.\Z", lambda m: m[1] + packages, command)
    return _before(r"(?<=\bgo test )", flags, command)


def cargo(command: str, selection: Selection) -> str:
    def narrowed(call: re.Match[str]) -> str:
        words = call[0].split()
        if selection.stop_early and "--no-fail-fast" in words:
            words.remove("--no-fail-fast")
        if tests := selection.tests:
            # A doctest's name has spaces, at which Cargo would split it. It starts with its file.
            names = _unique("::".join([*test.groups, test.name]).split()[0] for test in tests)
            if not any(" " in test.name for test in tests) and "--doc" not in words:
                words.insert(2, "--tests")
            words += [*([] if "--" in words else ["--"]), *map(shlex.quote, names)]
        return " ".join(words) + " "

    return re.sub(r"\bcargo test\b[\w =,.-]*(?=$|[&|;)\n])", narrowed, command)


def jvm(command: str, selection: Selection) -> str:
    if re.search(r"\bmvnw? ", command):
        # If a module has no source left, Maven keeps the classes that another tree has built.
        command = f"find . -path '*/target/classes/*.class' -delete\n{command}"
    classes = _unique(owner for test in selection.tests for owner in test.owners[:1])
    if not classes:
        return command
    maven = [f"-Dtest={','.join(classes)}", "-Dsurefire.failIfNoSpecifiedTests=false"]
    command = _before(r"(?<=\bmvn )|(?<=\bmvnw )", [*maven, "-DfailIfNoTests=false"], command)
    gradle = [word for name in classes for word in ("--tests", name)]
    return _before(r"(?<=\bgradle test )|(?<=\bgradlew test )", gradle, command)


def _python_file(test: Result, tree: Path) -> str:
    """Return the file of a test whose owner is as in `tests.test_cart.TestTotal`, or else ""."""
    parts = next(iter(test.owners), "").split(".")
    if not all(map(str.isidentifier, parts)):
        return ""
    files = ("/".join(parts[:end]) + ".py" for end in range(len(parts), 0, -1))
    return next((file for file in files if (tree / file).is_file()), "")


def _before(place: str, words: list[str], command: str) -> str:
    inserted = f"{shlex.join(words)} " if words else ""
    return re.sub(place, lambda found: inserted + found[0], command)


def _unique(names: Iterable[str]) -> list[str]:
    return sorted(set(names))
