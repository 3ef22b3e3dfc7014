"""Merging a planner's additions into a person's plan. What the person wrote always stays."""

import re
from typing import Any

from gauntlet import GauntletError, YamlNode
from gauntlet_plan.insertion import filled_in
from gauntlet_plan.outline import TAG, Outline, outline
from gauntlet_plan.plan import Plan

_REPLY = "your reply"


def complete_plan(draft: str, additions: str) -> str:
    theirs, reply = outline(draft), outline(additions)
    lines, prose = list(theirs.lines), _new_prose(theirs, reply)
    if reply.blocks and _has_sound_block(draft):
        (block,) = theirs.blocks
        lines[block.start : block.end] = [_fenced(filled_in(block.content, _phases(reply)))]
    elif reply.blocks:
        for block in theirs.blocks:
            lines[block.start] = re.sub(TAG, "yaml", lines[block.start], flags=re.IGNORECASE)
        prose += "\n\n" + _fenced(reply.only_block(_REPLY).content)
    return "\n\n".join(filter(None, ["\n".join(lines).rstrip(), prose.strip()])) + "\n"


def _has_sound_block(draft: str) -> bool:
    try:
        return not any(Plan.parse(draft, "the draft").faults_of_order())
    except GauntletError:
        return False


def _new_prose(theirs: Outline, reply: Outline) -> str:
    """Leave out what the draft has already, because some planners repeat the whole plan."""
    repeated = {line for phase in theirs.spans for line in reply.spans.get(phase, ())}
    repeated.update(line for block in reply.blocks for line in range(block.start, block.end))
    opening = 0
    for own, other in zip(theirs.lines, reply.lines, strict=False):
        if own.strip() != other.strip():
            break
        opening += 1
    repeated.update(range(opening))
    return "\n".join(line for number, line in enumerate(reply.lines) if number not in repeated)


def _phases(reply: Outline) -> list[dict[str, Any]]:
    block = reply.only_block(_REPLY)
    listing = YamlNode.parse(block.content, _REPLY, first_line=block.first_line)
    if isinstance(listing.value, dict):
        listing = listing["phases"]
    return listing.read(list[dict[str, Any]])


def _fenced(block: str) -> str:
    return f"```{TAG}\n{block.rstrip()}\n```"
