"""In-memory files, for sending to and from workers that do not share a disk."""

import stat
from collections.abc import Iterable
from pathlib import Path

import attrs

from gauntlet import GauntletError, stays_inside


@attrs.frozen
class File:
    """Its `repr` is hashed into stored results, so do not rename the class or its fields."""

    content: bytes
    executable: bool = False


Files = dict[str, File]


def text_file(text: str) -> File:
    return File(text.encode(errors="replace"))


def read_files(root: Path, paths: Iterable[Path], *, without: str = "__pycache__") -> Files:
    """Read these files and folders, recursively. The keys are paths relative to `root`."""
    files = {}
    for file in (each for path in paths for each in (path, *sorted(path.rglob("*")))):
        if file.is_file() and not {".git", without}.intersection(file.relative_to(root).parts):
            executable = bool(file.stat().st_mode & stat.S_IXUSR)
            files[file.relative_to(root).as_posix()] = File(file.read_bytes(), executable)
    return files


def write_files(root: Path, files: Files) -> None:
    for name, file in files.items():
        path = root / name
        # Neither a worker nor a symlink in the repository may cause a write outside `root`.
        if not stays_inside(path.parent, root):
            raise GauntletError(f"{name} is outside {root}; remove the symlink in its path")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_bytes(file.content)
        if file.executable:
            path.chmod(0o755)
