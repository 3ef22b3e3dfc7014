"""What is known about the shell at a point in a script."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping

import attrs

from gauntlet_judge_policy.effects import UNKNOWN

# The test commands that `gauntlet init` writes name this variable, which agents do not get.
REPORT_VARIABLE = "GAUNTLET_JUNIT_REPORT"

_MAX_FOLDERS = 6


@attrs.frozen
class State:
    """`folders` are where the shell may be; the first is where it is if every `cd` worked.

    After an `exit` the state is not `reachable`. Later commands are still judged.
    """

    folders: tuple[str, ...]
    variables: Mapping[str, str]
    reachable: bool = True

    @property
    def folder(self) -> str:
        return self.folders[0] if len(self.folders) == 1 else UNKNOWN

    def value(self, name: str) -> str:
        return self.folder if name == "PWD" else self.variables.get(name, UNKNOWN)

    def assign(self, name: str, value: str) -> State:
        return attrs.evolve(self, variables={**self.variables, name: value})

    def restore(self, names: Iterable[str], earlier: State) -> State:
        """Return this state, with the values that the variables `names` had `earlier`."""
        restored = {name: earlier.value(name) for name in names}
        return attrs.evolve(self, variables={**self.variables, **restored})

    def locate(self, path: str) -> tuple[str, ...]:
        """The absolute paths that `path` may mean, the likeliest first."""
        if path.startswith(UNKNOWN):
            return (path,)
        return tuple(dict.fromkeys(posixpath.join(folder, path) for folder in self.folders))

    def enter(self, path: str) -> State:
        return attrs.evolve(self, folders=self.locate(path))

    def inherited(self) -> State:
        """The state of a new shell. Which variables were exported to it is not tracked."""
        names = ("HOME", "TMPDIR", REPORT_VARIABLE)
        return State(self.folders, {name: self.value(name) for name in names})

    def merge(self, other: State) -> State:
        """Return what is true after either of two branches."""
        if other is self or self.reachable != other.reachable:
            return self if self.reachable else other
        folders = tuple(dict.fromkeys(self.folders + other.folders))
        if len(folders) > _MAX_FOLDERS:
            folders = (*folders[: _MAX_FOLDERS - 1], UNKNOWN)
        variables = dict(self.variables.items() & other.variables.items())
        return State(folders, variables, self.reachable)


@attrs.frozen
class Outcome:
    """The states after a statement, and what it printed."""

    succeeded: State
    failed: State
    output: str = UNKNOWN

    @classmethod
    def of(cls, state: State, output: str = UNKNOWN) -> Outcome:
        return cls(state, state, output)

    @property
    def state(self) -> State:
        return self.succeeded.merge(self.failed)
