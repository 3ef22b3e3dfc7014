"""Reads Codex's session file, which has the call ids and error codes that its events lack."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gauntlet import ToolGate

_TOOL_ITEMS = ("CommandExecution", "FileChange", "McpToolCall")
_FAILED = re.compile(r"^Process exited with code [^0]", re.MULTILINE)


def verify_calls_allowed(gate: ToolGate) -> None:
    """Check that the judge allowed each call of this turn. The events have no call ids."""
    check_in = gate.check_in or {}
    for record in _records(Path(check_in.get("transcript_path") or "")):
        match record:
            case {"payload": {"turn_id": turn, "item": {"type": kind, "id": call_id}}}:
                if turn == check_in.get("turn_id") and kind in _TOOL_ITEMS:
                    gate.require_allowed(call_id)


def error_code(home: Path, thread: str, message: str) -> str | None:
    """Return Codex's code for the error that it reported with `message`."""
    codes = {}
    for record in _records_of(home, thread):
        match record:
            case {"payload": {"error": {"message": str(text), "codex_error_info": str(code)}}}:
                codes[text] = code
    return codes.get(message)


def commands(home: Path, thread: str) -> Iterator[tuple[str, str, bool]]:
    """Yield (command, output, failed), even for a command that the sandbox stopped at once."""
    called = {}
    for record in _records_of(home, thread):
        match record:
            case {"payload": {"name": "exec_command", "call_id": call, "arguments": str(given)}}:
                with suppress(ValueError, LookupError, TypeError):
                    called[call] = str(json.loads(given)["cmd"])
            case {"payload": {"call_id": call, "output": str(output)}} if call in called:
                yield called[call], output, bool(_FAILED.search(output))


def _records_of(home: Path, thread: str) -> Iterator[object]:
    for path in home.glob(f"sessions/*/*/*/rollout-*-{thread}.jsonl"):
        yield from _records(path)


def _records(path: Path) -> Iterator[object]:
    if not path.is_file():
        return
    with path.open("rb") as lines:
        for line in lines:
            # An earlier turn that was killed may have left an incomplete line.
            with suppress(ValueError):
                yield json.loads(line)
