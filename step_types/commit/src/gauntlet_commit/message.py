"""The form of a phase's commit message: `P1: summary`, a blank line, and a body."""

import re

from gauntlet import one_line, printable

MAX_HEADER = 100

LABEL = re.compile(r"(P\d+|PRD|PLAN|REVIEW)(?:\.r?\d+)?: *")


def has_label(message: str, label: str) -> bool:
    """In either commit style: `P1: Add a flag`, or `feat: add a flag (P1)`."""
    header = message.partition("\n")[0]
    return header.startswith(f"{label}:") or header.endswith(f" ({label})")


def check_message(message: str, label: str) -> None:
    """Raise `ValueError`, saying what to change, if the message has the wrong form."""
    header, body = _split(message)
    if not re.match(rf"{re.escape(label)}: \S", header):
        raise ValueError(f"the first line must be `{label}: ` and a summary, with nothing before")
    if len(header) > MAX_HEADER:
        raise ValueError(f"the first line has {len(header)} characters; {MAX_HEADER} is the limit")
    if not body:
        raise ValueError("the body is missing; after a blank line, say what changed and why")


def repair_message(draft: str, label: str, *, summary: str, body: str) -> str:
    """Return a valid message for any draft. `summary` and `body` replace missing parts."""
    header, drafted_body = _split(draft)
    prefix = LABEL.match(header)
    drafted = header[prefix.end() :] if prefix else header.removeprefix(f"{label}:").strip()
    whole = f"{label}: {drafted or summary}"
    shortened = one_line(whole, MAX_HEADER)
    overflow = f"{one_line(whole, 2000)}\n\n" if len(whole) > MAX_HEADER else ""
    return f"{shortened}\n\n{overflow}{drafted_body or body}"


def _split(message: str) -> tuple[str, str]:
    text = printable(message).strip()
    if text.startswith("```") and text.endswith("```"):
        text = text.partition("\n")[2].removesuffix("```").strip()
    header, _, body = text.partition("\n")
    return header.strip(), body.strip()
