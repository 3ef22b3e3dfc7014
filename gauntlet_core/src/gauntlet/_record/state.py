"""A run's state: a pure fold of its events, each applied in constant time."""

from datetime import datetime
from itertools import chain, groupby
from typing import Any, Literal

import attrs

from gauntlet import events
from gauntlet._agents.adapter import Usage
from gauntlet._drive.step import Evidence
from gauntlet._errors import StopStatus
from gauntlet._workspace.git import Revision

StepStatus = Literal["pending", "running", "done", "skipped"] | StopStatus


@attrs.frozen
class Feedback:
    """Why a step is being done again. `source` is the step that failed, or the person.

    A response adds to the `earlier` feedback that the step had yet to act on.
    """

    kind: Literal["failure", "rejection", "response"]
    source: str
    text: str
    earlier: "Feedback | None" = None


@attrs.define
class Attempt:
    """One go at a step, with the worktree at its `start` and at its `end`."""

    started: datetime
    start: Revision
    ended: datetime | None = None
    end: Revision | None = None


@attrs.define
class Memory:
    """What a step finds again on resume, by key. It is dropped when the step starts afresh."""

    calls: dict[str, Any] = attrs.Factory(dict)
    replies: dict[str, str] = attrs.Factory(dict)
    sessions: dict[str, events.SessionOpened] = attrs.Factory(dict)
    commits: dict[str, str] = attrs.Factory(dict)
    answers: dict[str, events.Decided] = attrs.Factory(dict)
    approval: events.Decided | None = None


@attrs.define
class StepState:
    """One step in one iteration. `label` names the iteration: its item's `id`, or its number."""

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
    memory: Memory = attrs.Factory(Memory)

    @property
    def id(self) -> str:
        return self.planned.id

    @property
    def key(self) -> str:
        return step_key(self.id, self.iteration)

    @property
    def title(self) -> str:
        """The step as people see it, such as `implement[0]`."""
        return self.id if self.iteration is None else f"{self.id}[{self.iteration}]"

    @property
    def finished(self) -> bool:
        return self.status in ("done", "skipped")

    @property
    def duration_s(self) -> float:
        """The time spent in attempts that have ended."""
        return sum((a.ended - a.started).total_seconds() for a in self.attempts if a.ended)


def step_key(step_id: str, iteration: int | None) -> str:
    return step_id if iteration is None else f"{step_id}.{iteration}"


class RunState:
    """Everything that is known about a run. Treat it as read-only."""

    def __init__(self, start: events.RunStarted) -> None:
        self.start = start
        self.updated = start.at
        self.worktree = start.worktree
        self.driver: events.DriveStarted | None = None
        self.current: StepState | None = None
        self.stop: events.Stopped | None = None
        # The unattended resumes since a person acted or the run got further, and when that was.
        self.futile_resumes = 0
        self.last_progress = start.at
        self._last_stop: tuple[object, ...] | None = None
        self.incomplete_rollback: events.RolledBack | None = None
        self.ended: events.RunEnded | None = None
        self.closed: events.RunClosed | None = None
        self.last_commit = start.base_commit
        self.commits: list[events.Committed] = []
        self.decisions: list[events.Decided] = []
        self.documents: dict[str, list[events.DocumentSynced]] = {}
        self.approved: dict[str, str] = {}
        self.warnings: list[str] = []
        self.usage: dict[str, Usage] = {}
        self.session_usage: dict[str, Usage] = {}
        self.scripted: set[str] = set()
        self.loops: dict[str, events.LoopEntered] = {}
        self.added: list[events.StageAdded] = []
        self._steps = {planned.id: StepState(planned) for planned in start.steps}

    @property
    def steps(self) -> list[StepState]:
        """Every step in running order, with each loop that has been entered unrolled."""
        ordered: list[StepState] = []
        for loop, group in groupby(self.start.steps, lambda planned: self.loops.get(planned.id)):
            ids = [planned.id for planned in group]
            iterations = range(len(loop.labels)) if loop else [None]
            ordered += (self._steps[step_key(id_, n)] for n in iterations for id_ in ids)
        for stage in self.added:
            # By id, if the step is one of a loop that had not been entered.
            later = (n for n, step in enumerate(ordered) if stage.before in (step.key, step.id))
            place = next(later, len(ordered))
            ordered[place:place] = (self._steps[planned.id] for planned in stage.steps)
        return ordered

    @property
    def bases(self) -> list[str]:
        """The commits of the base branch that the run has built on, the present one last."""
        return [self.start.base_commit, *(each.merged for each in self.commits if each.merged)]

    @property
    def totals(self) -> Usage:
        return sum(self.usage.values(), Usage())

    def step(self, key: str) -> StepState:
        return self._steps[key]

    def find_step(self, name: str) -> StepState | None:
        """By its key or its title, or by its id for the latest iteration that has begun."""
        named = [step for step in self.steps if name in (step.id, step.key, step.title)]
        return next(
            (step for step in reversed(named) if step.attempts), named[0] if named else None
        )

    def leading_to(self, step: StepState) -> list[StepState]:
        """The steps of this pass through `step`'s stage, up to and including `step`."""
        own_loop = self.loops.get(step.id)
        keys: list[str] = []
        for planned in chain(self.start.steps, *(stage.steps for stage in self.added)):
            if planned.stage == step.planned.stage:
                loop = self.loops.get(planned.id)
                if loop is own_loop:
                    keys.append(step_key(planned.id, step.iteration))
                else:
                    iterations = range(len(loop.labels)) if loop else [None]
                    keys += (step_key(planned.id, n) for n in iterations)
            if planned.id == step.id:
                break
        return [self._steps[key] for key in keys]

    def base_commit(self, step: StepState) -> str:
        """The commit at which this pass through a begun step's stage began."""
        steps = self.leading_to(step)
        # After an amendment, only the steps that it sent back belong to the pass.
        steps = [each for each in steps if each.first_attempt_of_pass] or steps
        attempts = (attempt for s in steps for attempt in s.attempts[s.first_attempt_of_pass :])
        return next(attempts).start.commit

    def apply(self, event: events.Event) -> None:
        self._apply_to_lifecycle(event)
        self._apply_to_streak(event)
        self._apply_to_documents(event)
        self._apply_to_history(event)
        self._apply_to_steps(event)
        self._apply_to_memory(event)
        self.updated = event.at

    def _apply_to_lifecycle(self, event: events.Event) -> None:
        match event:
            case events.DriveStarted():
                self.driver, self.stop = event, None
            case events.DriveEnded():
                self.driver = None
            case events.Stopped():
                self.stop, self.incomplete_rollback = event, None
                self.last_commit = event.revision.commit if event.revision else self.last_commit
            case events.RunEnded():
                self.ended, self.stop, self.driver = event, None, None
            case events.RunClosed():
                self.closed = event
            case events.WorktreeMoved():
                self.worktree = event.path
            case events.StageAdded():
                self._add_stage(event)
            case events.RolledBack():
                self._roll_back(event)

    def _apply_to_streak(self, event: events.Event) -> None:
        match event:
            case events.DriveStarted(unattended=True):
                self.futile_resumes += 1
            case events.Stopped():
                gist = (event.step, event.status, event.reason, event.revision)
                if gist != self._last_stop:
                    self.futile_resumes, self.last_progress, self._last_stop = 0, event.at, gist
            case events.DriveStarted() | events.TurnEnded(reply=str()) | events.StepFinished():
                self.futile_resumes, self.last_progress = 0, event.at

    def _apply_to_documents(self, event: events.Event) -> None:
        match event:
            case events.DocumentAdded():
                self.documents.setdefault(event.name, [])
            case events.DocumentSynced():
                self.documents.setdefault(event.name, []).append(event)
                if event.name in self.start.approved:
                    self.approved[event.name] = event.hash
            case events.Decided(kind="approve"):
                self.approved |= event.documents
            case events.Decided(kind="accept_artifacts"):
                self.approved |= {n: h for n, h in event.documents.items() if n in self.approved}
            case events.Amended():
                del self.approved[event.name]
                self._redo(event.redo, None)
                for step in map(self.step, event.redo):
                    step.first_attempt_of_pass = len(step.attempts)

    def _apply_to_history(self, event: events.Event) -> None:
        match event:
            case events.Warned():
                self.warnings.append(event.message)
                if event.step:
                    self._steps[event.step].warnings.append(event.message)
            case events.Committed():
                self.commits.append(event)
                self.last_commit = event.sha
            case events.Decided():
                self.decisions.append(event)
            case events.TurnStarted(scripted=True):
                self.scripted.add(event.profile)
            case events.TurnEnded():
                self.usage[event.profile] = self.usage.get(event.profile, Usage()) + event.usage
                if event.session and event.session_usage:
                    self.session_usage[event.session] = event.session_usage

    def _apply_to_steps(self, event: events.Event) -> None:
        match event:
            case events.LoopEntered():
                self._unroll(event)
            case events.DriveStarted() | events.RunEnded():
                if self.current and self.current.status == "running":
                    # Its driver died, at some time after the last event.
                    self._end(self.current, "interrupted", self.updated, None)
            case events.StepStarted():
                step = self.current = self._steps[event.step]
                step.status, step.reason, step.note, step.details = "running", None, "", []
                step.attempts.append(Attempt(event.at, event.revision))
            case events.StepFinished():
                step = self._steps[event.step]
                self._end(step, event.status, event.at, event.revision)
                step.note, step.details, step.feedback = event.note, event.details, None
                step.evidence = event.evidence
            case events.Stopped(step=str(key)):
                step = self._steps[key]
                self._end(step, event.status, event.at, event.revision)
                step.reason, step.note, step.details = event.reason, event.message, event.details
            case events.Routed():
                step = self._steps[event.step]
                self._end(step, "failed", event.at, event.revision)
                step.routes += 1
                text = "\n".join([event.message, *event.details])
                self._redo(event.redo, Feedback("failure", step.id, text))
            case events.Decided(redo=[_, *_]):
                kind: Literal["rejection", "response"]
                kind = "rejection" if event.kind == "reject" else "response"
                earlier = self._steps[event.redo[0]].feedback
                self._redo(event.redo, Feedback(kind, event.user, event.text, earlier))
            case events.TurnEnded():
                step = self._steps[event.step]
                step.usage += event.usage
                step.allowed += event.allowed
                step.denied += event.denied

    def _apply_to_memory(self, event: events.Event) -> None:
        match event:
            case events.CallRecorded():
                self._steps[event.step].memory.calls[event.key] = event.value
            case events.Committed():
                self._steps[event.step].memory.commits[event.key] = event.sha
            case events.SessionOpened():
                self._steps[event.step].memory.sessions[event.key] = event
            case events.TurnEnded():
                memory = self._steps[event.step].memory
                if event.reply is not None:
                    memory.replies[event.key] = event.reply
                if not event.continuable:
                    memory.sessions.pop(event.key, None)
            case events.Decided(kind="approve"):
                self._steps[event.step].memory.approval = event
            case events.Decided(question=str(question)):
                self._steps[event.step].memory.answers[question] = event
            case events.DocumentSynced(source="hand_edit") if self.current:
                for step in self.leading_to(self.current):
                    if step.status == "done" and event.name in step.planned.rechecks:
                        step.status, step.memory = "pending", Memory()
            case events.Stopped(step=str(key), status="failed") | events.Rewound(step=key):
                self._steps[key].memory = Memory()

    def _roll_back(self, rollback: events.RolledBack) -> None:
        """What the steps have spent stays spent."""
        for step in map(self.step, rollback.redo):
            self._steps[step.key] = StepState(
                step.planned, step.iteration, step.label, usage=step.usage
            )
        forgotten = set(rollback.redo)
        self.commits = [commit for commit in self.commits if commit.step not in forgotten]
        self.current = next(step for step in reversed(self.steps) if step.attempts)
        self.ended, self.driver, self.incomplete_rollback = None, None, rollback
        kept = f"what came after it is kept as {rollback.snapshot}"
        message = f"rolled back to the end of {rollback.phase}; {kept}"
        self.stop = events.Stopped(
            at=rollback.at, step=None, status="parked", reason="waiting", message=message
        )

    def _add_stage(self, stage: events.StageAdded) -> None:
        self.added.append(stage)
        self._steps |= {planned.id: StepState(planned) for planned in stage.steps}
        self.ended, self.stop = None, None
        if stage.before:
            self._redo([stage.before], self._steps[stage.before].feedback)

    def _unroll(self, loop: events.LoopEntered) -> None:
        for step_id in loop.ids:
            self.loops[step_id] = loop
            for iteration, label in enumerate(loop.labels):
                fresh = StepState(self._steps[step_id].planned, iteration)
                self._steps.setdefault(fresh.key, fresh).label = label

    def _end(
        self, step: StepState, status: StepStatus, at: datetime, revision: Revision | None
    ) -> None:
        if step.status == "running":
            step.attempts[-1].ended, step.attempts[-1].end = at, revision
        step.status = status
        if revision:
            self.last_commit = revision.commit

    def _redo(self, keys: list[str], feedback: Feedback | None) -> None:
        for key in keys:
            step = self._steps[key]
            step.status, step.reason, step.note, step.details = "pending", None, "", []
            step.memory = Memory()
        self._steps[keys[0]].feedback = feedback
