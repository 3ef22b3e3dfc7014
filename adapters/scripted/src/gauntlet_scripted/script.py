"""Loads a script, which is a list of turns. The first turn that matches a request is run."""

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
    """One turn. `run`, `step` and `call` are globs; `prompt` is text that the prompt must have."""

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


_counts_lock = threading.Lock()


def load_script(path: Path) -> list[ScriptedTurn]:
    return _parsed(read_text(path), display_path(path))


@functools.lru_cache(maxsize=8)
def _parsed(text: str, origin: str) -> list[ScriptedTurn]:
    return YamlNode.parse(text, origin).read(list[ScriptedTurn])


def choose(script: str, turn: Turn) -> ScriptedTurn:
    """Return the turn to run. Use counts are stored with the run, so they survive a resume."""
    counts_file = turn.scratch / "played.json"
    candidates = load_script(turn.checkout / script)
    with _counts_lock:
        counts = json.loads(counts_file.read_bytes()) if counts_file.exists() else {}
        for index, candidate in enumerate(candidates):
            name = f"{script}[{index}]"
            if candidate.matches(turn) and counts.get(name, 0) != candidate.times:
                write_text(counts_file, json.dumps(counts | {name: counts.get(name, 0) + 1}))
                return candidate
    raise AgentError("refused", f"{script} has no turn for the call {turn.key} of {turn.step}")
