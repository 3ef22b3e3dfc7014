"""The file system that a confined command sees: the host's, read-only, with mounts over it."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from gauntlet import Command, Policy

Rules = dict[Path, str]

_TEMP_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm")
_TOP_IN_TEMP = re.compile(f"({'|'.join(_TEMP_FOLDERS)})/[^/]+")
# It holds the sockets of the machine's services.
_RUN = Path("/run")
_ABSOLUTE_PATH = re.compile(r"""/[^\s'";&|<>()]+""")


def mount_arguments(command: Command, policy: Policy) -> list[str]:
    """Return bwrap's options. A later mount covers an earlier one, so outer paths come first."""
    own = {path: kind for path, kind in policy.rules() if path.exists()}
    private = dict.fromkeys(filter(Path.is_dir, (*map(Path, _TEMP_FOLDERS), _RUN)), "private")
    needed = (path for path in _needed(command, policy, own) if _kind(own, path) != "hidden")
    rules = {**dict.fromkeys(needed, "readable"), **private, **own}
    rules |= dict.fromkeys(_closed_sockets(own), "hidden")
    arguments = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    sealing: list[str] = []
    for path in sorted(rules, key=lambda path: path.parts):
        kind, around, name = rules[path], _kind(rules, path.parent), str(path)
        if kind == around or (kind, around) == ("hidden", "private"):
            continue
        if kind == "private":
            arguments += ["--tmpfs", name]
        elif kind != "hidden":
            arguments += ["--bind" if kind == "writable" else "--ro-bind", name, name]
        elif path.is_dir():
            arguments += ["--tmpfs", name]
            sealing += ["--remount-ro", name]
        else:
            # Tools cope with an empty settings file, but not with one that they may not open.
            arguments += ["--dev-bind", os.devnull, name]
    return [*arguments, *sealing]


def _kind(rules: Rules, path: Path) -> str:
    """Return the innermost rule for `path`. Comparing parts is much quicker than `parents`."""
    parts = path.parts
    around = (outer for outer in rules if parts[: len(outer.parts)] == outer.parts)
    innermost = max(around, key=lambda outer: len(outer.parts), default=None)
    return rules[innermost] if innermost else "readable"


def _needed(command: Command, policy: Policy, own: Rules) -> Iterator[Path]:
    """Return what the command needs from the folders of which it gets empty ones of its own."""
    values = (part for value in command.env.values() for part in value.split(os.pathsep))
    named = (Path(part) for part in values if part.startswith("/") and os.path.isdir(part))  # noqa: PTH112
    words = _ABSOLUTE_PATH.findall(" ".join(command.argv))
    programs = (Path(word) for word in words if os.access(word, os.X_OK) and Path(word).is_file())
    visible = (path for path, kind in own.items() if kind != "hidden")
    temp = Path(command.env.get("TMPDIR", "/tmp"))
    paths = (*named, *programs, *visible, Path(sys.prefix))
    yield from _tops_in_temp(path for path in paths if path != temp)
    # NixOS and fnm keep programs here.
    for folder in map(Path, command.env.get("PATH", "").split(os.pathsep)):
        if folder.parent.parent.is_relative_to(_RUN) and folder.is_dir():
            yield folder.parent
    resolver = Path("/etc/resolv.conf").resolve()
    if policy.network and resolver.is_relative_to(_RUN) and resolver.exists():
        yield resolver


def _tops_in_temp(paths: Iterable[Path]) -> set[Path]:
    """A program or a project in a temp folder may need whatever was put there with it."""
    return {
        Path(found[0]) for path in paths if (found := _TOP_IN_TEMP.match(os.path.normpath(path)))
    }


def _closed_sockets(own: Rules) -> Iterator[Path]:
    """A read-only mount does not stop a connection, so the host's sockets are covered one by one.

    One stays open if the policy names it or its folder, or if it lies in a writable folder.
    """
    table = os.fsdecode(Path("/proc/net/unix").read_bytes())
    for name in set(re.findall(r"(?m)^(?:\S+ +){7}(/.*)$", table)):
        if not os.access(name, os.W_OK):
            continue
        path = Path(name).resolve()
        is_open = "readable" in (own.get(path), own.get(path.parent))
        if path.is_socket() and not is_open and _kind(own, path) != "writable":
            yield path
