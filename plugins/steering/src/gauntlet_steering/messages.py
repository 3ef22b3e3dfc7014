"""What people have said to a run's agents, with `tell` or with an approval."""

import time
import uuid
from collections.abc import Iterable
from typing import Literal

import attrs

from gauntlet import GauntletError, Run, UserMessage, digest, events
from gauntlet_steering.inbox import inbox, read_entry, write_entry

MAX_CHARS = 10_000
MAX_TOTAL_CHARS = 50_000

# No person wrote these. They are known by their text, which stored runs have too.
_CANNED_NOTES = ("by the demo, unread", "by the eval, unread")


@attrs.frozen(kw_only=True)
class Message:
    """`source` is the command that sent it, and `at` is a Unix time."""

    id: str
    source: Literal["tell", "approve"]
    at: float
    user: str
    text: str

    @property
    def for_agents(self) -> UserMessage:
        text = self.text
        if len(text) > MAX_CHARS:
            text = f"{text[:MAX_CHARS]}\n[The rest was too long, and is left out.]"
        return UserMessage(id=self.id, user=self.user, text=text)


def all_messages(run: Run) -> list[Message]:
    told = (read_entry(path, Message) for path in inbox(run).glob("message-*.json"))
    by_id = {message.id: message for message in (*told, *_notes(run.state.decisions))}
    return sorted(by_id.values(), key=lambda message: message.at)


def send(run: Run, user: str, text: str) -> None:
    if not text:
        raise GauntletError("the text is empty; say what the agents should know")
    if len(text) > MAX_CHARS:
        problem = f"the text has {len(text):,} characters, and the limit is {MAX_CHARS:,}"
        raise GauntletError(f"{problem}; shorten it, or put it in the PRD or the plan")
    if len(text) + sum(len(each.for_agents.text) for each in all_messages(run)) > MAX_TOTAL_CHARS:
        problem = f"the messages of a run may have {MAX_TOTAL_CHARS:,} characters in all"
        raise GauntletError(f"{problem}; put this one in the PRD or the plan")
    _leave(
        run, Message(id=uuid.uuid4().hex[:12], source="tell", at=time.time(), user=user, text=text)
    )


def share_notes(child: Run, decision: events.Decided) -> None:
    """The other children do not see this one's decisions, but they read the same inbox."""
    for note in _notes([decision]):
        _leave(child, note)


def cut_notes_warning(run: Run) -> str | None:
    if all(len(note.text) <= MAX_CHARS for note in _notes(run.state.decisions)):
        return None
    return (
        f"agents get only the first {MAX_CHARS:,} characters of an approval's notes; "
        f"send the rest with `gauntlet tell {run.slug}`"
    )


def _leave(run: Run, message: Message) -> None:
    write_entry(inbox(run) / f"message-{message.id}.json", message)


def _notes(decisions: Iterable[events.Decided]) -> list[Message]:
    return [
        Message(
            # A phase that is built again uses the ids of its decisions again.
            id=digest(f"{each.id} {each.at.timestamp()}")[-12:],
            source="approve",
            at=each.at.timestamp(),
            user=each.user,
            text=text,
        )
        for each in decisions
        if each.kind == "approve" and (text := each.text.strip()) and text not in _CANNED_NOTES
    ]
