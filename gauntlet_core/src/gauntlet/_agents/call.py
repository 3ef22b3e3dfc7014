"""What a step asks of an agent, and the reading of its reply."""

import json
import re
from typing import Any

import attrs

from gauntlet._contracts.adapter import Adapter, Effort
from gauntlet._contracts.data import structure
from gauntlet._contracts.tool_calls import Access
from gauntlet._workspace.scratch import ScratchTree

_FENCED_JSON = re.compile(r"```(?:json)?\n(.*)\n```", re.DOTALL)


@attrs.frozen(kw_only=True)
class AgentCall:
    """What a step asks of an agent profile. With retries and repairs, it may take several turns.

    `key` names the call within its `step`. `inside` is the scratch tree that it runs in, if any.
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


def parse_reply(reply: str, returns: type | None) -> Any:
    """The reply as an instance of `returns`, or as it is; raises `ValueError`."""
    if returns is None:
        return reply
    fence = _FENCED_JSON.fullmatch(reply.strip())
    try:
        return structure(json.loads(fence[1] if fence else reply), returns)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"it is not one JSON object ({error})") from None
