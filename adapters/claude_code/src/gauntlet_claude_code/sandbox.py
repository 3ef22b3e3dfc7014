"""Claude Code's own sandbox, which confines its shell commands and what they start."""

import functools
import json
import platform
import shutil
import stat
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from gauntlet import Git, Halt, Policy, Turn, read_text, stays_inside, write_text
from gauntlet.adapters import paths_around

_PROBE = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-all", "true")
# If the project does not have these files, the sandbox mounts a device there to protect them.
_PLACEHOLDERS = (
    *(".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshrc", ".ripgreprc"),
    *(".claude/", ".mcp.json", ".gitconfig", ".gitmodules", ".idea", ".vscode"),
)
# In the CLI's config folder: the shell functions that it gives commands, and its older install.
_OWN_TOOLS = ("shell-snapshots", "local")


def why_unavailable() -> str | None:
    """Return why this machine cannot run the sandbox and how to fix it, or None if it can."""
    if platform.system() == "Darwin":
        return None
    bwrap = shutil.which("bwrap")
    if not bwrap or not shutil.which("socat"):
        return "bubblewrap or socat is missing; install both"
    return None if _works(bwrap) else "bubblewrap cannot make namespaces here; allow it to"


def settings(
    turn: Turn, writable: list[str], read_only: list[str], domains: list[str]
) -> dict[str, Any]:
    """Return the `sandbox` setting. The CLI itself adds git's common folder, to allow commits."""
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
            "denyWrite": read_only if turn.access == "write" else [*read_only, str(turn.cwd)],
        },
    }


def confining_settings(
    turn: Turn, limits: Policy, changes: Mapping[str, str | None], own_folder: Path
) -> dict[str, Any]:
    """Return the parts of the `sandbox` setting that hold commands to `limits`.

    `denyWrite` has git's folder, of which the CLI cannot open only what a commit needs.
    """
    opened = [
        path
        for path in (*limits.readable, *limits.writable)
        # Reading is allowed by default, and this list could undo the user's own deny rules.
        if any(map(path.is_relative_to, limits.hidden))
        or (path in limits.readable and path not in (turn.checkout, turn.cwd))
    ]
    closed = [it for path in limits.readable for it in paths_around(path, limits.writable)]
    closed += (path for path in limits.hidden if any(map(path.is_relative_to, limits.writable)))
    filesystem = {
        "allowWrite": limits.writable,
        "denyWrite": closed,
        "denyRead": limits.hidden,
        "allowRead": [*opened, *(own_folder / name for name in _OWN_TOOLS)],
    }
    secrets = [{"name": name, "mode": "deny"} for name in changes if changes[name] is None]
    return {
        "filesystem": {key: list(map(str, paths)) for key, paths in filesystem.items()},
        "credentials": {"envVars": secrets},
    }


def verify(report: Mapping[str, Any]) -> None:
    """Managed settings win over Gauntlet's, and unconfined work must not be called confined."""
    effective = report.get("effective", {}).get("sandbox", {})
    if not effective.get("enabled") or effective.get("filesystem", {}).get("disabled"):
        raise Halt(
            "precondition",
            "claude did not turn its sandbox on, so it was not started; check any managed Claude "
            "Code settings, or set `sandbox: off` in its profile",
        )


def network_warning(hosts: Iterable[str]) -> str:
    return (
        "was denied the network by its sandbox, so a dependency may be missing. To allow it, add "
        f"`allowed_domains: {json.dumps(sorted(hosts))}` to its profile, or install the dependency "
        "with `worktree.setup`; then have the work redone"
    )


def placeholders(tree: Path, uneditable: Iterable[Path]) -> list[str]:
    """Return where the sandbox may mount a device, as at a denied path's first missing part."""
    names = list(_PLACEHOLDERS)
    for path in uneditable:
        parts = (*reversed(path.parents), path)
        missing = [
            it for it in parts if not (tree / it).exists() or _is_stale_placeholder(tree / it)
        ]
        names += map(str, missing[:1])
    return names


def git_env(turn: Turn, env: Mapping[str, str], names: list[str]) -> dict[str, str]:
    """Make the agent's git ignore the sandbox's placeholders, on which `git add -A` would fail."""
    default = Path(env.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")
    user_file = Path(Git(turn.cwd).query("config", "--type=path", "core.excludesFile") or default)
    patterns = [read_text(user_file) if user_file.is_file() else "", *(f"/{n}" for n in names)]
    write_text(turn.scratch / "git-ignore", "\n".join(patterns) + "\n")
    index = int(env.get("GIT_CONFIG_COUNT") or 0)
    return {
        "GIT_CONFIG_COUNT": str(index + 1),
        f"GIT_CONFIG_KEY_{index}": "core.excludesFile",
        f"GIT_CONFIG_VALUE_{index}": str(turn.scratch / "git-ignore"),
    }


def remove_placeholders(tree: Path, names: list[str]) -> None:
    for path in (*(tree / name for name in names), *tree.glob(".claude/*")):
        if _is_stale_placeholder(path) and stays_inside(path, tree):
            path.unlink()


def _is_stale_placeholder(path: Path) -> bool:
    """A killed sandbox leaves its placeholders behind as empty, read-only files."""
    return path.is_file() and not path.stat().st_size and not path.stat().st_mode & stat.S_IWUSR


@functools.cache
def _works(bwrap: str) -> bool:
    return subprocess.run([bwrap, *_PROBE], capture_output=True, check=False).returncode == 0
