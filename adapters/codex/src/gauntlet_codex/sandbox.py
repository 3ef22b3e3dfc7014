"""Configures the writable folders of Codex's sandbox, and detects blocked network access."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from gauntlet import one_line

_NETWORK_OPENED = re.compile(r"network_access\W+true")
# Codex does not report blocked access, so look for the errors of package managers and runtimes.
_NO_NETWORK = re.compile(
    r"(?i)EAI_AGAIN|getaddrinfo ENOTFOUND|connect EPERM|could(n.t| not) resolve (host|proxy)"
    r"|failure in name resolution|name or service not known|nodename nor servname|dns error"
    r"|failed to connect to|tcp open error|dial (tcp|udp)\b|urlopen error|UnknownHostException"
    r"|failed to establish a new connection|attempts to connect to|from versions: none"
    r"|could not transfer artifact"
)
_INSTALLS = re.compile(r"\b(install|add|get|sync|fetch|download|tidy|(npm|pnpm) (i|ci))\b")


def write_overrides(
    writable: list[str], read_only: list[str], env: Mapping[str, str]
) -> dict[str, object]:
    """Make the temp folders and `writable` writable, but keep `read_only` read-only.

    Codex has no list of read-only folders, but it protects the `.git` at the top of each writable
    root. So a repository inside a writable folder is listed as its own root. Where that does not
    work, as with a bare repository, the enclosing folder is not made writable.
    """
    temp = {"exclude_slash_tmp": "/tmp", "exclude_tmpdir_env_var": env.get("TMPDIR") or "/tmp"}
    repositories, unsafe = set(), set()
    for closed in map(Path, read_only):
        top = next((it.parent for it in closed.parents if it.name == ".git"), None)
        for root in (*writable, *temp.values()):
            if top and top.is_relative_to(Path(root).resolve()):
                repositories.add(str(top))
            elif closed.is_relative_to(Path(root).resolve()):
                unsafe.add(root)
    roots = [root for root in writable if root not in unsafe] + sorted(repositories)
    overrides = {"writable_roots": roots} | {key: True for key in temp if temp[key] in unsafe}
    return {f"sandbox_workspace_write.{key}": value for key, value in overrides.items()}


def network_warning(commands: Iterable[tuple[str, str, bool]], flags: list[str]) -> str | None:
    """Return a warning if a command lacked the network. Each is (command, output, failed)."""
    if _NETWORK_OPENED.search(" ".join(flags)):
        return None
    for command, output, failed in commands:
        # A pipe into `tail` hides a failure, and a command may print a file with the same words.
        if (failed or _INSTALLS.search(command)) and _NO_NETWORK.search(output):
            return (
                f"had no network in its sandbox for `{one_line(command, 120)}`, so a dependency "
                "may be missing. To allow it, add `base_flags: [-c, "
                "sandbox_workspace_write.network_access=true]` to its profile, or install the "
                "dependency with `worktree.setup`; then have the work redone"
            )
    return None
