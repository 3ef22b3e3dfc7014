"""One command that is being traced: its folder, its input and its effects."""

import os
import posixpath
from collections.abc import Sequence
from typing import Protocol

import attrs

from gauntlet_judge_policy.effects import (
    ANY_DEPTH,
    DOWNLOADED,
    UNKNOWN,
    Action,
    Doubt,
    Effect,
    FileAccess,
    Hazard,
    Mode,
)
from gauntlet_judge_policy.limits import Budget
from gauntlet_judge_policy.shell.state import Outcome, State

_STDIN = ("-", "/dev/stdin", "/dev/fd/0")


class Shell(Protocol):
    """The state that all commands of a tool call share. `files` has what the call itself wrote."""

    root: str
    scratch: str
    tool_folders: frozenset[str]
    confined: bool
    budget: Budget
    files: dict[str, str]
    jumps: list[State]
    has_removed: bool

    def script(self, text: str, state: State, stdin: str = "") -> Outcome: ...

    def command(self, action: Action, state: State, stdin: str) -> Outcome: ...


@attrs.define
class Invocation:
    shell: Shell
    action: Action
    state: State
    stdin: str
    output: str = UNKNOWN

    def record(self, *effects: Effect) -> None:
        self.action.effects += effects

    def doubt(self, doubt: Doubt = Doubt.UNRESOLVED) -> None:
        self.record(doubt)

    def hazard(self, name: str) -> None:
        self.record(Hazard(name, " ".join(self.action.words), tuple(self.state.locate("."))))

    def access(self, mode: Mode, path: str) -> None:
        if not path:
            return
        self.shell.budget.spend_on(path)
        for rank, located in enumerate(self.state.locate(path)):
            self.record(FileAccess(mode, located, certain=rank == 0))
        if mode in {"write", "replace", "remove"}:
            if mode != "write":
                self.shell.has_removed = True
            if self._key(path) in self.shell.files:
                self.store(path, "")

    def content(self, path: str) -> str:
        """Return the content of `path` if this tool call wrote it, or else UNKNOWN."""
        return self.stdin if path in _STDIN else self.shell.files.get(self._key(path), UNKNOWN)

    def take_stdin(self) -> str:
        """Return stdin and empty it, for a program that consumes it."""
        stdin, self.stdin = self.stdin or UNKNOWN, ""
        return stdin

    def exists(self, *paths: str) -> bool:
        """Whether any of `paths` exists."""
        return any(os.path.lexists(self.state.locate(path)[0]) for path in paths)

    def store(self, path: str, content: str) -> None:
        """Record a file's content. Keep the earlier content too, as this command may not run."""
        key = self._key(path)
        if key in self.shell.files:
            content = f"{self.shell.files[key]}\n{UNKNOWN}\n{content}"
        self.shell.budget.spend_on(content)
        self.shell.files[key] = content

    def substitute(self, words: Sequence[str], mark: str, value: str) -> list[str]:
        """Return `words` with `mark` replaced by `value`. The budget is charged first."""
        self.shell.budget.spend(sum(1 + word.count(mark) * len(value) // 200 for word in words))
        # A file name that is substituted into a script becomes code.
        if ANY_DEPTH in value and any(mark in word and " " in word for word in words):
            self.doubt()
        return [word.replace(mark, value) for word in words]

    def run_command(self, words: Sequence[str], state: State, stdin: str = "") -> Outcome:
        inner = Action(tuple(words))
        outcome = self.shell.command(inner, state, stdin)
        self.action.prose += inner.prose
        return outcome

    def run_script(self, script: str, state: State) -> Outcome:
        if DOWNLOADED in script:
            self.hazard("pipe-to-shell")
            return Outcome.of(state)
        # Its commands become actions of their own.
        self.action.prose.append(script)
        return self.shell.script(script, state, self.stdin)

    def _key(self, path: str) -> str:
        return posixpath.normpath(self.state.locate(path)[0])
