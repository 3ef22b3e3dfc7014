"""Merging a planner's additions into a person's plan. What the person wrote always stays."""

import re
from io import StringIO
from typing import Any

from ruamel.yaml import YAML

from gauntlet import GauntletError, YamlNode
from gauntlet_plan.outline import TAG, Outline, outline
from gauntlet_plan.plan import Plan

_REPLY = "your reply"
_NO_WRAPPING = 10_000


def complete_plan(draft: str, additions: str) -> str:
    theirs, reply = outline(draft), outline(additions)
    lines, prose = list(theirs.lines), _new_prose(theirs, reply)
    if reply.blocks and _has_sound_block(draft):
        (block,) = theirs.blocks
        lines[block.start : block.end] = [_fenced(_filled_in(block.content, _phases(reply)))]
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


def _filled_in(block: str, additions: list[dict[str, Any]]) -> str:
    """Give each phase the keys that it lacks, and keep the block's comments."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, _NO_WRAPPING
    document = yaml.load(block)
    phases = document["phases"] if isinstance(document, dict) else document
    by_id = {phase["id"].upper(): phase for phase in phases}
    for addition in additions:
        phase = by_id.get(str(addition.get("id")).upper())
        if phase is None:
            phases.append(addition)
            continue
        for key, value in addition.items():
            # An empty `depends_on` is a decision, and not a gap.
            if phase.get(key) is None or (key in ("acceptance", "frs") and not phase[key]):
                phase[key] = value
    text = StringIO()
    yaml.dump(document, text)
    return text.getvalue()


def _fenced(block: str) -> str:
    return f"```{TAG}\n{block.rstrip()}\n```"
