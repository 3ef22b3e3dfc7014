"""What a tool call would do. Tools and commands are traced to effects; only effects are judged."""

from enum import Enum
from typing import Literal

import attrs

# Marks for text that only running the command would reveal. No accepted input holds a NUL.
UNKNOWN = "\0"
DOWNLOADED = "\0download\0"

# A part of a path that stands for any depth of folders, as in the output of `find`.
ANY_DEPTH = "**"

Mode = Literal[
    "look",  # Its name and size, not its content.
    "read",
    "run",
    "use",  # Handed to a program that may read or write it.
    "share",  # Linked to, and so open to changes under another name.
    "write",
    "replace",  # Changed along with all that it holds.
    "remove",  # Likewise, but a symlink is not followed.
]


@attrs.frozen
class Touch:
    """A use of an absolute path or glob. One that is not `certain` is never denied."""

    mode: Mode
    path: str
    certain: bool = True


@attrs.frozen
class Link:
    """A symlink that later paths of the same call may lead through."""

    path: str
    target: str


@attrs.frozen
class Contact:
    """A use of the network. It is not `certain` if the address may be mere text."""

    host: str
    certain: bool = True


@attrs.frozen
class Hazard:
    """Something to deny, by its name in `hazards.toml`. `folders` are where its command may run."""

    name: str
    subject: str
    folders: tuple[str, ...] = ()


class Doubt(Enum):
    """A reason to leave a call to the next rung. All but the last can be settled by a user."""

    UNFAMILIAR = "a program or tool that is not known"
    RISKY = "a known program, used in a way that takes judgement"
    OUTSIDE = "a path outside the worktree, read or handed to a program"
    UNRESOLVED = "something that only running the command would reveal"


Effect = Touch | Link | Contact | Hazard | Doubt


@attrs.define
class Action:
    """A file tool's call, or one of the commands that a script would run.

    `prose` holds the words that are known to be mere data, such as a message or a search pattern.
    """

    words: tuple[str, ...] = ()
    effects: list[Effect] = attrs.Factory(list)
    prose: list[str] = attrs.Factory(list)
    redirects: tuple[str, ...] = ()
    stdin: str = ""
    piped_from: "Action | None" = None


def shown(text: str) -> str:
    """`text` as a person should read it."""
    return text.replace(DOWNLOADED, UNKNOWN).replace(UNKNOWN, "…")
