"""Adding keys and phases to a block as text, so that its layout and comments stay as they are."""

import json
import re
import textwrap
from collections.abc import Iterator
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import CollectionNode, MappingNode, Node

_Edit = tuple[int, int, str]
_Entry = dict[str, Any]

_NO_WRAPPING = 10_000
_EMPTY_VALUE = re.compile(r" *:(?:\s*\[\s*\]| +(?:null|~|\*[\w-]+))?", re.IGNORECASE)


def filled_in(block: str, additions: list[_Entry]) -> str:
    """Give each phase the keys that it lacks, and put new phases last."""
    phases, listing = YAML().load(block), YAML().compose(block)
    if isinstance(phases, dict):
        phases, listing = phases["phases"], _values(listing)["phases"]
    unused = {str(addition.get("id")).upper(): addition for addition in additions}
    edits = list[_Edit]()
    for phase, node in zip(phases, listing.value, strict=True):
        addition = unused.pop(phase["id"].upper(), {})
        gaps = {key: value for key, value in addition.items() if _lacks(phase, key)}
        edits += _filling(block, node, gaps)
    if unused:
        edits.append(_appending(block, listing, list(unused.values())))
    pieces, position = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[0]):
        pieces += [block[position:start], text]
        position = end
    return "".join(pieces) + block[position:]


def _lacks(phase: _Entry, key: str) -> bool:
    # An empty `depends_on` is a decision, and not a gap.
    return phase.get(key) is None or (key in ("acceptance", "frs") and not phase[key])


def _values(mapping: Node) -> dict[str, Node]:
    return {key.value: value for key, value in mapping.value}


def _filling(block: str, phase: Node, gaps: _Entry) -> Iterator[_Edit]:
    for key, _ in phase.value:
        if key.value in gaps and (empty := _EMPTY_VALUE.match(block, key.end_mark.index)):
            yield *empty.span(), f": {_flow(gaps[key.value])}"
    if absent := {key: value for key, value in gaps.items() if key not in _values(phase)}:
        yield _appending(block, phase, absent)


def _appending(block: str, collection: Node, more: _Entry | list[_Entry]) -> _Edit:
    if _is_inline(collection):
        if isinstance(collection, MappingNode):
            # The order of keys is free, and the start is the place with no comma to think about.
            place = block.index("{", collection.start_mark.index) + 1
            return place, place, f"{_flow(more)[1:-1]}, "
        place = _end(collection.value[-1])
        return place, place, f", {_flow(more)[1:-1]}"
    place = block.index("\n", len(block[: _end(collection)].rstrip()))
    text = textwrap.indent(_as_block(more), " " * collection.start_mark.column)
    return place, place, f"\n{text.rstrip()}"


def _is_inline(node: Node) -> bool:
    return not isinstance(node, CollectionNode) or bool(node.flow_style)


def _end(node: Node) -> int:
    """Return where the last value in `node` ends. Its own mark is past any comments after it."""
    if _is_inline(node):
        return int(node.end_mark.index)
    if isinstance(node, MappingNode):
        key, value = node.value[-1]
        # The mark of a value that is left out is that of whatever comes next.
        return _end(key) if value.value == "" and not value.style else max(_end(key), _end(value))
    return max(map(_end, node.value))


def _flow(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _as_block(value: _Entry | list[_Entry]) -> str:
    yaml, text = YAML(), StringIO()
    yaml.width = _NO_WRAPPING
    yaml.dump(value, text)
    return text.getvalue()
