"""Finds the commands that a project declares as its own, such as Python's console scripts."""

import json
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from gauntlet import stays_inside
from gauntlet_judge_policy.programs.invocation import Invocation

_MAX_BYTES = 200_000


def declares(call: Invocation, name: str) -> bool:
    """Whether a manifest in the command's folder, or above it in the tree, has that command."""
    root, folder = Path(call.shell.root), Path(call.state.folder)
    if ".." in folder.parts:
        return False
    folders = (each for each in (folder, *folder.parents) if each.is_relative_to(root))
    manifests = (each / file for each in folders for file in _READERS)
    return any(name in _commands(call, manifest, root) for manifest in manifests)


def _commands(call: Invocation, manifest: Path, root: Path) -> list[str]:
    call.shell.budget.spend()
    try:
        is_own_file = manifest.is_file() and stays_inside(manifest, root)
        if not is_own_file or (size := manifest.stat().st_size) > _MAX_BYTES:
            return []
        call.shell.budget.spend(size // 200)
        parse = json.loads if manifest.suffix == ".json" else tomllib.loads
        return list(_READERS[manifest.name](parse(manifest.read_text(encoding="utf-8"))))
    except (OSError, ValueError, TypeError, AttributeError, RecursionError):
        return []  # A manifest that is broken, or has the wrong shape, declares nothing.


def _python(manifest: Any) -> Iterator[str]:
    yield from manifest.get("project", {}).get("scripts", {})
    yield from manifest.get("tool", {}).get("poetry", {}).get("scripts", {})


def _node(manifest: Any) -> Iterator[str]:
    commands = manifest.get("bin", {})
    yield from [manifest.get("name").rpartition("/")[2]] if isinstance(commands, str) else commands


def _cargo(manifest: Any) -> Iterator[str]:
    yield from (target.get("name") for target in manifest.get("bin", []))


_READERS: dict[str, Callable[[Any], Iterator[str]]] = {
    "pyproject.toml": _python,
    "package.json": _node,
    "Cargo.toml": _cargo,
}
