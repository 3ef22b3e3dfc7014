"""The results of steps, checks and commands."""

from collections.abc import Sequence
from typing import Literal, Self

import attrs


@attrs.frozen
class Evidence:
    """What a step has checked about the worktree as it left it. An automatic gate relies on it.

    `kind` is a word such as `tests`, `acceptance` or `review`. `doubts` are reasons why a person
    should still look.
    """

    kind: str
    doubts: list[str] = attrs.Factory(list)


@attrs.frozen
class Done:
    """The result of a step that succeeded.

    `note` is one line. `details` are further lines, which the gate and the pull request show.
    """

    note: str
    details: Sequence[str] = ()
    evidence: Evidence | None = None


@attrs.frozen
class Precondition:
    """Something that must be true before work goes on. `problem` is None if it is."""

    description: str
    problem: str | None


@attrs.frozen
class Revision:
    """The exact content of a working tree: its `commit`, and a git `tree` if it has changes."""

    commit: str
    tree: str | None = None

    @property
    def dirty(self) -> bool:
        """Whether there are uncommitted changes."""
        return self.tree is not None

    @property
    def treeish(self) -> str:
        """The name to give git for this content, as in `git diff`."""
        return self.tree or self.commit


@attrs.frozen
class ProcessResult:
    """How a command ended: its `exit_code`, or None after a time-out, and its last 200 lines.

    If it failed, and the sandbox is the likely cause, `blocked` says so and names the remedy.
    """

    exit_code: int | None
    tail: tuple[str, ...]
    blocked: str | None = None

    @property
    def timed_out(self) -> bool:
        """Whether it was ended for taking too long."""
        return self.exit_code is None


@attrs.frozen
class Check:
    """One line of `gauntlet doctor`: what was checked, what was found, and how to fix it.

    A `blocker` would stop a run, and a `warning` would not.
    """

    status: Literal["ok", "warning", "blocker"]
    subject: str
    finding: str
    remedy: str | None = None

    @classmethod
    def blocked_by(cls, subject: str, problem: object) -> Self:
        """Return a blocker from an error message of the form `the problem; the remedy`."""
        finding, _, remedy = str(problem).rpartition("; ")
        return cls("blocker", subject, finding or remedy, remedy if finding else "fix that")
