"""Describes what the rung thinks that a call does."""

import shlex
from collections.abc import Iterator, Sequence

from gauntlet_judge_policy.assessor import Concern
from gauntlet_judge_policy.effects import (
    Action,
    Doubt,
    FileAccess,
    Link,
    Mode,
    NetworkAccess,
    for_display,
)

_VERBS: dict[Mode, str] = {
    "look": "looks at",
    "read": "reads",
    "run": "runs",
    "use": "may read or write",
    "share": "links to",
    "write": "writes",
    "replace": "changes all of",
    "remove": "deletes",
}


def explain_action(tool: str, action: Action, concerns: Sequence[Concern]) -> Iterator[str]:
    """Yield a line with the command and its effects, then a line for each concern."""
    command = for_display(shlex.join(action.words)) or tool
    effects = "; ".join(dict.fromkeys(_effects(action)))
    yield f"{command}: {effects}" if effects else command
    for concern in dict.fromkeys(concerns):
        if isinstance(concern, Doubt):
            yield f"-> in doubt: {concern.value}"
        else:
            yield f"-> forbidden: {concern.name}"


def _effects(action: Action) -> Iterator[str]:
    for effect in action.effects:
        match effect:
            case FileAccess(mode, path):
                yield f"{_VERBS[mode]} {for_display(path)}"
            case NetworkAccess(host):
                yield f"contacts {for_display(host)}"
            case Link(path, target):
                yield f"makes {for_display(path)} a link to {for_display(target)}"
