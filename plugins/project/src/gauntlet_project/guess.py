"""Guessing how a project runs its tests and gets a JUnit report of them, from its build files."""

import json
import re
import shutil
import tomllib
from collections.abc import Callable
from pathlib import Path

import attrs

from gauntlet import read_text

_REPORT = '"${GAUNTLET_JUNIT_REPORT:-/dev/null}"'
_NODE_REPORTERS = (
    "--test-reporter=spec --test-reporter-destination=stdout "
    f"--test-reporter=junit --test-reporter-destination={_REPORT}"
)
# By lock file: how to run the `test` script with further arguments, and how to install.
_NODE_MANAGERS = {
    "pnpm-lock.yaml": ("pnpm test", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn test", "yarn install --frozen-lockfile"),
    "package-lock.json": ("npm test --", "npm ci"),
}
_SUREFIRE = "**/target/surefire-reports/TEST-*.xml"


@attrs.frozen
class Tests:
    """`lack` says how to get a report, where the command as it is leaves none."""

    command: str
    junit_report: str | None = None
    setup: str | None = None
    lack: str | None = None


def guess_tests(root: Path) -> Tests | None:
    for pattern, guess in _BY_FILE.items():
        if found := next(root.glob(pattern), None):
            try:
                return guess if isinstance(guess, Tests) else guess(found)
            except (ValueError, AttributeError, TypeError):
                continue  # A build file that its own tool could not read says nothing.
    return None


def _node(manifest: Path) -> Tests:
    package = json.loads(read_text(manifest).strip() or "{}")
    script = package.get("scripts", {}).get("test", "")
    needs = package.get("dependencies", {}) | package.get("devDependencies", {})
    locked = (each for lock, each in _NODE_MANAGERS.items() if manifest.with_name(lock).exists())
    test, install = next(locked, ("npm test --", "npm install --no-package-lock"))
    plain = Tests(test.removesuffix(" --"), setup=install if needs else None)
    if not script or "no test specified" in script:
        script = "node --test"
    # Further arguments reach only the script's last command.
    last = re.split("[&|;]", script)[-1]
    if re.fullmatch(r"node [^&|;]*(?<= )--test( [^&|;]*)?", script) and "reporter" not in script:
        command = re.sub(r" --test(?!\S)", lambda _: f" --test {_NODE_REPORTERS}", script, count=1)
    elif "vitest" in last:
        command = f"{test} --run --reporter=default --reporter=junit --outputFile.junit={_REPORT}"
    elif "jest" in last and "jest-junit" in needs:
        reporters = "--reporters=default --reporters=jest-junit"
        command = f"JEST_JUNIT_OUTPUT_FILE={_REPORT} {test} {reporters}"
    else:
        lack = "install jest-junit" if "jest" in last else "give the runner a JUnit reporter"
        return attrs.evolve(plain, lack=lack)
    return attrs.evolve(plain, command=command)


def _python(manifest: Path) -> Tests:
    """Beside a package.json, it may hold no more than a linter's settings."""
    package = manifest.with_name("package.json")
    is_python = re.search(r"(?m)^\[(project|tool\.pytest)", read_text(manifest))
    return _node(package) if package.exists() and not is_python else _PYTEST


def _go(_: Path) -> Tests:
    if shutil.which("gotestsum"):
        return Tests(f"gotestsum --junitfile {_REPORT} -- ./...")
    return Tests("go test ./...", lack="install gotestsum")


def _rust(manifest: Path) -> Tests:
    settings = manifest.parent / ".config" / "nextest.toml"
    profiles = tomllib.loads(read_text(settings)).get("profile", {}) if settings.exists() else {}
    for name, profile in profiles.items():
        if path := profile.get("junit", {}).get("path"):
            return Tests(f"cargo nextest run --profile {name}", f"target/nextest/{name}/{path}")
    return Tests("cargo test", lack="install cargo-nextest, and set junit.path in its profile")


_PYTEST = Tests("python3 -m pytest")
# A lock file or a wrapper says more than the manifest beside it, so it comes first.
_BY_FILE: dict[str, Tests | Callable[[Path], Tests]] = {
    "uv.lock": Tests("uv run pytest"),
    "poetry.lock": Tests("poetry run pytest", setup="poetry install"),
    "Cargo.toml": _rust,
    "go.mod": _go,
    "mvnw": Tests("./mvnw -q test", _SUREFIRE),
    "pom.xml": Tests("mvn -q test", _SUREFIRE),
    "gradlew": Tests("./gradlew test", "**/build/test-results/test/TEST-*.xml"),
    **dict.fromkeys(("setup.py", "pytest.ini", "test*/test_*.py", "test_*.py"), _PYTEST),
    "pyproject.toml": _python,
    "package.json": _node,
    "requirements*.txt": _PYTEST,
    "Makefile": Tests("make test", lack="give the runner a JUnit reporter"),
}
