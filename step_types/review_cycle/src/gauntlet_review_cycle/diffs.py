"""A change as reviewers read it: a diff for each file, and the files that are left out."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from pathlib import PurePosixPath

import attrs

from gauntlet import Changes, Git
from gauntlet_review_cycle.left_out import batches, left_out, literal, new_and_unread
from gauntlet_review_cycle.rules import Rules

_RAW_ENTRY = re.compile(r":[^\0]* (?:R\d+\0[^\0]*|([A-Z]))\0([^\0]*)\0")
_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
_HUNK_START = re.compile(r"^(?=@@ -)", re.MULTILINE)


@attrs.frozen
class FileDiff:
    """`is_whole` means that the file is new or deleted, so that its diff has all of its text."""

    path: str
    text: str
    is_whole: bool

    def split(self) -> tuple[str, list[str]]:
        """Return its header and its hunks."""
        header, *hunks = _HUNK_START.split(self.text)
        return header, hunks


@attrs.frozen
class Diff:
    """`new_and_unread` has the added files that are left out only because of where they are."""

    base: str
    head: str
    files: list[FileDiff]
    left_out: dict[str, str]
    new_and_unread: list[str] = attrs.Factory(list)


def changed_paths(git: Git, changes: Changes, pathspecs: Sequence[str]) -> list[str]:
    """Return the changed files that match the `pathspecs`, or all if there are none."""
    without = [f":(exclude,literal){path}" for path in changes.without]
    options = ("-r", "-z", "--name-only", changes.base, changes.head)
    return git("diff-tree", *options, "--", *pathspecs, *without).split("\0")[:-1]


def read_diff(
    rules: Rules, changes: Changes, pathspecs: Sequence[str] = (), *, keep: Collection[str] = ()
) -> Diff:
    """Return the changes to the `pathspecs`. No file in `keep` is left out."""
    paths = changed_paths(rules.git, changes, pathspecs)
    reasons = left_out(rules, changes, [path for path in paths if path not in keep])
    # In this order, both names of a moved file are in one batch, so git sees the move.
    wanted = sorted(set(paths) - set(reasons), key=lambda path: (PurePosixPath(path).name, path))
    files = [file for batch in batches(wanted) for file in _file_diffs(rules.git, changes, batch)]
    return Diff(
        changes.base,
        changes.head,
        sorted((file for file in files if file.path not in reasons), key=lambda file: file.path),
        {readable(path): reason for path, reason in reasons.items()},
        list(map(readable, new_and_unread(rules.git, changes, reasons))),
    )


def readable(output: str) -> str:
    """Return git's output as valid text, with a visible sign for NUL bytes."""
    return re.sub("\0+", "\N{SYMBOL FOR NULL}", os.fsencode(output).decode(errors="replace"))


def _file_diffs(git: Git, changes: Changes, paths: Sequence[str]) -> Iterator[FileDiff]:
    # With `--text`, neither a NUL byte nor the change's own .gitattributes can hide a file.
    options = ("-r", "-z", "--raw", "--patch", "--text", "--find-renames")
    output = git("diff-tree", *options, changes.base, changes.head, "--", *literal(paths))
    listing, _, patch = output.partition("\0\0")
    sections = _FILE_START.split(readable(patch) + "\n")[1:]
    # A file that becomes a link has two sections with the same first line.
    texts = ("".join(same) for _, same in groupby(sections, lambda text: text.partition("\n")[0]))
    for (status, path), text in zip(_RAW_ENTRY.findall(listing + "\0"), texts, strict=True):
        yield FileDiff(readable(path), text, is_whole=status in ("A", "D"))
