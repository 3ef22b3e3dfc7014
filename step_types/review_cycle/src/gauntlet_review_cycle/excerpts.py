"""The sections of a prompt that show code: a part of a diff, or what one finding is about."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from gauntlet import Finding, fenced, one_line
from gauntlet.diffs import Hunk, hunks_in
from gauntlet.findings import Location
from gauntlet_review_cycle.diffs import Diff, FileDiff
from gauntlet_review_cycle.location import Files
from gauntlet_review_cycle.parts import Part, pieces_of_hunk, size

_LISTED_FILES = 200
_LISTED_FILES_IN_TRIAGE = 30
_EXCERPT_BYTES = 6000
_HUNK_PIECE_BYTES = 1000
_LINES_AROUND = 30
_LONGEST_LINE = 400
_FURTHER_PLACES = 2
_PLACE = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.\w{1,10}(?::\d+(?:-\d+)?)?")


def part_sections(title: str, part: Part) -> Iterator[str]:
    diff = part.diff
    if part.count > 1:
        title += f" (part {part.number} of {part.count})"
        yield _listing("The files in all parts", [file.path for file in diff.files])
    yield fenced(title, part.text or "(every changed file is left out)")
    if diff.left_out:
        lines = [f"{path} ({reason})" for path, reason in diff.left_out.items()]
        yield _listing("Also changed, but left out of the diff", lines)


def whole_files(part: Part, files: Files) -> Iterator[str]:
    """Yield the text of the part's files while there is room, the smallest first."""
    room = part.kb * 1024 - size(part.text)
    paths = dict.fromkeys(file.path for file in part.files if not file.is_whole)
    texts = {path: files.read(part.diff.head, path) for path in paths}
    sections = (
        fenced(f"The whole of {path}, after the change", "\n".join(_numbered(text)))
        for path, text in texts.items()
        if text and len(text) < room
    )
    for section in sorted(sections, key=size):
        room -= size(section)
        if room >= 0:
            yield section


def shared_by_findings(diff: Diff) -> str:
    """Return what each triage call gets: a small diff whole, or else the names of its files."""
    if _is_small(diff):
        return fenced("Under review: this change", "".join(file.text for file in diff.files))
    paths = [file.path for file in diff.files]
    return _listing("The change touches these files", paths, _LISTED_FILES_IN_TRIAGE)


def places_of(finding: Finding, files: Files, commit: str) -> list[Location]:
    """Return the finding's location, and the first few other real files that it names."""
    own = Location.parse(finding.location)
    named = dict.fromkeys(_PLACE.findall(f"{finding.claim} {finding.evidence}"))
    others = (
        place
        for place in map(Location.parse, islice(named, _LISTED_FILES_IN_TRIAGE))
        if not place.overlaps(own) and files.read(commit, place.path)
    )
    return [own, *islice(others, _FURTHER_PLACES)]


def code_at(place: Location, files: Files, commit: str, diff: Diff | None) -> Iterator[str]:
    """Yield the lines around `place`, and what the change did to them. Both have a size limit."""
    changed = diff and next((file for file in diff.files if file.path == place.path), None)
    text = files.read(commit, place.path)
    lines = _numbered(text) if text else []
    line = place.lines[0] if place.lines else _line_of(place.section, lines, changed or None)
    if lines:
        line = min(line, len(lines))
        last = max(line, place.lines[1] if place.lines else line)
        start = max(line - 1 - _LINES_AROUND, 0)
        window = [_shortened(each) for each in lines[start : last + _LINES_AROUND]]
        title = f"From {place.path} as it is now, which has {len(lines)} lines"
        yield fenced(title, "\n".join(_nearest(window, line - 1 - start)))
    if diff and changed and not _is_small(diff):
        if changed.is_whole and lines:
            yield "The change adds that file."
        elif hunks := _hunks_near(changed, line):
            yield fenced(f"What the change did there, in {place.path}", hunks)


def _is_small(diff: Diff) -> bool:
    return 0 < sum(len(file.text) for file in diff.files) <= _EXCERPT_BYTES


def _line_of(section: str | None, lines: Sequence[str], changed: FileDiff | None) -> int:
    """Return where to look for a location without a line: its section, or the first change."""
    named = (n for n, line in enumerate(lines, 1) if section and section in line.casefold())
    hunks = hunks_in(changed.text) if changed else []
    return next(named, hunks[0].new.start if hunks else 1)


def _hunks_near(file: FileDiff, line: int) -> str:
    def distance(hunk: str) -> int:
        parsed = Hunk.parse(hunk)
        lines = parsed.new if parsed else range(0)
        return max(lines.start - line, line - lines.stop, 0)

    _, hunks = file.split()
    near = [
        "\n".join(map(_shortened, piece.split("\n")))
        for hunk in hunks
        if distance(hunk) <= _LINES_AROUND
        for piece in pieces_of_hunk(hunk, _HUNK_PIECE_BYTES)
        if distance(piece) <= _LINES_AROUND
    ]
    if not near:
        return ""
    return "".join(_nearest(near, near.index(min(near, key=distance))))


def _nearest(items: Sequence[str], middle: int) -> list[str]:
    """Return, in order, as many of the items around the one at `middle` as fit in an excerpt."""
    chosen, room = list[int](), _EXCERPT_BYTES
    for index in sorted(range(len(items)), key=lambda index: abs(index - middle)):
        room -= size(items[index])
        if room < 0:
            break
        chosen.append(index)
    return [items[index] for index in sorted(chosen)]


def _numbered(text: str) -> list[str]:
    return [f"{number:>4}  {line}" for number, line in enumerate(text.split("\n"), 1)]


def _shortened(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…"


def _listing(title: str, lines: Sequence[str], limit: int = _LISTED_FILES) -> str:
    more = [f"and {len(lines) - limit} more"] if len(lines) > limit else []
    return fenced(title, "\n".join([*map(one_line, lines[:limit]), *more])) if lines else ""
