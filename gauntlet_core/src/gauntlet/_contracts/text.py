"""Reading and writing text files, and making text safe for a terminal or a prompt."""

import hashlib
import os
import re
import threading
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from gauntlet._contracts.errors import GauntletError

MAX_FILE_BYTES = 2 * 1024 * 1024

_ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]"
_CONTROL_CHARACTER = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_UNPRINTABLE = re.compile(f"{_ESCAPE_SEQUENCE}|{_CONTROL_CHARACTER}")


def read_text(path: Path) -> str:
    """Return the text of a UTF-8 file, with no byte order mark and with Unix line ends.

    Raises `GauntletError` if it cannot be read, is not UTF-8, or is larger than 2 MiB.
    """
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise GauntletError(f"{display_path(path)}: larger than 2 MiB; shorten or split it")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise GauntletError(f"{display_path(path)}:{line}: not UTF-8; save it as UTF-8") from None
    except OSError as error:
        raise GauntletError(f"{display_path(path)}: {error.strerror}") from None


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, and create any folders that are missing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}.tmp")
    try:
        draft.write_text(text, encoding="utf-8", errors="replace")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def stays_inside(path: Path, folder: Path) -> bool:
    """Return whether `path` is in `folder` once all links are followed. It need not exist.

    Ask this before you read or write in a folder that an agent's code can change. Confined code
    can leave a link there, to have you read or write where it may not itself.
    """
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def link_out_of(tree: Path, name: str) -> Path | None:
    """Return the link by which the path `name` leaves `tree`, if there is one."""
    parts = (tree / part for part in (*reversed(Path(name).parents[:-1]), Path(name)))
    return next(
        (part for part in parts if part.is_symlink() and not stays_inside(part, tree)), None
    )


def remove_drafts(folder: Path) -> None:
    """Remove the temporary files that `write_text` left under `folder` when it was killed."""
    for draft in folder.rglob(".*.[0-9]*-[0-9]*.tmp"):
        draft.unlink(missing_ok=True)


def display_path(path: Path) -> str:
    """Return the shorter of a path's relative and absolute forms, for a message."""
    return min(os.path.relpath(path), str(path.absolute()), key=len)


def digest(text: str) -> str:
    """Return the hash of `text` as a run records it: `sha256:` and hex digits."""
    return "sha256:" + hashlib.sha256(text.encode(errors="replace")).hexdigest()


def printable(text: str) -> str:
    """Return `text` without escape sequences and control characters, except newlines and tabs."""
    return _UNPRINTABLE.sub("", text)


def one_line(text: str, limit: int = 300) -> str:
    """Return `text` as one printable line, cut to at most `limit` characters."""
    line = " ".join(printable(text).split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def fenced(title: str, text: str) -> str:
    """Return a Markdown section with `text` in a code fence that the text cannot close."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"## {one_line(title)}\n\n{fence}\n{text.rstrip()}\n{fence}"


def suggest(name: object, known: Iterable[str]) -> str:
    """Return advice for an unknown `name`: the closest of the `known` ones, or else all of them."""
    import difflib

    choices = sorted(known)
    if close := difflib.get_close_matches(str(name).lower(), choices, n=1):
        return f"did you mean {close[0]!r}?"
    return f"choose from {', '.join(choices)}" if choices else "there are none"


def is_inside(relative: str) -> bool:
    """Return whether a `relative` path stays inside the folder that it is joined to."""
    path = PurePosixPath(relative)
    return bool(relative) and not path.is_absolute() and ".." not in path.parts
