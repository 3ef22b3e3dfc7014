"""Finds the lines of a trial's evidence that its citations quote."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate

import attrs

from gauntlet.diffs import Hunk
from gauntlet.grading import Citation, GradedWork

# The most that a page shows of one file or event, besides its quoted lines.
MAX_CHARS = 100_000
_CONTEXT_LINES = 3


@attrs.frozen
class Line:
    """`place` counts the lines that are shown, and `number` those of the file itself."""

    place: int
    text: str
    number: int | None = None
    sign: str = ""


@attrs.frozen(slots=False)
class Exhibit:
    """The diff of one file, or one event of the trace, with the `quotes` that cite it."""

    anchor: str
    lines: list[Line]
    quotes: list[str]

    def find(self, quote: str) -> list[Line]:
        """The quoted lines. Spaces and signs may differ, as when a citation is checked."""
        wanted = _without_spaces(quote)
        kept = [line for line in self.lines if line.sign != "-"]
        for lines in (kept, self.lines):
            for texts in (
                [_without_spaces(line.text[len(line.sign) :]) for line in lines],
                [_without_spaces(line.text) for line in lines],
            ):
                if wanted and (start := "".join(texts).find(wanted)) >= 0:
                    ends = list(accumulate(map(len, texts)))
                    first, last = (
                        bisect_right(ends, at) for at in (start, start + len(wanted) - 1)
                    )
                    return lines[first : last + 1]
        return []

    @cached_property
    def quoted(self) -> set[int]:
        return {line.place for quote in self.quotes for line in self.find(quote)}

    @cached_property
    def shown(self) -> list[Line]:
        around = range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)
        near = {place + step for place in self.quoted for step in around}
        starts = accumulate((len(line.text) + 1 for line in self.lines), initial=0)
        return [
            attrs.evolve(line, text=line.text[:MAX_CHARS])
            for line, start in zip(self.lines, starts, strict=False)
            if start < MAX_CHARS or line.place in near
        ]

    @property
    def is_cut(self) -> bool:
        return self.shown != self.lines


@attrs.frozen(slots=False)
class Exhibits:
    """A trial's evidence, with the `citations` of its verdicts."""

    work: GradedWork
    citations: Sequence[Citation]

    @cached_property
    def files(self) -> dict[str, Exhibit]:
        return {
            path: Exhibit(f"file-{index}", list(_diff_lines(text)), self._quotes("diff", path))
            for index, (path, text) in enumerate(self.work.files.items(), 1)
        }

    @cached_property
    def cited_events(self) -> dict[str, Exhibit]:
        return {
            event.id: Exhibit(event.id, _plain_lines(event.text), quotes)
            for event in self.work.trace
            if (quotes := self._quotes("trace", event.id))
        }

    def target(self, citation: Citation) -> tuple[str, str]:
        """The label and the anchor of the first quoted line, or else of its file or event."""
        exhibit = (self.files if citation.kind == "diff" else self.cited_events).get(citation.ref)
        if exhibit is None:
            return citation.ref, ""
        if not (lines := exhibit.find(citation.quote)):
            return citation.ref, exhibit.anchor
        first = lines[0]
        label = f"{citation.ref}:{first.number}" if first.number else citation.ref
        return (
            f"{label} (removed)" if first.sign == "-" else label,
            f"{exhibit.anchor}-{first.place}",
        )

    def _quotes(self, kind: str, ref: str) -> list[str]:
        return [each.quote for each in self.citations if (each.kind, each.ref) == (kind, ref)]


def _plain_lines(text: str) -> list[Line]:
    return [Line(place, line) for place, line in enumerate(text.rstrip("\n").split("\n"), 1)]


def _diff_lines(diff: str) -> Iterator[Line]:
    """The lines from the first hunk on. A removed line has its old number, and others their new."""
    old = new = 0
    for line in _plain_lines(diff[diff.find("\n@@") + 1 :]):
        sign = line.text[:1]
        if hunk := Hunk.parse(line.text):
            old, new = hunk.old.start, hunk.new.start
            yield line
        elif sign in ("+", "-", " "):
            yield Line(line.place, line.text, old if sign == "-" else new, sign)
            old += sign != "+"
            new += sign != "-"
        else:
            yield line


def _without_spaces(text: str) -> str:
    return "".join(text.split())
