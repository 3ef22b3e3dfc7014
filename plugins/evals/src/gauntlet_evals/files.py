"""Files in memory, on their way between a caller and a worker that share no disk."""

from collections.abc import Iterable
from pathlib import Path

import attrs

from gauntlet import GauntletError


@attrs.frozen
class File:
    content: bytes
    executable: bool = False


Files = dict[str, File]


def text_file(text: str) -> File:
    return File(text.encode(errors="replace"))


def gather(root: Path, paths: Iterable[Path], *, without: str = "__pycache__") -> Files:
    """These files, and all in these folders, by their path from `root`."""
    found = (each for path in paths for each in (path, *sorted(path.rglob("*"))) if each.is_file())
    return {
        file.relative_to(root).as_posix(): File(
            file.read_bytes(), bool(file.stat().st_mode & 0o100)
        )
        for file in found
        if not {".git", without}.intersection(file.relative_to(root).parts)
    }


def scatter(root: Path, files: Files) -> None:
    for name, file in files.items():
        path = root / name
        # A repository under test, or a worker, is not trusted to lead elsewhere.
        if not path.parent.resolve().is_relative_to(root.resolve()):
            raise GauntletError(f"{name} leads out of {root}; remove the link on its way")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_bytes(file.content)
        if file.executable:
            path.chmod(0o755)
