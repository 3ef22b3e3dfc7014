"""Putting a pull request's sections under the headings of the repository's template."""

import re
from collections.abc import Iterator, Mapping

import attrs
from markdown_it.tree import SyntaxTreeNode

from gauntlet.status._pull_request.caveats import CAVEATS
from gauntlet.status._pull_request.changes import CHANGES, LEADS
from gauntlet.status._pull_request.evidence import EVIDENCE
from gauntlet.status._pull_request.markup import parse, words_of
from gauntlet.status._pull_request.purpose import WHY

_THIS = r"(?:(?:this|the|your) )?(?:pr|mr|pull request|merge request|patch|changes?)"
_REASON = (
    r"(.* )?why( .*)?|(motivation|rationale|purpose|reason|problem)s?( .*)?"
    r"|what problem .*|(background|context)( and \w+)?|(what is the )?current behaviou?r"
)
_CHANGE = (
    rf"((proposed|key|main|code) |(list|summary|description) of (the )?|describe your )?changes?"
    rf"( made| proposed| summary| description)?( in {_THIS})?|what( s| has| was)? changed|what"
    rf"|what changes .*|what (does )?{_THIS} (do|does|change|implement)( .*)?"
    r"|(proposed )?solution|(what is the )?new behaviou?r"
)
_SUMMARY = rf"({_THIS} |brief |short )?(summary|description|overview)( of {_THIS})?"
_TESTING = (
    r"(tests?|testing|verification|validation|evidence|qa)"
    r"( (plan|done|performed|steps|instructions|strategy|results|evidence|and \w+))?"
    r"|how .*\b(test|tested|verify|verified|validate|validated)( .*)?"
)
# For each section, the headings that it goes under, the best first.
_HEADINGS = {
    WHY: (_REASON, _SUMMARY, _CHANGE),
    CHANGES: (_CHANGE, _SUMMARY),
    EVIDENCE: (_TESTING,),
    CAVEATS: (r"(known )?(limitations|caveats)( .*)?|known issues|out of scope|follow ups?",),
    LEADS: (r"(special )?notes? (for|to) (\w+ )?reviewers?|review(er|ers)? (notes|focus|guide)",),
}
_BOLD_HEADING = re.compile(r"(\*\*|__)(?P<words>[^*]+)\1:?\s*(?:[*_]?\(.*|<!--.*)?")


@attrs.frozen
class _Place:
    """A heading in lower case words, the line before which its part ends, and its `level`.

    A line in bold that serves as a heading has no level.
    """

    words: str
    end: int
    level: int | None

    def subheading(self, title: str) -> str:
        return f"{'#' * min(self.level + 1, 6)} {title}" if self.level else f"**{title}**"


def fill(template: str, sections: Mapping[str, str]) -> str:
    """Return the template, which may be empty, with the Markdown of each section by its title.

    A section with no heading of its own follows the one before it, or else comes first.
    """
    places, lines = list(_places(template)), _closed(template).split("\n")
    first: list[str] = []
    inserted: dict[int, list[str]] = {}
    place = None
    for title, markdown in sections.items():
        match = _best_place(title, places)
        place = match or place
        if place is None:
            first += [f"## {title}", markdown]
        elif match and place.end not in inserted:
            inserted[place.end] = [markdown]
        else:
            inserted[place.end] += [place.subheading(title), markdown]
    for end in sorted(inserted, reverse=True):
        lines.insert(end, "\n" + "\n\n".join(inserted[end]) + "\n")
    rule = ["---"] if first and template else []
    return "\n\n".join([*first, *rule, "\n".join(lines)]).strip("\n")


def _best_place(title: str, places: list[_Place]) -> _Place | None:
    matches = (p for pattern in _HEADINGS[title] for p in places if re.fullmatch(pattern, p.words))
    return next(matches, None)


def _places(template: str) -> Iterator[_Place]:
    place = None
    for block in parse(_closed(template)):
        end = block.map[1] if block.map else 0
        if heading := _heading(block):
            if place:
                yield place
            words = " ".join(re.findall(r"[^\W\d_]+", re.sub(r":\w+:|\(.*\)", " ", heading)))
            level = int(block.tag[1]) if block.type == "heading" else None
            place = _Place(words.lower(), end, level)
        elif place and not _opens_next_part(block):
            place = attrs.evolve(place, end=end)
    if place:
        yield place


def _heading(block: SyntaxTreeNode) -> str | None:
    if block.type == "heading":
        return words_of(block)
    first_line = block.children[0].content.partition("\n")[0] if block.type == "paragraph" else ""
    bold = _BOLD_HEADING.fullmatch(first_line)
    return bold["words"] if bold else None


def _opens_next_part(block: SyntaxTreeNode) -> bool:
    if block.type == "html_block":
        return block.content.count("<details") > block.content.count("</details")
    return block.type == "hr"


def _closed(template: str) -> str:
    """Close a comment or a code fence that is left open, as it would swallow what follows."""
    last = parse(f"{template}\n\nend")[-1]
    if last.type == "fence":
        return f"{template}\n{last.markup}"
    return f"{template}\n-->" if last.type == "html_block" else template
