"""Why a command failed in a new working tree, and what a person can do about it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

import attrs

from gauntlet import Git, printable
from gauntlet.test_results._running import SuiteRun

_LAST_LINES = 15
_NO_TESTS = re.compile(
    r"no tests ran|no tests found|no test files found|no packages to test|no test specified",
    re.IGNORECASE,
)
_NOTHING_TO_RUN = re.compile(
    r"not found|no such file|ENOENT|missing script|could not find|couldn't find|no module named"
    r"|no rule to make|not importable|does not contain main module|no POM|no \S+ (was )?found",
    re.IGNORECASE,
)
_TEST_PATH = re.compile(r"(?:^|[/_.-])(?:tests?|specs?)[/_.-]|Tests?\.")
_TEST_FILE = re.compile(r"(?:^|/)test_[^/]*\.py$|[_.](?:test|spec)\.\w+$|Tests?\.\w+$")
_NOT_CODE = (".md", ".txt", ".json", ".yaml", ".yml", ".toml", ".gitkeep", "__init__.py")
_SHELL_ERROR = r"sh: (?:(?:line )?\d+: )?(\S+): "
_NOT_EXECUTABLE = re.compile(f"{_SHELL_ERROR}Permission denied")
_NO_PROGRAM = re.compile(
    rf"{_SHELL_ERROR}(?:command )?not found|Failed to spawn: `([^`]+)`|Command not found: (\S+)"
)
_NO_MODULE = re.compile(
    r"(?:No module named|Cannot find (?:module|package)|Failed to load url) ['\"]?([^\s'\"]+)"
)
_NO_CONNECTION = re.compile(
    r"connection refused|ECONNREFUSED|ENOTFOUND|EAI_AGAIN|could not resolve host|no such host"
    r"|name resolution|network is unreachable|name or service not known|nodename nor servname"
    r"|ETIMEDOUT|connection timed out",
    re.IGNORECASE,
)
_BY_THE_SANDBOX = re.compile(r"gauntlet: (.+?); (.+)")
_INSTALLED = ("node_modules", ".venv", "venv", "vendor")
_INSTALL = "have worktree.setup install the project's dependencies"


@attrs.frozen
class Cause:
    """Why a command failed, and what the user can do about it."""

    problem: str
    remedy: str


def has_no_tests(run: SuiteRun, tree: Path) -> bool:
    """Return whether a failed `run` in `tree` failed only because the project has no tests yet."""
    if run.failures or run.process.timed_out or run.process.blocked:
        return False
    ending = printable("\n".join(run.process.tail[-_LAST_LINES:]))
    git = Git(tree)
    code = [name for name in git("ls-files", "-z").split("\0") if not name.endswith(_NOT_CODE)]
    if _NO_TESTS.search(ending):
        # A runner says the same when it is pointed at the wrong folder.
        return not any(_TEST_FILE.search(name) for name in code)
    if run.results or (ending and not _NOTHING_TO_RUN.search(ending)):
        return False
    if any(map(_TEST_PATH.search, code)):
        return False
    # Rust keeps tests in the files that they test.
    return git.query("grep", "--quiet", "--fixed-strings", "#[test]", "--", "*.rs") is None


def likely_cause(lines: Sequence[str], tree: Path, checkout: Path) -> Cause | None:
    """Return the likely cause of a failure, from a command's output `lines`, or None.

    It detects a missing program, module or ignored file, a failed connection, and what the sandbox
    has blocked. `tree` is where the command ran, and `checkout` is the user's own working tree.
    """
    if lines and (found := _BY_THE_SANDBOX.fullmatch(lines[-1])):
        return Cause(found[1], found[2])
    # The tree's path holds the run's id, which is also the name of an ignored link.
    output = printable("\n".join(lines)).replace(f"{tree}/", "").replace(str(tree), ".")
    for name in _only_in_checkout(tree, checkout):
        last = PurePosixPath(name).name
        ending = "/" if name.endswith("/") else r"\b"
        if re.search(rf"(?<![\w.-]){re.escape(last)}{ending}", output):
            problem = f"{name} is in your checkout but git ignores it, so a new tree lacks it"
            if last in _INSTALLED:
                return Cause(problem, _INSTALL)
            return Cause(problem, "add it to worktree.copy, or have worktree.setup make it")
    if found := _NOT_EXECUTABLE.search(output):
        return Cause(f"{found[1]} may not be run", "commit it with `git add --chmod=+x FILE`")
    if found := _NO_PROGRAM.search(output):
        program = next(filter(None, found.groups()))
        return Cause(f"{program} was not found", f"put it on PATH, or {_INSTALL}")
    if found := _NO_MODULE.search(output):
        return Cause(f"the module {found[1]} was not found", _INSTALL)
    if failed_to_connect(lines):
        return Cause("a connection failed", "start the service that it needs, or check the network")
    return None


def failed_to_connect(lines: Sequence[str]) -> bool:
    """Return whether a command's output `lines` say that it could not reach a host."""
    return any(map(_NO_CONNECTION.search, lines))


def _only_in_checkout(tree: Path, checkout: Path) -> Iterator[str]:
    for name in Git(checkout).ignored():
        if "cache" not in name and not (tree / name).exists():
            yield name
