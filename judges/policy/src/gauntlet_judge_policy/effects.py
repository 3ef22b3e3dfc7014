"""The effects of a tool call. Calls are traced to effects, and only effects are judged."""

from enum import Enum
from typing import Literal

import attrs

# Placeholders for text that is only known at run time. Real input never contains a NUL.
UNKNOWN = "\0"
DOWNLOADED = "\0download\0"

# A part of a path that stands for any depth of folders, as in the output of `find`.
ANY_DEPTH = "**"

Mode = Literal[
    "look",  # Its name and size, not its content.
    "read",
    "run",
    "use",  # Handed to a program that may read or write it.
    "share",  # Linked to, so it can be changed under another name.
    "write",
    "replace",  # Changed, with everything inside it.
    "remove",  # The same, but a symlink is not followed.
]


@attrs.frozen
class FileAccess:
    """Access to an absolute path or glob. If it is not `certain`, it is never denied."""

    mode: Mode
    path: str
    certain: bool = True


@attrs.frozen
class Link:
    """A symlink that later paths of the same call may lead through."""

    path: str
    target: str


@attrs.frozen
class NetworkAccess:
    """Access to a host. It is not `certain` if the address may just be text."""

    host: str
    certain: bool = True


@attrs.frozen
class Hazard:
    """Something to deny, by its name in `hazards.toml`. `folders` are where its command may run."""

    name: str
    subject: str
    folders: tuple[str, ...] = ()


class Doubt(Enum):
    """A reason to pass a call to the next rung. An allow rule can resolve all but the last."""

    UNFAMILIAR = "a program or tool that is not known"
    RISKY = "a known program, used in a way that takes judgement"
    OUTSIDE = "a path outside the worktree, read or handed to a program"
    UNRESOLVED = "something that only running the command would reveal"


Effect = FileAccess | Link | NetworkAccess | Hazard | Doubt


@attrs.define
class Action:
    """A file tool's call, or one of the commands that a script would run.

    `prose` lists the words that are only data, such as a commit message or a search pattern.
    """

    words: tuple[str, ...] = ()
    effects: list[Effect] = attrs.Factory(list)
    prose: list[str] = attrs.Factory(list)
    redirects: tuple[str, ...] = ()
    stdin: str = ""
    piped_from: "Action | None" = None
    runs_inline_code: bool = False


def for_display(text: str) -> str:
    """Return `text` with each placeholder replaced by an ellipsis."""
    return text.replace(DOWNLOADED, UNKNOWN).replace(UNKNOWN, "…")
