"""A run's state, which is built by applying its events in order."""

from datetime import datetime
from functools import singledispatchmethod
from itertools import chain, groupby
from typing import Literal

from gauntlet import events
from gauntlet._contracts.findings import Finding
from gauntlet._contracts.results import Revision
from gauntlet._contracts.usage import Usage
from gauntlet._record.journal import from_record
from gauntlet._record.step_state import Attempt, Feedback, StepMemory, StepState, step_key


class RunState:
    """All that a run's journal says. Treat it as read-only.

    `start`, `driver`, `stop`, `ended` and `closed` are the events that set each of those, or None.
    `current` is the step that started last. `approved` has the hash of each approved document,
    `usage` is by profile, and `scripted` names the profiles that used no model. `futile_resumes`
    counts the automatic resumes since `last_progress`. `told` has people's messages by id.
    `children` are the child runs under way, and `joined` those whose work is on the branch, in that
    order; both are by label. `fallbacks` are the switches from one profile to another, and `turns`
    the starts and ends of agents' turns. `setting_up` has the set-up commands under way, by tree.
    """

    def __init__(self, start: events.RunStarted) -> None:
        self.start = start
        self.updated: datetime = start.at
        self.worktree = start.worktree
        self.driver: events.DriveStarted | None = None
        self.current: StepState | None = None
        self.stop: events.Stopped | None = None
        # The unattended resumes since a person acted or the run got further, and when that was.
        self.futile_resumes: int = 0
        self.last_progress: datetime = start.at
        self._last_stop: tuple[object, ...] | None = None
        self.incomplete_rollback: events.RolledBack | None = None
        self.ended: events.RunEnded | None = None
        self.closed: events.RunClosed | None = None
        self.last_commit: str = start.base_commit
        self.commits: list[events.Committed] = []
        self.decisions: list[events.Decided] = []
        self.told: dict[str, events.Told] = {}
        self.documents: dict[str, list[events.DocumentSynced]] = {}
        self.approved: dict[str, str] = {}
        self.warnings: list[str] = []
        self.usage: dict[str, Usage] = {}
        self.session_usage: dict[str, Usage] = {}
        self.fallbacks: list[events.FellBack] = []
        self.turns: list[events.TurnStarted | events.TurnEnded] = []
        self.setting_up: dict[str, events.SetUpStarted] = {}
        self.scripted: set[str] = set()
        self.unconfined: set[str] = set()
        self.online: set[str] = set()
        self.partly_judged: set[str] = set()
        # Whether commands were confined, by each summary that a drive has given of its sandbox.
        self.sandboxes: dict[str, bool] = {}
        self.loops: dict[str, events.LoopEntered] = {}
        # By the key of the step that failed with them, until a review takes them up.
        self.findings: dict[str, list[Finding]] = {}
        self.added: list[events.StageAdded] = []
        self.children: dict[str, events.ChildStarted] = {}
        self.joined: dict[str, events.ChildEnded] = {}
        self._steps = {planned.id: StepState(planned) for planned in start.steps}

    @property
    def steps(self) -> list[StepState]:
        """Every step in running order. A loop that has started has its steps once for each item."""
        ordered: list[StepState] = []
        for loop, group in groupby(self.start.steps, lambda planned: self.loops.get(planned.id)):
            ids = [planned.id for planned in group]
            iterations = range(len(loop.labels)) if loop else [None]
            if loop and (parent := self.start.parent):
                iterations = range(parent.iteration, parent.iteration + 1)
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
        """The usage of all profiles together."""
        return sum(self.usage.values(), Usage())

    def step(self, key: str) -> StepState:
        """Return the step with this `key`. Raises `KeyError` if there is none."""
        return self._steps[key]

    def find_step(self, name: str) -> StepState | None:
        """Return the step with this key, title or id, or None. An id finds its latest iteration."""
        named = [step for step in self.steps if name in (step.id, step.key, step.title)]
        return next(
            (step for step in reversed(named) if step.attempts), named[0] if named else None
        )

    def leading_to(self, step: StepState) -> list[StepState]:
        """Return the steps of the same stage and iteration as `step`, up to and including it."""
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
        """Return the commit at which the stage and iteration of a started `step` began."""
        steps = self.leading_to(step)
        # After an amendment, only the steps that it sent back belong to the pass.
        steps = [each for each in steps if each.first_attempt_of_pass] or steps
        attempts = (attempt for s in steps for attempt in s.attempts[s.first_attempt_of_pass :])
        return next(attempts).start.commit

    def apply(self, event: events.Event) -> None:
        self._handle(event)
        self.updated = event.at

    @singledispatchmethod
    def _handle(self, event: events.Event) -> None:
        """Each kind of event that changes the state has one handler below."""

    @_handle.register
    def _drive_started(self, event: events.DriveStarted) -> None:
        stop, self.driver, self.stop, self.setting_up = self.stop, event, None, {}
        self.sandboxes[event.sandbox] = event.confined
        self._interrupt_running_step()
        by_hand = stop and stop.child and stop.reason not in ("usage_limit", "provider_unavailable")
        if event.unattended and not by_hand:
            self.futile_resumes += 1
        else:
            self._note_progress(event)

    @_handle.register
    def _drive_ended(self, _: events.DriveEnded) -> None:
        self.driver = None

    @_handle.register
    def _worktree_moved(self, event: events.WorktreeMoved) -> None:
        self.worktree = event.path

    @_handle.register
    def _stage_added(self, event: events.StageAdded) -> None:
        self.added.append(event)
        self._steps |= {planned.id: StepState(planned) for planned in event.steps}
        self.ended, self.stop = None, None
        if event.before:
            self._redo([event.before], self._steps[event.before].feedback)

    @_handle.register
    def _loop_entered(self, event: events.LoopEntered) -> None:
        for step_id in event.ids:
            self.loops[step_id] = event
            for iteration, label in enumerate(event.labels):
                fresh = StepState(self._steps[step_id].planned, iteration)
                self._steps.setdefault(fresh.key, fresh).label = label

    @_handle.register
    def _step_started(self, event: events.StepStarted) -> None:
        self.current = self._steps[event.step]
        self.current.reset("running")
        self.current.attempts.append(Attempt(event.at, event.revision))

    @_handle.register
    def _progressed(self, event: events.Progressed) -> None:
        self._steps[event.step].note = event.message

    @_handle.register
    def _set_up_started(self, event: events.SetUpStarted) -> None:
        self.setting_up[event.tree] = event

    @_handle.register
    def _set_up_ended(self, event: events.SetUpEnded) -> None:
        self.setting_up.pop(event.tree, None)

    @_handle.register
    def _step_finished(self, event: events.StepFinished) -> None:
        step = self._steps[event.step]
        step.end(event.status, event.at, event.revision)
        step.note, step.details, step.evidence = event.note, event.details, event.evidence
        step.feedback = None
        self._note_revision(event.revision)
        self._note_progress(event)

    @_handle.register
    def _stopped(self, event: events.Stopped) -> None:
        self.stop, self.incomplete_rollback = event, None
        self._note_revision(event.revision)
        summary = (event.step, event.status, event.reason, event.revision)
        if summary != self._last_stop:
            self._last_stop = summary
            self._note_progress(event)
        if event.step:
            step = self._steps[event.step]
            step.end(event.status, event.at, event.revision)
            step.reason, step.note, step.details = event.reason, event.message, event.details
            if event.status == "failed":
                step.memory = StepMemory()
            if event.findings:
                self.findings[event.step] = event.findings

    @_handle.register
    def _routed(self, event: events.Routed) -> None:
        step = self._steps[event.step]
        step.end("failed", event.at, event.revision)
        step.routes += 1
        self._note_revision(event.revision)
        self._redo(
            event.redo, Feedback("failure", step.id, "\n".join([event.message, *event.details]))
        )
        if event.findings:
            self.findings[event.step] = event.findings

    @_handle.register
    def _findings_taken(self, _: events.FindingsTaken) -> None:
        self.findings = {}

    @_handle.register
    def _rewound(self, event: events.Rewound) -> None:
        self._steps[event.step].memory = StepMemory()

    @_handle.register
    def _rolled_back(self, event: events.RolledBack) -> None:
        for step in map(self.step, event.redo):
            # What the steps have spent stays spent.
            fresh = StepState(step.planned, step.iteration, step.label, usage=step.usage)
            fresh.rolled_back = [*step.rolled_back, *step.attempts]
            self._steps[step.key] = fresh
            self.findings.pop(step.key, None)
            self.joined.pop(step.label or "", None)
        forgotten = set(event.redo)
        self.commits = [commit for commit in self.commits if commit.step not in forgotten]
        self.current = next(step for step in reversed(self.steps) if step.attempts)
        self.ended, self.driver, self.incomplete_rollback = None, None, event
        kept = f"what came after it is kept as {event.snapshot}"
        message = f"rolled back to the end of {event.phase}; {kept}"
        self.stop = events.Stopped(
            at=event.at, step=None, status="parked", reason="waiting", message=message
        )

    @_handle.register
    def _decided(self, event: events.Decided) -> None:
        self.decisions.append(event)
        if event.redo:
            kind: Literal["rejection", "response"]
            kind = "rejection" if event.kind == "reject" else "response"
            earlier = self._steps[event.redo[0]].feedback
            self._redo(event.redo, Feedback(kind, event.user, event.text, earlier))
        memory = self._steps[event.step].memory
        if event.kind == "approve":
            self.approved |= event.documents
            memory.approval = event
        elif event.question:
            memory.answers[event.question] = event
        if event.kind == "accept_artifacts":
            self.approved |= {n: h for n, h in event.documents.items() if n in self.approved}

    @_handle.register
    def _told(self, event: events.Told) -> None:
        self.told.setdefault(event.id, event)

    @_handle.register
    def _call_recorded(self, event: events.CallRecorded) -> None:
        self._steps[event.step].memory.calls[event.key] = event.value

    @_handle.register
    def _turn_started(self, event: events.TurnStarted) -> None:
        self.turns.append(event)
        if event.scripted:
            self.scripted.add(event.profile)
        if event.unconfined:
            self.unconfined.add(event.profile)
        if event.online:
            self.online.add(event.profile)
        if event.partly_judged:
            self.partly_judged.add(event.profile)

    @_handle.register
    def _session_opened(self, event: events.SessionOpened) -> None:
        self._steps[event.step].memory.sessions[event.key] = event

    @_handle.register
    def _turn_ended(self, event: events.TurnEnded) -> None:
        self.turns.append(event)
        self.usage[event.profile] = self.usage.get(event.profile, Usage()) + event.usage
        if event.session and event.session_usage:
            self.session_usage[event.session] = event.session_usage
        step = self._steps[event.step]
        step.usage += event.usage
        step.allowed += event.allowed
        step.denied += event.denied
        if event.reply is not None:
            step.memory.replies[event.key] = event.reply
            self._note_progress(event)
        if not event.continuable:
            step.memory.sessions.pop(event.key, None)

    @_handle.register
    def _committed(self, event: events.Committed) -> None:
        self.commits.append(event)
        self.last_commit = event.sha
        self._steps[event.step].memory.commits[event.key] = event.sha

    @_handle.register
    def _document_added(self, event: events.DocumentAdded) -> None:
        self.documents.setdefault(event.name, [])

    @_handle.register
    def _document_synced(self, event: events.DocumentSynced) -> None:
        self.documents.setdefault(event.name, []).append(event)
        if event.name in self.start.approved:
            self.approved[event.name] = event.hash
        if event.source == "hand_edit" and self.current:
            for step in self.leading_to(self.current):
                if step.status == "done" and event.name in step.planned.rechecks:
                    step.status, step.memory = "pending", StepMemory()

    @_handle.register
    def _amended(self, event: events.Amended) -> None:
        del self.approved[event.name]
        self._redo(event.redo, None)
        for step in map(self.step, event.redo):
            step.first_attempt_of_pass = len(step.attempts)

    @_handle.register
    def _warned(self, event: events.Warned) -> None:
        self.warnings.append(event.message)
        if event.step:
            self._steps[event.step].warnings.append(event.message)

    @_handle.register
    def _fell_back(self, event: events.FellBack) -> None:
        self.warnings.append(event.message)
        self.fallbacks.append(event)

    @_handle.register
    def _child_started(self, event: events.ChildStarted) -> None:
        self.children[event.label] = event

    @_handle.register
    def _child_ended(self, event: events.ChildEnded) -> None:
        own = self.current, self.stop, self.findings, self.last_commit
        self.findings = {}
        for record in event.events:
            self._handle(from_record(record))
        self.current, self.stop, self.findings, self.last_commit = own
        del self.children[event.label]
        self._note_progress(event)
        if event.commit:
            # A later loop may join the same labels in another order.
            self.joined.pop(event.label, None)
            self.joined[event.label], self.last_commit = event, event.commit

    @_handle.register
    def _inherited(self, event: events.Inherited) -> None:
        self.documents = {name: [] for name in event.documents}
        self.approved, self.decisions = dict(event.approved), list(event.decisions)

    @_handle.register
    def _run_ended(self, event: events.RunEnded) -> None:
        self.ended, self.stop, self.driver = event, None, None
        self._interrupt_running_step()

    @_handle.register
    def _run_closed(self, event: events.RunClosed) -> None:
        self.closed = event

    def _note_progress(self, event: events.Event) -> None:
        self.futile_resumes, self.last_progress = 0, event.at

    def _note_revision(self, revision: Revision | None) -> None:
        if revision:
            self.last_commit = revision.commit

    def _interrupt_running_step(self) -> None:
        """A step that is still running lost its driver, at some time after the last event."""
        if self.current and self.current.status == "running":
            self.current.end("interrupted", self.updated, None)

    def _redo(self, keys: list[str], feedback: Feedback | None) -> None:
        for step in map(self.step, keys):
            step.reset("pending")
            step.memory = StepMemory()
        self._steps[keys[0]].feedback = feedback
