"""Following a finding to its lines in a later commit."""

import difflib
from collections.abc import Sequence

import attrs

from gauntlet import Git
from gauntlet.diffs import Hunk, hunks_in
from gauntlet.findings._ledger import LedgerEntry
from gauntlet.findings._location import Location

_COMPARED_CHARACTERS = 200
_REMOVED = "its file has been removed"


class LineTracker:
    """Finds where findings are in `commit`, after edits, renames and rewritten history."""

    def __init__(self, git: Git, commit: str) -> None:
        self._git = git
        self._commit = commit
        self._paths: dict[str, dict[str, str | None] | None] = {}
        self._hunks: dict[tuple[str, str], list[Hunk]] = {}
        self._lines: dict[tuple[str, str], list[str]] = {}

    def follow(self, entry: LedgerEntry) -> LedgerEntry:
        """Return a copy of `entry` with its place in the commit.

        The place stays as it was if its own commit is gone. It is `misplaced` if its file is.
        """
        before, place = entry.commit, entry.place
        # A file that was removed may have come back.
        paths = (
            self._changed_paths(before) if before and entry.misplaced in (None, _REMOVED) else None
        )
        if before is None or paths is None:
            return attrs.evolve(entry)
        entry = attrs.evolve(entry, misplaced=None)
        if place.path not in paths:
            return attrs.evolve(entry, commit=self._commit)
        path = paths[place.path]
        if path is None:
            return attrs.evolve(entry, misplaced=_REMOVED)
        text = entry.finding.location.replace(place.path, path, 1)
        if place.lines:
            first, last = sorted(self._moved(before, place.path, path, n) for n in place.lines)
            text = f"{path}:{first}" if first == last else f"{path}:{first}-{last}"
        finding = attrs.evolve(entry.finding, location=text)
        return attrs.evolve(entry, finding=finding, place=Location.parse(text), commit=self._commit)

    def _changed_paths(self, before: str) -> dict[str, str | None] | None:
        """The new path of each file that has changed, or None for one that was removed."""
        if before not in self._paths:
            options = ("-r", "-z", "--find-renames", "--name-status")
            listing = self._git.query("diff-tree", *options, before, self._commit)
            self._paths[before] = None if listing is None else _new_paths(listing.split("\0")[:-1])
        return self._paths[before]

    def _moved(self, before: str, old_path: str, path: str, line: int) -> int:
        old, new = self._read(before, old_path), self._read(self._commit, path)
        shift = 0
        for hunk in self._diff(before, old_path, path):
            if line < hunk.old.start:
                break
            if line in hunk.old:
                same = [n for n, text in enumerate(new, 1) if text == old[line - 1]]
                if len(same) == 1:
                    return same[0]
                if alike := _most_alike(old[line - 1], {n: new[n - 1] for n in hunk.new}):
                    return alike
                shift = (
                    hunk.new.start + min(line - hunk.old.start, max(len(hunk.new) - 1, 0)) - line
                )
                break
            shift = hunk.new.stop - hunk.old.stop
        return max(1, min(line + shift, len(new)))

    def _diff(self, before: str, old_path: str, path: str) -> list[Hunk]:
        if (before, old_path) not in self._hunks:
            options = ("--no-color", "--no-ext-diff", "--no-textconv", "--text", "-w")
            no_context = ("--unified=0", "--inter-hunk-context=0")
            blobs = (f"{before}:{old_path}", f"{self._commit}:{path}")
            diff = self._git.query("diff", *options, *no_context, *blobs) or ""
            self._hunks[before, old_path] = hunks_in(diff)
        return self._hunks[before, old_path]

    def _read(self, commit: str, path: str) -> list[str]:
        if (commit, path) not in self._lines:
            text = self._git.query("cat-file", "blob", f"{commit}:{path}") or ""
            self._lines[commit, path] = [line.strip() for line in text.split("\n")]
        return self._lines[commit, path]


def _most_alike(text: str, lines: dict[int, str]) -> int | None:
    """The number of the line that `text` was most likely edited into, if one stands out."""
    starts = {number: line[:_COMPARED_CHARACTERS] for number, line in lines.items()}
    best = difflib.get_close_matches(text[:_COMPARED_CHARACTERS], starts.values(), n=1)
    numbers = [number for number, start in starts.items() if start in best]
    return numbers[0] if len(numbers) == 1 else None


def _new_paths(fields: Sequence[str]) -> dict[str, str | None]:
    paths: dict[str, str | None] = {}
    remaining = iter(fields)
    for status in remaining:
        path = next(remaining)
        if status.startswith("R"):
            paths[path] = next(remaining)
        else:
            paths[path] = None if status == "D" else path
    return paths
