"""What people have said to a run's agents, with `tell` or with an approval."""

import secrets
import time
from typing import Literal

import attrs

from gauntlet import GauntletError, Run, UserMessage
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
    return sorted([*told, *_approval_notes(run)], key=lambda message: message.at)


def send(run: Run, user: str, text: str) -> None:
    if not text:
        raise GauntletError("the text is empty; say what the agents should know")
    if len(text) > MAX_CHARS:
        problem = f"the text has {len(text):,} characters, and the limit is {MAX_CHARS:,}"
        raise GauntletError(f"{problem}; shorten it, or put it in the PRD or the plan")
    if len(text) + sum(len(each.for_agents.text) for each in all_messages(run)) > MAX_TOTAL_CHARS:
        problem = f"the messages of a run may have {MAX_TOTAL_CHARS:,} characters in all"
        raise GauntletError(f"{problem}; put this one in the PRD or the plan")
    message = Message(id=secrets.token_hex(6), source="tell", at=time.time(), user=user, text=text)
    write_entry(inbox(run) / f"message-{message.id}.json", message)


def cut_notes_warning(run: Run) -> str | None:
    if all(len(note.text) <= MAX_CHARS for note in _approval_notes(run)):
        return None
    return (
        f"agents get only the first {MAX_CHARS:,} characters of an approval's notes; "
        f"send the rest with `gauntlet tell {run.slug}`"
    )


def _approval_notes(run: Run) -> list[Message]:
    return [
        Message(id=each.id, source="approve", at=each.at.timestamp(), user=each.user, text=text)
        for each in run.state.decisions
        if each.kind == "approve" and (text := each.text.strip()) and text not in _CANNED_NOTES
    ]
