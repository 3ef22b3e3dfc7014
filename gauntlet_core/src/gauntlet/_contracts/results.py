"""The results of steps, checks and commands."""

from collections.abc import Sequence
from typing import Literal, Self

import attrs


@attrs.frozen
class Evidence:
    """What a step has shown about the worktree as it left it, for a gate to rely on.

    `kind` is such as `tests`, `acceptance` or `review`. `doubts` are reasons for a person to look.
    """

    kind: str
    doubts: list[str] = attrs.Factory(list)


@attrs.frozen
class Done:
    """A step's result: one line, and further lines for the gate and the PR draft."""

    note: str
    details: Sequence[str] = ()
    evidence: Evidence | None = None


@attrs.frozen
class Precondition:
    """Something that must hold before work goes on. `problem` is None if it does."""

    description: str
    problem: str | None


@attrs.frozen
class Revision:
    """The exact content of a working tree: its commit and, if it is dirty, a git `tree` of it."""

    commit: str
    tree: str | None = None

    @property
    def dirty(self) -> bool:
        return self.tree is not None

    @property
    def treeish(self) -> str:
        """A name by which git can compare this content with other."""
        return self.tree or self.commit


@attrs.frozen
class ProcessResult:
    """`exit_code` is None after a time-out. `tail` is the last 200 lines that went to the log."""

    exit_code: int | None
    tail: tuple[str, ...]

    @property
    def timed_out(self) -> bool:
        return self.exit_code is None


@attrs.frozen
class Check:
    """One thing that was looked at. A `blocker` would stop a run, and a `warning` would not."""

    status: Literal["ok", "warning", "blocker"]
    subject: str
    finding: str
    remedy: str | None = None

    @classmethod
    def blocked_by(cls, subject: str, problem: object) -> Self:
        """From a message in Gauntlet's usual form: the problem, a semicolon, and its remedy."""
        finding, _, remedy = str(problem).rpartition("; ")
        return cls("blocker", subject, finding or remedy, remedy if finding else "mend that")
