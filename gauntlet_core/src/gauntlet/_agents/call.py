"""What a step asks of an agent, and the reading of its reply."""

import json
import re
from collections.abc import Iterator
from typing import Any

import attrs

from gauntlet._contracts.adapter import Adapter, Effort
from gauntlet._contracts.data import structure
from gauntlet._contracts.tool_calls import Access
from gauntlet._workspace.scratch import ScratchTree

# JSON has no line break inside a string, so no line of it can start with a fence.
_FENCE = re.compile(r"(?P<mark>`{3,}|~{3,})[ \t]*(?P<language>[\w+-]*)")


@attrs.frozen(kw_only=True)
class AgentCall:
    """What a step asks of an agent profile. With retries and repairs, it may take several turns.

    `key` names the call within its `step`. `inside` is the scratch tree that it runs in, if any.
    Without `instruction_files`, the agent's CLI loads no file such as AGENTS.md. If the
    profile's `fallback` has taken over, `adapter` is that one's.
    """

    step: str
    key: str
    profile: str
    adapter: Adapter
    prompt: str
    access: Access
    effort: Effort | None
    timeout_s: float
    silence_s: float | None = None
    max_turns: int | None = None
    inside: ScratchTree | None = None
    instruction_files: bool = True
    fallback: str | None = None

    @property
    def taken_by(self) -> str:
        """The name of the profile that `adapter` is."""
        return self.fallback or self.profile


def parse_reply(reply: str, returns: type | None) -> Any:
    """The reply as an instance of `returns`, or as it is; raises `ValueError`."""
    if returns is None:
        return reply
    try:
        return structure(json.loads(_json_text(reply)), returns)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"it is not one JSON object ({error})") from None


def _json_text(reply: str) -> str:
    """Return the reply's one fenced block of JSON, or else all of it. Other blocks are prose."""
    blocks = [
        text
        for language, text in _fenced_blocks(reply)
        if language == "json" or (not language and text.lstrip().startswith("{"))
    ]
    if len(blocks) > 1:
        raise ValueError(f"it has {len(blocks)} blocks of JSON, and must have one")
    return blocks[0] if blocks else reply


def _fenced_blocks(reply: str) -> Iterator[tuple[str, str]]:
    """Yield the language and the text of each block that is closed."""
    opening, lines = None, list[str]()
    for line in reply.split("\n"):
        fence = _FENCE.fullmatch(line.strip())
        if opening is None:
            opening, lines = fence, []
        elif fence and fence["mark"].startswith(opening["mark"]) and not fence["language"]:
            yield opening["language"].lower(), "\n".join(lines)
            opening = None
        else:
            lines.append(line)
