"""Finding the phases block and each phase's section in a Markdown plan."""

import re

import attrs
from markdown_it import MarkdownIt

from gauntlet import GauntletError

TAG = "gauntlet-phases"

_PHASE_HEADING = re.compile(r"[\s*_`]*(P\d+)(?![^\W_])", re.IGNORECASE)


@attrs.frozen
class Outline:
    """`block` starts at line `block_line` of the plan. `sections` are by phase id."""

    block: str
    block_line: int
    sections: dict[str, str]


def outline(text: str, origin: str) -> Outline:
    tokens = MarkdownIt("commonmark").disable("inline").parse(text)
    blocks = [
        (token.map[0] + 1, token.content)
        for token in tokens
        if token.type == "fence" and token.map and token.info.strip().lower() == TAG
    ]
    if not blocks:
        raise GauntletError(
            f"{origin}: no ```{TAG} block; add one, unindented and outside any other fence"
        )
    if len(blocks) > 1:
        raise GauntletError(f"{origin}:{blocks[1][0]}: a second {TAG} block; merge the two")
    headings = [
        (token.map[0], int(token.tag[1:]), tokens[index + 1].content)
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and token.map
    ]
    fence_line, block = blocks[0]
    return Outline(block, fence_line + 1, _sections(re.split(r"\r\n?|\n", text), headings))


def _sections(lines: list[str], headings: list[tuple[int, int, str]]) -> dict[str, str]:
    """A section runs from its heading to the next one of the same or a higher rank."""
    sections: dict[str, str] = {}
    next_at_rank = dict.fromkeys(range(1, 7), len(lines))
    for line, rank, title in reversed(headings):
        if phase := _PHASE_HEADING.match(title):
            end = min(next_at_rank[higher] for higher in range(1, rank + 1))
            sections[phase[1].upper()] = "\n".join(lines[line:end]).strip()
        next_at_rank[rank] = line
    return sections
