"""What Codex's own sandbox lets commands write, and the signs that it denied them the network."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from gauntlet import one_line

_NETWORK_OPENED = re.compile(r"network_access\W+true")
# Codex does not report a denial, so it is told from the words of package managers and runtimes.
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
    """Open the temp folders and the `writable` ones, but keep those of `read_only` closed.

    Codex has no list of closed folders, but it closes the `.git` at the top of each root. So a
    repository inside an open folder is named as a root of its own. Where that cannot help, as
    with a bare repository, the folder around it is not opened.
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
    """`commands` holds each command with its output, and whether it failed."""
    if _NETWORK_OPENED.search(" ".join(flags)):
        return None
    for command, output, failed in commands:
        # A pipe into `tail` hides a failure, and a file that was read may hold the same words.
        if (failed or _INSTALLS.search(command)) and _NO_NETWORK.search(output):
            return (
                f"had no network in its sandbox for `{one_line(command, 120)}`, so a dependency "
                "may be missing. To allow it, add `base_flags: [-c, "
                "sandbox_workspace_write.network_access=true]` to its profile, or install the "
                "dependency with `worktree.setup`; then have the work redone"
            )
    return None
