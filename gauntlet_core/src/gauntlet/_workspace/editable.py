"""Keeping Python from importing the user's checkout in place of the tree under test."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path


def import_path(env: Mapping[str, str], checkout: Path, tree: Path) -> dict[str, str]:
    """A PYTHONPATH that outranks the active environment's editable installs of the checkout."""
    prefix = env.get("VIRTUAL_ENV") or env.get("CONDA_PREFIX")
    folders = _installed_from(checkout, Path(prefix)) if prefix else ()
    moved = [str(tree / folder) for folder in sorted(set(folders))]
    if not moved:
        return {}
    return {"PYTHONPATH": os.pathsep.join(filter(None, [*moved, env.get("PYTHONPATH")]))}


def _installed_from(checkout: Path, prefix: Path) -> Iterator[Path]:
    for listing in prefix.glob("lib/python*/site-packages/*.pth"):
        for line in listing.read_text(errors="replace").splitlines():
            if Path(line).is_relative_to(checkout) and not Path(line).is_relative_to(prefix):
                yield Path(line).relative_to(checkout)
    # For packages at the top of a project, setuptools writes a finder and no path.
    for finder in prefix.glob("lib/python*/site-packages/__editable__*_finder.py"):
        if f"'{checkout}/" in finder.read_text(errors="replace"):
            yield Path()
