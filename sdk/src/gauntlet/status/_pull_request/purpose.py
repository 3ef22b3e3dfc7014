"""A pull request's title and its "why", from the run's PRD."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, groupby, pairwise

from markdown_it.tree import SyntaxTreeNode

from gauntlet import one_line
from gauntlet.status._pull_request.markup import Section, code, parse, text, words_of

WHY = "Why"
FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(?=[\w-]+:)(?:.*\n)*?---[ \t]*(?:\n|\Z)")

_REASONS = (
    re.compile(r"\b(problem|why|motivation|describe the|what happened)\b", re.IGNORECASE),
    re.compile(r"\b(background|context|purpose|summary|overview|description)\b", re.IGNORECASE),
)
_ISSUE_LINE = re.compile(r"^Issue: (\S+)$", re.MULTILINE)
_NO_CONTENT = re.compile(r"\[[ xX]\] .*|No response|")
_READ_CHARS = 100_000
_WHY_CHARS = 700
_MOST_PARAGRAPHS = 5
_TITLE_CHARS = 200
_SHORT_LINE_CHARS = 72


class Purpose:
    def __init__(self, prd: str) -> None:
        self._prd = FRONT_MATTER.sub("", prd[:_READ_CHARS])
        self._blocks = parse(self._prd)

    @cached_property
    def title(self) -> str:
        """The PRD's main heading, or else the start of its text, or else ""."""
        for block in self._blocks:
            if block.tag == "h1":
                # An issue's title is plain text, in which `__init__` is no emphasis.
                heading = block.children[0].content if self._issue else words_of(block)
                return one_line(re.sub(r"(?i)^PRD: *", "", heading), _TITLE_CHARS)
        first = next(_paragraphs(self._blocks), "")
        return one_line(first.partition(". ")[0].removesuffix("."), _SHORT_LINE_CHARS)

    def section(self) -> Section:
        """The first few sentences of the problem, in the issue's words if there is an issue."""
        blocks = parse(self._issue.content) if self._issue else self._blocks
        shown, room = [], _WHY_CHARS
        for paragraph in _reason(blocks)[:_MOST_PARAGRAPHS]:
            if shown and len(paragraph) > room:
                break
            if paragraph.removesuffix(".") != self.title.removesuffix("."):
                shown.append(text(paragraph, room))
                room -= len(paragraph)
        if self._issue and (address := _ISSUE_LINE.search(self._prd)):
            shown.append(f"From the issue {code(address[1])}.")
        return Section(WHY, shown)

    @cached_property
    def _issue(self) -> SyntaxTreeNode | None:
        for heading, block in pairwise(self._blocks):
            if (heading.tag, block.type) == ("h2", "fence") and words_of(heading) == "The issue":
                return block
        return None


def _reason(blocks: list[SyntaxTreeNode]) -> list[str]:
    """Return the paragraphs under the heading that promises a reason, or else the first ones."""
    parts, headings = [], ""
    for is_heading, group in groupby(blocks, lambda block: block.type == "heading"):
        if is_heading:
            headings = " ".join(words_of(block) for block in group if block.tag != "h1")
        elif paragraphs := list(_paragraphs(group)):
            parts.append((headings, paragraphs))
    named = (part for pattern in _REASONS for part in parts if pattern.search(part[0]))
    return next(chain(named, parts), ("", []))[1]


def _paragraphs(blocks: Iterable[SyntaxTreeNode]) -> Iterator[str]:
    """Yield the words of each paragraph, also in a list or a quotation, but of no checklist."""
    nodes = (node for block in blocks for node in block.walk() if node.type == "paragraph")
    paragraphs = (words_of(node).strip() for node in nodes)
    return (words for words in paragraphs if not _NO_CONTENT.fullmatch(words))
