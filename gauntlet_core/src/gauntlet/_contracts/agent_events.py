"""What an adapter reports while an agent works. They are also the entries of a transcript."""

import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, Self, get_args

import attrs

from gauntlet._contracts.usage import Usage


@attrs.frozen
class SessionStarted:
    """The agent's conversation has started. `id` is what a later turn continues it by."""

    id: str


@attrs.frozen
class Message:
    """The model said `text`."""

    text: str


@attrs.frozen
class ToolUse:
    """The model called `tool` with the arguments `input`."""

    tool: str
    input: dict[str, Any]


@attrs.frozen
class ToolResult:
    """A tool call returned `output`.

    `failed` marks an error. `ran` is false if the call was blocked. If a call ran that the judge
    did not allow, the step halts; give the `call_id` so that this check is exact.
    """

    output: str
    failed: bool = False
    ran: bool = True
    call_id: str | None = None


@attrs.frozen
class ToolDenied:
    """The judge denied a tool call. The kernel emits this, so an adapter need not."""

    tool: str
    input: dict[str, Any]
    reason: str


@attrs.frozen
class Metered:
    """Reports the `usage` of this turn or, if `cumulative`, of the whole conversation so far."""

    usage: Usage
    cumulative: bool = False


AgentEvent = SessionStarted | Message | ToolUse | ToolResult | ToolDenied | Metered

TRANSCRIPT_FILE = "events.jsonl"
_KINDS = {kind.__name__: kind for kind in get_args(AgentEvent)}


@attrs.frozen
class TranscriptEntry:
    """One line of an agent call's `events.jsonl`: an `event`, and the time `at` which it came."""

    at: datetime
    event: AgentEvent

    def as_line(self) -> str:
        """Return the entry as JSON, with no newline."""
        head = {"at": self.at.isoformat(), "kind": type(self.event).__name__}
        return json.dumps(head | attrs.asdict(self.event))

    @classmethod
    def parse(cls, line: str | bytes) -> Self | None:
        """Return the entry on a line, or None if it is cut short or of an unknown kind."""
        try:
            fields = json.loads(line)
            at, kind = datetime.fromisoformat(fields.pop("at")), _KINDS[fields.pop("kind")]
            if "usage" in fields:
                fields["usage"] = Usage(**fields["usage"])
            return cls(at, kind(**fields))
        except (ValueError, LookupError, TypeError, AttributeError):
            return None


def read_transcript(folder: Path) -> Iterator[TranscriptEntry]:
    """Yield the entries of the agent call that logged to `folder`, or nothing if none did."""
    if (folder / TRANSCRIPT_FILE).exists():
        with (folder / TRANSCRIPT_FILE).open("rb") as lines:
            yield from filter(None, map(TranscriptEntry.parse, lines))
