"""Finding the phases block and each phase's section in a Markdown plan."""

import re

import attrs
from markdown_it import MarkdownIt

from gauntlet import GauntletError

TAG = "gauntlet-phases"

_PHASE_HEADING = re.compile(r"[\s*_`]*(P\d+)(?![^\W_])", re.IGNORECASE)


@attrs.frozen
class Block:
    """A phases block. With its fences, it covers the lines from `start` up to `end`, from 0."""

    start: int
    end: int
    content: str

    @property
    def first_line(self) -> int:
        """The number by which a person would find the first line of the content."""
        return self.start + 2


@attrs.frozen
class Outline:
    """`spans` has the lines of each phase's section, by the phase's id."""

    lines: list[str]
    blocks: list[Block]
    spans: dict[str, range]

    @property
    def sections(self) -> dict[str, str]:
        return {
            phase: "\n".join(self.lines[span.start : span.stop]).strip()
            for phase, span in self.spans.items()
        }

    def only_block(self, origin: str) -> Block:
        if not self.blocks:
            raise GauntletError(
                f"{origin}: no ```{TAG} block; add one, unindented and outside any other fence"
            )
        if len(self.blocks) > 1:
            line = self.blocks[1].start + 1
            raise GauntletError(f"{origin}:{line}: a second {TAG} block; merge the two")
        return self.blocks[0]


def outline(text: str) -> Outline:
    tokens = MarkdownIt("commonmark").disable("inline").parse(text)
    blocks = [
        Block(token.map[0], token.map[1], token.content)
        for token in tokens
        if token.type == "fence" and token.map and token.info.strip().lower() == TAG
    ]
    headings = [
        (token.map[0], int(token.tag[1:]), tokens[index + 1].content)
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and token.map
    ]
    lines = re.split(r"\r\n?|\n", text)
    return Outline(lines, blocks, _spans(headings, len(lines)))


def _spans(headings: list[tuple[int, int, str]], length: int) -> dict[str, range]:
    """A section runs from its heading to the next one of the same or a higher rank.

    Of several headings that start with one id, the first of the highest rank counts.
    """
    spans: dict[str, range] = {}
    ranks: dict[str, int] = {}
    next_at_rank = dict.fromkeys(range(1, 7), length)
    for line, rank, title in reversed(headings):
        if (found := _PHASE_HEADING.match(title)) and rank <= ranks.get(found[1].upper(), rank):
            end = min(next_at_rank[higher] for higher in range(1, rank + 1))
            spans[found[1].upper()], ranks[found[1].upper()] = range(line, end), rank
        next_at_rank[rank] = line
    return spans
