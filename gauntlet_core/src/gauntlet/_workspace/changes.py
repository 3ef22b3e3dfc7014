"""Diffs for prompts. One is included whole or referred to, and never cut short."""

import tempfile
from pathlib import Path

import attrs

from gauntlet._contracts.text import fenced
from gauntlet._workspace.git import Git

MAX_INLINE_BYTES = 256 * 1024
_MAX_LISTED_FILES = 200
# These override the user's settings for diffs.
_PLAIN = (
    *("--no-color", "--no-ext-diff", "--no-textconv", "--submodule=short"),
    *("--src-prefix=a/", "--dst-prefix=b/"),
)


@attrs.frozen
class Changes:
    """The difference from `base` to `head`. It is false if there is none.

    `stat` lists the files. `diff` is None if it is too large to include in a prompt. `without`
    has the files and folders that were left out.
    """

    base: str
    head: str
    stat: str
    diff: str | None
    without: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.stat)

    def section(self, title: str) -> str:
        """Return a prompt section with the diff, or else with the files and how to read it."""
        if self.diff is not None:
            return fenced(title, self.diff)
        return (
            f"{fenced(title, self.stat)}\n\nThe diff is too large to include. If you can run "
            f"commands, read it a few files at a time: `git diff {self.base} {self.head} -- PATH`."
        )


def changes_between(
    git: Git,
    base: str,
    head: str,
    *,
    without: tuple[str, ...] = (),
    max_bytes: int = MAX_INLINE_BYTES,
) -> Changes:
    """Return the changes from `base` to `head`, leaving out the files and folders in `without`.

    A diff of more than `max_bytes` is not read. Raises `GitError` for an unknown name.
    """
    if base == head:
        return Changes(base, head, "", "", without)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "diff")
        # Run outside the tree, so that no .gitattributes can hide code by calling it binary.
        elsewhere = Git(Path(folder), {"GIT_DIR": f"{git.path}/.git", "GIT_INDEX_FILE": "none"})
        diff = ("diff", *_PLAIN, base, head)
        paths = ("--", *(f":(exclude,literal){path}" for path in without))
        stat = elsewhere(*diff, "--stat=100", f"--stat-count={_MAX_LISTED_FILES}", *paths)
        if not stat:
            return Changes(base, head, "", "", without)
        elsewhere(*diff, f"--output={file}", *paths)
        fits = file.stat().st_size <= max_bytes
        text = file.read_bytes().decode(errors="replace") if fits else None
    return Changes(base, head, stat, text, without)
