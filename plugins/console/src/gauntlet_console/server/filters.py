"""Jinja filters for the console's templates."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from markupsafe import Markup, escape

from gauntlet import Usage
from gauntlet.formatting import as_on_a_terminal, format_duration, plural, step_name
from gauntlet.status import situation_in_words
from gauntlet_console.evidence.highlighting import highlighted, visible
from gauntlet_console.evidence.markdown import render
from gauntlet_console.evidence.transcripts import fields

_STATES = {
    "in_progress": ("Running", "busy"),
    "parked_gate": ("Awaits approval", "ask"),
    "parked_for_response": ("Awaits a decision", "ask"),
    "parked_artifact_invalid": ("A file is invalid", "ask"),
    "parked_waiting": ("Waiting", "ask"),
    "parked_usage_limit": ("Usage limit", "ask"),
    "parked_usage_window": ("Usage window", "ask"),
    "parked_provider_unavailable": ("Outage", "ask"),
    "wedged": ("Wedged", "bad"),
    "unmerged": ("Done, not merged", "ask"),
    "published": ("Published", "ask"),
    "orphaned": ("Driver died", "bad"),
    "indeterminate": ("On another machine", "idle"),
    "unknown": ("Damaged", "bad"),
}
_TONES = {
    "good": ("done", "fixed", "resolved", "allow", "passed"),
    "busy": ("running",),
    "ask": ("parked", "interrupted", "major", "partially_resolved", "deferred", "waived"),
    "bad": ("failed", "halted", "open", "blocking", "unresolved", "regression_introduced", "deny"),
}


def finalize(value: object) -> object:
    """Applied to every printed value. None becomes empty, and hidden characters are shown."""
    if value is None:
        return ""
    return visible(value) if type(value) is str else value


def label(word: str) -> str:
    return _STATES[word][0] if word in _STATES else word.replace("_", " ").capitalize()


def tone(word: str) -> str:
    """The CSS class that gives a state or verdict its colour."""
    if word in _STATES:
        return _STATES[word][1]
    return next((name for name, words in _TONES.items() if word in words), "idle")


def tokens(usage: Usage) -> str:
    return f"{usage.input_tokens + usage.output_tokens:,}"


def code(text: str, language: str) -> Markup:
    return Markup("\n").join(highlighted(text.split("\n"), language=language))


def timestamp(moment: datetime | str, pattern: str = "%d %b %H:%M") -> Markup:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    template = Markup('<time datetime="{}">{}</time>')
    return template.format(moment.isoformat(), moment.astimezone().strftime(pattern))


def inline_code(text: str) -> Markup:
    """Escape the text, and mark anything between backticks as code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(visible(text)))))


def sentence(text: str) -> str:
    """Capitalise the text, unless it starts with a file name, and end it with a full stop."""
    if text.partition(" ")[0].isalpha():
        text = text[:1].upper() + text[1:]
    return text if text.endswith((".", "?", "!")) else text + "."


_OWN = (label, tone, tokens, code, timestamp, inline_code, sentence)
FILTERS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (*_OWN, plural, step_name, fields, as_on_a_terminal)},
    "duration": format_duration,
    "in_words": situation_in_words,
    "markdown": render,
}
