"""A script: a list of turns, of which the first that matches a request is played."""

import functools
import json
import threading
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import attrs

from gauntlet import AgentError, Fault, Turn, Usage, YamlNode, display_path, read_text, write_text
from gauntlet_scripted.tools import ScriptedCall


@attrs.frozen(kw_only=True)
class ScriptedTurn:
    """`run`, `step` and `call` are globs for those ids and keys; `prompt` is text in it."""

    run: str = "*"
    step: str = "*"
    call: str = "*"
    prompt: str = ""
    times: int | None = attrs.field(
        default=None, validator=attrs.validators.optional(attrs.validators.ge(1))
    )
    tools: list[ScriptedCall] = attrs.Factory(list)
    reply: str | dict[str, Any] = "Done."
    error: Fault | None = None
    usage: Usage | None = None

    def matches(self, turn: Turn) -> bool:
        step_names = (turn.step, turn.step.partition(".")[0])
        return (
            any(fnmatchcase(name, self.step) for name in step_names)
            and fnmatchcase(turn.key, self.call)
            and fnmatchcase(turn.env.get("GAUNTLET_RUN_ID", ""), self.run)
            and self.prompt in turn.prompt
        )

    @property
    def text(self) -> str:
        return self.reply if isinstance(self.reply, str) else json.dumps(self.reply)


_tally_lock = threading.Lock()


def load_script(path: Path) -> list[ScriptedTurn]:
    return _parsed(read_text(path), display_path(path))


@functools.lru_cache(maxsize=8)
def _parsed(text: str, origin: str) -> list[ScriptedTurn]:
    return YamlNode.parse(text, origin).read(list[ScriptedTurn])


def choose(script: str, turn: Turn) -> ScriptedTurn:
    """The turn to play. How often each was played is kept with the run, to outlast a drive."""
    tally_file = turn.scratch / "played.json"
    candidates = load_script(turn.checkout / script)
    with _tally_lock:
        tally = json.loads(tally_file.read_bytes()) if tally_file.exists() else {}
        for index, candidate in enumerate(candidates):
            name = f"{script}[{index}]"
            if candidate.matches(turn) and tally.get(name, 0) != candidate.times:
                write_text(tally_file, json.dumps(tally | {name: tally.get(name, 0) + 1}))
                return candidate
    raise AgentError("refused", f"{script} has no turn for the call {turn.key} of {turn.step}")
