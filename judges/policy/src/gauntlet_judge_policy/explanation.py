"""How the rung reads a call, for people."""

import shlex
from collections.abc import Iterator, Sequence

from gauntlet_judge_policy.assessor import Concern
from gauntlet_judge_policy.effects import Action, Contact, Doubt, Link, Mode, Touch, shown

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


def explained(tool: str, action: Action, concerns: Sequence[Concern]) -> Iterator[str]:
    """The command, then what it would do, then what stands against it."""
    command = shown(shlex.join(action.words)) or tool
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
            case Touch(mode, path):
                yield f"{_VERBS[mode]} {shown(path)}"
            case Contact(host):
                yield f"contacts {shown(host)}"
            case Link(path, target):
                yield f"makes {shown(path)} a link to {shown(target)}"
