"""Holds Codex's commands to the limits of the config's sandbox, with a permission profile."""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from gauntlet import Policy
from gauntlet.adapters import paths_around
from gauntlet_codex.overrides import from_flags

_PROFILE = "gauntlet"
# In Codex's own folder: the user's skills, and programs that its sandbox starts.
_OWN_FILES = ("skills", "tmp", "packages", "bin")


def path_overrides(
    limits: Policy, temp: Path | None, home: Path, flags: list[str]
) -> dict[str, Any]:
    """Without a `temp` folder, nothing is writable. `flags` are the profile's own.

    Beside a permission profile, Codex ignores the flags that widen its sandbox, so what they open
    is repeated here.
    """
    wanted = [*limits.writable, *_added_folders(flags)]
    # Codex does not start if a writable path is a file.
    writable = [*filter(Path.is_dir, wanted), temp] if temp else []
    readable = [*limits.readable, *(path for path in limits.writable if path not in writable)]
    own = [home.resolve() / name for name in _OWN_FILES]
    # Codex cannot open a path for reading inside one that it denies.
    opened = [*readable, *writable, *own]
    hidden = [path for folder in limits.hidden for path in paths_around(folder, opened)]
    filesystem: dict[str, Any] = {":root": "read"}
    for access, paths in (("write", writable), ("read", readable), ("deny", hidden)):
        # In this form, a `[` or `*` in a path is no wildcard.
        filesystem |= {str(path): {".": access} for path in paths}
    network = {"enabled": temp is not None and opens_network(flags)}
    profile = {"filesystem": filesystem, "network": network}
    return {"default_permissions": _PROFILE, f"permissions.{_PROFILE}": profile}


def variable_overrides(
    changes: Mapping[str, str | None], temp: Path | None, env: Mapping[str, str], flags: list[str]
) -> dict[str, Any]:
    values = {name: value for name, value in changes.items() if value is not None}
    if temp:
        # Java and zsh would use /tmp, whatever TMPDIR says.
        users = "" if "JAVA_TOOL_OPTIONS" in changes else env.get("JAVA_TOOL_OPTIONS", "")
        values["JAVA_TOOL_OPTIONS"] = f'{users} -Djava.io.tmpdir="{temp}"'.strip()
        values |= {"TMPDIR": str(temp), "TMPPREFIX": str(temp / "zsh")}
    secrets = [name for name in changes if name not in values]
    exclude, put = "shell_environment_policy.exclude", "shell_environment_policy.set"
    return {
        exclude: [*from_flags(flags).get(exclude, ()), *secrets],
        **{f"{put}.{name}": value for name, value in values.items()},
        # A snapshot would bring back what the user's start-up files export.
        "features.shell_snapshot": False,
    }


def opens_network(flags: list[str]) -> bool:
    return from_flags(flags).get("sandbox_workspace_write.network_access") is True


def _added_folders(flags: list[str]) -> list[Path]:
    names = [*from_flags(flags).get("sandbox_workspace_write.writable_roots", ())]
    words = (word for flag in flags for word in flag.split("=", 1))
    names += (value for flag, value in pairwise(words) if flag == "--add-dir")
    return [path.resolve() for name in names if (path := Path(name).expanduser()).is_absolute()]
