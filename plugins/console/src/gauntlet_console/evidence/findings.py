"""Findings as a page shows them: at their lines of today, with the commits that fixed them."""

import difflib
from collections.abc import Iterator, Sequence

import attrs

from gauntlet import Git, Run, events
from gauntlet.findings import LedgerEntry, LineTracker, Location
from gauntlet_console.evidence.diffs import Diff


@attrs.frozen
class Document:
    """A PRD or plan. `reviewed` is its text at the start of the review.

    `text` differs from `committed` if the user has edited it since the run stopped.
    """

    name: str
    text: str
    committed: str
    reviewed: str


@attrs.frozen
class Finding:
    """A ledger `entry` of the review step `step`. `line` is None if the page does not show it."""

    step: str
    entry: LedgerEntry
    fixes: list[events.Committed]
    path: str
    line: int | None = None

    @property
    def anchor(self) -> str:
        return f"finding-{self.step}-{self.entry.id}"

    @property
    def needs_attention(self) -> bool:
        """Waiving or deferring a serious finding closes it, but the defect is still there."""
        return self.entry.status == "open" or self.entry.is_unresolved


def finding_of(run: Run, step: str, entry: LedgerEntry) -> Finding:
    keys = [f"r{number}-fix" for number in entry.fixed_in]
    fixes = [commit for commit in run.state.commits if commit.step == step and commit.key in keys]
    return Finding(step, entry, fixes, entry.place.path)


class Placer:
    """Puts findings on the lines of a page's diff and documents, wherever fixes have moved them."""

    def __init__(self, run: Run, diff: Diff, documents: Sequence[Document]) -> None:
        self._folder = f"{run.state.start.folder}/"
        self._tracker = LineTracker(Git(run.root), diff.head)
        self._files = {file.path: file for file in diff.files}
        self._documents = {document.name: document for document in documents}

    def place(self, finding: Finding) -> Finding:
        entry = finding.entry
        if document := self._documents.get(entry.place.path.removeprefix(self._folder)):
            in_repository = attrs.evolve(entry.place, path=self._folder + document.name)
            entry = attrs.evolve(entry, place=in_repository)
        entry = self._tracker.follow(entry)
        if entry.misplaced:
            return finding
        if document:
            return attrs.evolve(finding, path=document.name, line=_line_in(document, entry.place))
        return attrs.evolve(finding, path=entry.place.path, line=self._line_in_diff(entry.place))

    def _line_in_diff(self, place: Location) -> int | None:
        """The last of its lines that the diff shows."""
        if not place.lines or place.path not in self._files:
            return None
        shown = (line.new for line in self._files[place.path].lines if line.new)
        return max((n for n in shown if place.lines[0] <= n <= place.lines[-1]), default=None)


def _line_in(document: Document, place: Location) -> int | None:
    if not place.lines:
        return next(_lines_with(place.section, document.text), None)
    index = place.lines[-1] - 1
    edits = difflib.SequenceMatcher(None, document.committed.split("\n"), document.text.split("\n"))
    for _, old_start, old_end, start, end in edits.get_opcodes():
        if old_start <= index < old_end:
            return max(1, min(start + index - old_start + 1, end))
    return None


def _lines_with(section: str | None, text: str) -> Iterator[int]:
    """The numbers of the lines that mention `section`, headings first."""
    numbered = sorted(enumerate(text.split("\n"), 1), key=lambda each: each[1][:1] != "#")
    return (number for number, line in numbered if section and section in line.casefold())
