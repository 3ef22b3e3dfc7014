"""Nested limits, for a sandbox that allows no exception inside a path that it denies."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path


def paths_around(folder: Path, exceptions: Collection[Path]) -> list[Path]:
    """Return the fewest paths that cover all that is now in `folder`, except the `exceptions`.

    Links are left out, as a sandbox would apply their rule to what they lead to.
    """
    inside = [path for path in exceptions if path.is_relative_to(folder)]
    if folder in inside:
        return []
    with suppress(OSError):
        if inside:
            entries = (entry for entry in sorted(folder.iterdir()) if not entry.is_symlink())
            return [path for entry in entries for path in paths_around(entry, inside)]
    return [folder]
