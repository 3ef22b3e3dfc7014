"""Text on its way in from a file, and out to a file, a terminal or a prompt."""

import difflib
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
    """Read a UTF-8 file of at most 2 MiB, without its byte order mark and with `\\n` line ends."""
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
    """Replace a file in one step, so that no reader and no crash sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}.tmp")
    try:
        draft.write_text(text, encoding="utf-8", errors="replace")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """Those that `write_text` left there, in a process that was killed."""
    for draft in folder.rglob(".*.[0-9]*-[0-9]*.tmp"):
        draft.unlink(missing_ok=True)


def display_path(path: Path) -> str:
    """The path as a person would type it from the current folder."""
    return min(os.path.relpath(path), str(path.absolute()), key=len)


def digest(text: str) -> str:
    """The form in which a run records a hash: `sha256:` and hex digits."""
    return "sha256:" + hashlib.sha256(text.encode(errors="replace")).hexdigest()


def printable(text: str) -> str:
    """Drop whatever a terminal would obey instead of show. Newlines and tabs stay."""
    return _UNPRINTABLE.sub("", text)


def one_line(text: str, limit: int = 300) -> str:
    """Printable text on a single line of at most `limit` characters."""
    line = " ".join(printable(text).split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def fenced(title: str, text: str) -> str:
    """A Markdown section that holds `text` in a fence which nothing inside it can close."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"## {one_line(title)}\n\n{fence}\n{text.rstrip()}\n{fence}"


def suggest(name: object, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the closest known one, or else all of them."""
    choices = sorted(known)
    if close := difflib.get_close_matches(str(name).lower(), choices, n=1):
        return f"did you mean {close[0]!r}?"
    return f"choose from {', '.join(choices)}" if choices else "there are none"


def is_inside(relative: str) -> bool:
    """Whether a path stays inside the folder that it is joined to."""
    path = PurePosixPath(relative)
    return bool(relative) and not path.is_absolute() and ".." not in path.parts
