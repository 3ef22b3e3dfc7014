"""The state of one step of a run."""

from datetime import datetime
from typing import Any, Literal

import attrs

from gauntlet import events
from gauntlet._contracts.errors import StopStatus
from gauntlet._contracts.results import Evidence, Revision
from gauntlet._contracts.usage import Usage

StepStatus = Literal["pending", "running", "done", "skipped"] | StopStatus


@attrs.frozen
class Feedback:
    """Why a step is being done again. `source` is the step that failed, or the user.

    `earlier` is feedback that the step had not yet acted on when this came.
    """

    kind: Literal["failure", "rejection", "response"]
    source: str
    text: str
    earlier: "Feedback | None" = None


@attrs.define
class Attempt:
    """One attempt at a step, with the worktree's revision at its `start` and its `end`."""

    started: datetime
    start: Revision
    ended: datetime | None = None
    end: Revision | None = None


@attrs.define
class StepMemory:
    """The results of a step's durable calls, by key. They are dropped when it starts again.

    `calls` are from `once`, `replies` from `agent`, `commits` from `commit` and `answers` from
    `ask`. `sessions` are the conversations that can be continued.
    """

    calls: dict[str, Any] = attrs.Factory(dict)
    replies: dict[str, str] = attrs.Factory(dict)
    sessions: dict[str, events.SessionOpened] = attrs.Factory(dict)
    commits: dict[str, str] = attrs.Factory(dict)
    answers: dict[str, events.Decided] = attrs.Factory(dict)
    approval: events.Decided | None = None


@attrs.define
class StepState:
    """The state of one step in one iteration.

    `label` names the iteration: its item's `id`, or else its number. `routes` counts the uses of
    `on_fail`. `allowed` and `denied` count its agents' tool calls. `first_attempt_of_pass` is the
    index of the first attempt since a document was last amended. `rolled_back` are the attempts
    that a rollback has undone.
    """

    planned: events.PlannedStep
    iteration: int | None = None
    label: str | None = None
    status: StepStatus = "pending"
    reason: str | None = None
    note: str = ""
    details: list[str] = attrs.Factory(list)
    attempts: list[Attempt] = attrs.Factory(list)
    evidence: Evidence | None = None
    first_attempt_of_pass: int = 0
    routes: int = 0
    feedback: Feedback | None = None
    usage: Usage = attrs.Factory(Usage)
    allowed: int = 0
    denied: int = 0
    warnings: list[str] = attrs.Factory(list)
    memory: StepMemory = attrs.Factory(StepMemory)
    rolled_back: list[Attempt] = attrs.Factory(list)

    @property
    def id(self) -> str:
        """The step's id in the pipeline."""
        return self.planned.id

    @property
    def key(self) -> str:
        """The step's unique name in the run, such as `implement.0`."""
        return step_key(self.id, self.iteration)

    @property
    def title(self) -> str:
        """The step as people see it, such as `implement[0]`."""
        return self.id if self.iteration is None else f"{self.id}[{self.iteration}]"

    @property
    def finished(self) -> bool:
        """Whether it is done or was skipped."""
        return self.status in ("done", "skipped")

    @property
    def duration_s(self) -> float:
        """The time spent in attempts that have ended, even if they were rolled back."""
        attempts = (*self.rolled_back, *self.attempts)
        return sum((a.ended - a.started).total_seconds() for a in attempts if a.ended)

    def end(self, status: StepStatus, at: datetime, revision: Revision | None) -> None:
        if self.status == "running":
            self.attempts[-1].ended, self.attempts[-1].end = at, revision
        self.status = status

    def reset(self, status: StepStatus) -> None:
        self.status, self.reason, self.note, self.details = status, None, "", []


def step_key(step_id: str, iteration: int | None) -> str:
    return step_id if iteration is None else f"{step_id}.{iteration}"
