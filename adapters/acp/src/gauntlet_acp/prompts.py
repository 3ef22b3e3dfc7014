"""What the protocol has no field for, and so goes in the prompt."""

import json
from collections.abc import Iterable, Sequence

from gauntlet import Turn, fenced

# Agents take a prompt that begins with `/` for one of their own commands.
_TASK = "# Your task"
_SCHEMA = (
    "# The form of your final reply\n\n"
    "A program reads your last message. Make it one JSON object that matches the schema below, "
    "with every required key and no text around it."
)
_HIDDEN = (
    "These paths of the working tree are hidden from you, because they would configure the program "
    "that you run in: {}. They are unchanged, so leave them alone. Git may show them as deleted, "
    "or fail on them; if so, give `git diff` two commits, or the paths that you want."
)
_DENIED = (
    "The calls below were not cancelled by a person. They were denied by the judge that checks "
    "every call, for the reasons given. Do not try to get the same effect by another route, "
    "unless the reason suggests one. Nobody is there to answer questions, so go on with the task "
    "as far as you can. Then give your final reply in full, in the form that was asked for, even "
    "if you have given it before."
)


def task(turn: Turn, context: Iterable[str]) -> str:
    """`context` is what a conversation is told once, before its first task."""
    sections = [*filter(None, context), _TASK, turn.prompt]
    if turn.schema:
        sections += [_SCHEMA, fenced("The schema", json.dumps(turn.schema))]
    return "\n\n".join(sections)


def hidden(names: Sequence[str]) -> str:
    return _HIDDEN.format(", ".join(names)) if names else ""


def denied(denials: Sequence[tuple[str, str]]) -> str:
    """Each denial is a call and the reason."""
    sections = (fenced("A denied call", f"{call}\n\nReason: {reason}") for call, reason in denials)
    return "\n\n".join([_DENIED, *sections])
