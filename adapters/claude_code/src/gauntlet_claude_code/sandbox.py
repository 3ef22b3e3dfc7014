"""Claude Code's own sandbox, which confines its shell commands and what they start."""

import functools
import platform
import shutil
import stat
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gauntlet import Git, Turn, read_text, write_text

_PROBE = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-all", "true")
# It guards these names, where the project lacks them, by mounting a device there.
_PLACEHOLDERS = (
    *(".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshrc", ".ripgreprc"),
    *(".claude/", ".mcp.json", ".gitconfig", ".gitmodules", ".idea", ".vscode"),
)


def lack() -> str | None:
    """Why this machine cannot run the sandbox, with the remedy; None if it can."""
    if platform.system() == "Darwin":
        return None
    bwrap = shutil.which("bwrap")
    if not bwrap or not shutil.which("socat"):
        return "bubblewrap or socat is missing; install both"
    return None if _works(bwrap) else "bubblewrap cannot make namespaces here; allow it to"


def settings(turn: Turn, writable: list[str], domains: list[str]) -> dict[str, Any]:
    # Without its address here, the sandbox's proxy would refuse the judge's own hooks.
    judge = [turn.gate.endpoint.url.split("/")[2]] if turn.gate else []
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "autoAllowBashIfSandboxed": False,
        "network": {"allowedDomains": [*judge, *domains], "allowLocalBinding": True},
        "filesystem": {
            "allowWrite": writable,
            "denyWrite": [] if turn.access == "write" else [str(turn.cwd)],
        },
    }


def git_env(turn: Turn, env: Mapping[str, str]) -> dict[str, str]:
    """Have the agent's git ignore the sandbox's placeholders, on which `git add -A` would fail."""
    default = Path(env.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")
    users = Path(Git(turn.cwd).query("config", "--type=path", "core.excludesFile") or default)
    patterns = [read_text(users) if users.is_file() else "", *(f"/{n}" for n in _PLACEHOLDERS)]
    write_text(turn.scratch / "git-ignore", "\n".join(patterns) + "\n")
    index = int(env.get("GIT_CONFIG_COUNT") or 0)
    return {
        "GIT_CONFIG_COUNT": str(index + 1),
        f"GIT_CONFIG_KEY_{index}": "core.excludesFile",
        f"GIT_CONFIG_VALUE_{index}": str(turn.scratch / "git-ignore"),
    }


def remove_placeholders(tree: Path) -> None:
    """A sandbox that was killed leaves them behind, as empty files that nobody may write."""

    for path in (*(tree / name for name in _PLACEHOLDERS), *tree.glob(".claude/*")):
        if path.is_file() and not path.stat().st_size and not path.stat().st_mode & stat.S_IWUSR:
            path.unlink()


@functools.cache
def _works(bwrap: str) -> bool:
    return subprocess.run([bwrap, *_PROBE], capture_output=True, check=False).returncode == 0
