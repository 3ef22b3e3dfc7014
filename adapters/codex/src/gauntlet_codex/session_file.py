"""Codex's own record of a conversation, whose calls have the ids that its hooks are told."""

import json
from contextlib import suppress
from pathlib import Path

from gauntlet import ToolGate

_TOOL_ITEMS = ("CommandExecution", "FileChange", "McpToolCall")


def reconcile(gate: ToolGate) -> None:
    """Require an allow for each call of this turn. The event stream can only count them."""
    check_in = gate.check_in or {}
    path = Path(check_in.get("transcript_path") or "")
    if not path.is_file():
        return
    with path.open("rb") as records:
        for line in records:
            # An earlier turn that was killed may have left a torn line.
            with suppress(ValueError):
                match json.loads(line):
                    case {"payload": {"turn_id": turn, "item": {"type": kind, "id": call_id}}}:
                        if turn == check_in.get("turn_id") and kind in _TOOL_ITEMS:
                            gate.require_allowed(call_id)
