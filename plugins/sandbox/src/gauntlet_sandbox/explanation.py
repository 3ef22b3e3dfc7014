"""Telling from a command's output whether the sandbox made it fail, and what would allow it."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from gauntlet import Policy, one_line, printable

_CANNOT_WRITE = re.compile(r"(?i)read-only file system|EROFS|operation not permitted")
_CANNOT_READ = re.compile(
    r"(?i)no such file|not found|ENOENT|not exist|permission denied|operation not permitted"
    r"|cannot (open|connect|access)|can.t open|could not (open|read)|refused"
)
_NO_NETWORK = re.compile(
    r"(?i)network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND\b|ECONNREFUSED|connection refused"
    r"|could(n.t| not) (resolve (host|proxy)|connect|transfer artifact)|name resolution|dns error"
    r"|name or service not known|nodename nor servname|no such host|dial (tcp|udp)\b"
    r"|UnknownHostException|failed to establish a new connection|(failed|attempts) to connect"
)
_PATH = re.compile(r"""(?<![\w./:-])~?/[^\s'"`\u2019\u201d\u00bb:,;()\[\]]+""")
_GIT_FILES = re.compile(r"[/ ]\.git/|could not lock config file")
# It fails to lock its read-only store, or to download into a new one.
_PRE_COMMIT_INSTALLS = re.compile(
    r"\[INFO] (Initializing|Installing) environment for |/pre-commit/\.lock"
)
_PRE_COMMIT_CRASH = "An unexpected error has occurred: "
_IF_NEEDED = "if the command needs that,"
_PRIVATE_FOLDERS = ("/tmp", "/var/tmp", "/run", "/var/run")


def explanation(output: Sequence[str], limits: Policy | None, withheld: list[str]) -> str | None:
    """`limits` is None if only the variables `withheld` were kept from the command."""
    lines = [printable(line) for line in output]
    found = (limits and _by_limits(lines, limits)) or _by_variables(lines, withheld)
    return found and one_line(f"the sandbox {found}", 600)


def _by_limits(lines: list[str], limits: Policy) -> str | None:
    has_crashed = any(_PRE_COMMIT_CRASH in line for line in lines)
    if has_crashed and any(map(_PRE_COMMIT_INSTALLS.search, lines)):
        return (
            "cannot install pre-commit's environments; run `pre-commit install-hooks` in your "
            "checkout"
        )
    for path in (path for line in filter(_CANNOT_READ.search, lines) for path in _paths(line)):
        if closed := _closed_folder(path, limits):
            return f"hides {_shown(closed)}; {_IF_NEEDED} add it to `sandbox.readable`"
    for line in filter(_CANNOT_WRITE.search, lines):
        if _GIT_FILES.search(line):
            return (
                "keeps git's hooks, config and index read-only; run the command that writes them "
                "once in your checkout, or in a `shell` step of its own"
            )
        paths = [path for path in _paths(line) if _kind(path, limits) != "writable"]
        if paths or "not permitted" not in line:
            folder = _existing_folder(paths[-1]) if paths else None
            shown = _shown(folder) if folder else "a path outside the tree"
            remedy = "create it and add" if folder and not os.access(folder, os.F_OK) else "add"
            return f"keeps {shown} read-only; {_IF_NEEDED} {remedy} it to `sandbox.writable`"
    if not limits.network and any(map(_NO_NETWORK.search, lines)):
        return (
            "has no network, and a loopback of its own; fetch dependencies in `worktree.setup`, "
            f"or {_IF_NEEDED} set `sandbox.network: true`"
        )
    return None


def _by_variables(lines: list[str], withheld: list[str]) -> str | None:
    words = set(re.findall(r"\w+", "\n".join(lines)))
    names = ", ".join(name for name in withheld if name in words)
    return f"withholds {names}; {_IF_NEEDED} add it to `sandbox.pass_env`" if names else None


def _closed_folder(path: Path, limits: Policy) -> Path | None:
    """Return what hides a `path` that exists outside the sandbox, if anything does."""
    if not os.access(path, os.F_OK):
        return None
    kind = _kind(path, limits)
    if kind == "hidden":
        return next(each for each in limits.hidden if path.resolve().is_relative_to(each.resolve()))
    is_private = kind is None and any(map(path.parent.is_relative_to, _PRIVATE_FOLDERS))
    return path if is_private else None


def _kind(path: Path, limits: Policy) -> str | None:
    resolved = Path(os.path.realpath(path))
    around = ((outer, kind) for outer, kind in limits.rules() if resolved.is_relative_to(outer))
    # A rule for a path that does not exist has no effect.
    kinds = [kind for outer, kind in around if os.access(outer, os.F_OK)]
    return kinds[-1] if kinds else None


def _paths(line: str) -> list[Path]:
    names = (name.rstrip(".") for name in _PATH.findall(line))
    # A shell puts its own name before its errors.
    return [Path(name).expanduser() for name in names if not name.endswith(("/sh", "/bash"))]


def _existing_folder(path: Path) -> Path:
    """Return what to make writable: the path or its folder, but not all of the home folder."""
    is_in_own_folder = path.parent != Path.home() and os.access(path.parent, os.F_OK)
    return path.parent if is_in_own_folder and not os.access(path, os.F_OK) else path


def _shown(path: Path) -> str:
    home = Path.home()
    return f"~/{path.relative_to(home)}" if home in path.parents else str(path)
