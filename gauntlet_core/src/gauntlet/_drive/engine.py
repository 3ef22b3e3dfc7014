"""The main loop: it runs each unfinished step in order, until one stops or none is left."""

import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any, cast

import attrs

from gauntlet import events
from gauntlet._agents.steering import safe_point
from gauntlet._contracts import hookspecs
from gauntlet._contracts.data import structure, unstructure
from gauntlet._contracts.errors import Fail, GauntletError, Halt, Park, Stop, describe_error
from gauntlet._contracts.findings import Finding
from gauntlet._contracts.identity import ENGINE
from gauntlet._contracts.results import Done, Revision
from gauntlet._contracts.text import one_line, printable, write_text
from gauntlet._drive.decisions import reopen_amended
from gauntlet._drive.session import Session
from gauntlet._drive.step import Step
from gauntlet._drive.step_context import StepContext
from gauntlet._drive.waiting import AwaitApproval, AwaitChild, AwaitResponse
from gauntlet._judge.judge import Judge
from gauntlet._project.config import Config
from gauntlet._project.expressions import Condition, descend
from gauntlet._project.pipeline import Pipeline, Stage
from gauntlet._record.run import Run
from gauntlet._record.step_state import StepState, step_key
from gauntlet._workspace.git_wait import SigningTimeout
from gauntlet._workspace.posix import Terminated

_Iteration = tuple[int | None, Any]
_NO_LOOP: _Iteration = (None, None)


@attrs.frozen(kw_only=True)
class Drive:
    """Passed to the hook `gauntlet_drive`. `judge` is None if none is needed or it is off.

    `time_left_s()` returns how long the running commands and agents may still take: infinity if
    they have no limit, and None if there are none. `warn(message)` tells the user something once.
    """

    run: Run
    config: Config
    judge: Judge | None
    time_left_s: Callable[[], float | None]
    warn: Callable[[str], None]


class _Interrupted(Stop):
    status = "interrupted"


class _Killed(_Interrupted):
    reason = "signal_kill"


def step_named(pipeline: Pipeline, step_id: str) -> Step:
    return next(step for stage in pipeline.stages for step in _steps(stage) if step.id == step_id)


def _steps(stage: Stage) -> Sequence[Step]:
    # The layer that loads pipelines knows a step only by its keys.
    return cast("Sequence[Step]", stage.steps)


class Engine:
    """Runs the steps. `retrying` is a failed step that the user resumed, which gets one retry."""

    def __init__(self, session: Session, retrying: str | None = None) -> None:
        self._session = session
        self._record = session.recorder.record
        self._redact = session.recorder.redactor.text
        self._state = session.run.state
        self._variables = session.config.plugins.offers(hookspecs.gauntlet_variables)
        self._retrying = retrying
        self._running: StepState | None = None
        self._revision: Revision | None = None

    def drive(self, first: Callable[[], None] | None) -> None:
        """Run to the end or to the next stop, which is recorded and not raised.

        `first` is called once the user's edits are on the branch, before any step.
        """
        try:
            with ExitStack() as wrappers:
                try:
                    self._prepare(first)
                    for wrapper in self._wrappers():
                        wrappers.enter_context(wrapper)
                    self._run_stages()
                except (Exception, KeyboardInterrupt) as error:  # noqa: BLE001 - all become stops
                    # Inside the wrappers, so that they see the stop as they exit.
                    self._stop(error)
        except (Exception, KeyboardInterrupt) as error:  # noqa: BLE001 - a wrapper's, on exit
            self._running = None
            if self._state.stop and self._state.stop.status != "parked":
                self._session.recorder.warn(one_line(self._as_stop(error).message))
            else:
                self._stop(error)

    def _prepare(self, first: Callable[[], None] | None) -> None:
        session = self._session
        session.worktree.open()
        session.commands.prepare_worktree()
        session.documents.adopt()
        if self._state.start.parent:
            session.documents.restore_approved()
        if first:
            first()
        if not self._state.start.parent:
            reopen_amended(session.recorder, session.documents)

    def _wrappers(self) -> list[AbstractContextManager[object]]:
        session, plugins = self._session, self._session.config.plugins
        drive = Drive(
            run=session.run,
            config=session.config,
            judge=session.judge,
            time_left_s=session.environment.processes.time_left_s,
            warn=session.recorder.warn_once,
        )
        return [
            plugins.serving(session.judge),
            *plugins.call(hookspecs.gauntlet_drive, drive=drive),
        ]

    def _run_stages(self) -> None:
        stages = self._session.pipeline.stages
        own = len(stages) - len(self._state.added)
        # A stage that was added runs at once, wherever the run stood.
        for stage in (*stages[own:], *stages[:own]):
            self._run_stage(stage)
        self._commit_leftovers()

    def _stop(self, error: BaseException) -> None:
        """Record why the drive cannot go on."""
        stop, folder = self._as_stop(error), self._session.run.folder
        try:
            revision = self._session.worktree.tidy(None)
        except (GauntletError, OSError):
            revision = None
        evidence = stop.evidence
        if evidence and evidence.is_relative_to(folder):
            evidence = evidence.relative_to(folder)
        self._record(
            events.Stopped(
                step=self._running.key if self._running else None,
                status=stop.status,
                reason=stop.reason,
                message=one_line(self._redact(stop.message), 1000),
                details=self._details(stop),
                findings=self._findings(stop),
                evidence=str(evidence) if evidence else None,
                until=getattr(stop, "until", None),
                question=stop.key if isinstance(stop, AwaitResponse) else None,
                documents=stop.documents if isinstance(stop, AwaitApproval) else [],
                revision=revision,
                child=stop.label if isinstance(stop, AwaitChild) else None,
            )
        )

    def _as_stop(self, error: BaseException) -> Stop:
        if self._session.commands.cancelled.is_set() and not isinstance(error, KeyboardInterrupt):
            # Whatever went wrong, it was because its processes had been ended.
            error = KeyboardInterrupt()
        if isinstance(error, Stop):
            return error
        if isinstance(error, Terminated):
            return _Killed(f"stopped by {error}, as when a terminal is closed")
        if isinstance(error, KeyboardInterrupt):
            return _Interrupted("stopped at your request")
        if isinstance(error, SigningTimeout):
            return Park("waiting", str(error))
        if isinstance(error, GauntletError | OSError):
            return Halt("precondition", describe_error(error))
        evidence = self._session.run.folder / "error.txt"
        write_text(evidence, self._redact("".join(traceback.format_exception(error))))
        return Halt(
            "adapter_error", f"a fault in Gauntlet or a plugin: {error!r}", evidence=evidence
        )

    def _commit_leftovers(self) -> None:
        """Commit what no step has, so that a done run has all its work on the branch."""
        worktree = self._session.worktree
        if (self._revision or worktree.git.revision()).dirty:
            worktree.commit("gauntlet: Keep what was left uncommitted\n\nNo step did.", ENGINE)
            self._session.recorder.warn("no step committed the last changes, so Gauntlet has")

    def _run_stage(self, stage: Stage) -> None:
        states = [state for state in self._state.steps if state.planned.stage == stage.id]
        if all(state.finished for state in states):
            return
        if not any(state.attempts for state in states) and not self._is_true(stage.when, None):
            for state in states:
                self._skip(state, stage.when)
            return
        iterations = self._iterations(stage.foreach, _steps(stage))
        if stage.foreach and (parent := self._state.start.parent):
            iterations = [iterations[parent.iteration]]
        for iteration in iterations:
            while not self._run_pass(stage, iteration):
                pass

    def _run_pass(self, stage: Stage, outer: _Iteration) -> bool:
        """Go through the stage once; False if a failure was routed back to an earlier step."""
        for step in _steps(stage):
            for number, item in (
                [outer] if stage.foreach else self._iterations(step.foreach, [step])
            ):
                state = self._state.step(step_key(step.id, number))
                if not state.finished and not self._run_step(step, state, item):
                    return False
        return True

    def _run_step(self, step: Step, state: StepState, item: Any) -> bool:
        if state.status == "pending" and not self._is_true(step.when, item):
            self._skip(state, step.when)
            return True
        safe_point(self._session.recorder, self._session.config.plugins, state.key)
        self._session.commands.stop_if_cancelled()
        worktree = self._session.worktree
        start = self._revision or worktree.git.revision()
        self._record(events.StepStarted(step=state.key, revision=start))
        _mark_attempt(self._session.run.step_folder(state.key) / "output.txt", len(state.attempts))
        self._running = state
        try:
            outcome: Done | Fail = step.execute(StepContext(self._session, step, state, item))
            if not isinstance(outcome, Done):
                raise GauntletError(
                    f"{type(step).__name__}.execute returned {type(outcome).__name__}; "
                    "it must return Done, or raise Fail, Halt or Park"
                )
        except Fail as failure:
            if not self._may_route(step, state):
                raise
            outcome = failure
        self._session.documents.restore_approved()
        # A step that was stopped may have made commits before this attempt.
        self._revision = worktree.tidy(state.attempts[0].start)
        for helper in worktree.helpers:
            helper.check(worktree.tree)
        if isinstance(outcome, Fail):
            self._route(step, state, outcome, self._revision)
        else:
            self._record(
                events.StepFinished(
                    step=state.key,
                    status="done",
                    note=one_line(self._redact(outcome.note)),
                    details=self._clean(outcome.details),
                    evidence=outcome.evidence
                    and attrs.evolve(outcome.evidence, doubts=self._clean(outcome.evidence.doubts)),
                    revision=self._revision,
                )
            )
        self._running = None
        return state.finished

    def _may_route(self, step: Step, state: StepState) -> bool:
        if not step.on_fail:
            return False
        if state.routes < step.on_fail.max_retries:
            return True
        if self._retrying != state.key:
            return False
        self._retrying = None
        self._session.recorder.warn(f"{state.title} has no retries left; resume granted one more")
        return True

    def _route(self, step: Step, state: StepState, failure: Fail, revision: Revision) -> None:
        passed = self._state.leading_to(state)
        target = step.on_fail and step.on_fail.route_to
        first = next(index for index, earlier in enumerate(passed) if earlier.id == target)
        self._record(
            events.Routed(
                step=state.key,
                redo=[earlier.key for earlier in passed[first:]],
                message=one_line(self._redact(failure.message), 1000),
                details=self._details(failure),
                findings=self._findings(failure),
                revision=revision,
            )
        )

    def _skip(self, state: StepState, condition: str | None) -> None:
        if not state.finished:
            note = f"`{condition}` does not hold"
            self._record(events.StepFinished(step=state.key, status="skipped", note=note))

    def _iterations(self, path: str | None, steps: Sequence[Step]) -> list[_Iteration]:
        if path is None:
            return [_NO_LOOP]
        items = self._lookup(path, None)
        if not isinstance(items, list):
            raise GauntletError(f"foreach: {path} is not a list, so there is nothing to loop over")
        labels = [
            one_line(str(item.get("id", number) if isinstance(item, Mapping) else number), 40)
            for number, item in enumerate(items)
        ]
        first = steps[0].id
        known = self._state.loops.get(first)
        if known and known.labels == labels:
            return list(enumerate(items))
        for number, label in enumerate(known.labels if known else []):
            begun = self._state.step(step_key(first, number)).status != "pending"
            if begun and labels[number : number + 1] != [label]:
                raise GauntletError(
                    f"{path} has lost or moved {label}, which the run has begun; put it back"
                )
        self._record(events.LoopEntered(ids=[step.id for step in steps], labels=labels))
        return list(enumerate(items))

    def _is_true(self, condition: str | None, item: Any) -> bool:
        if condition is None:
            return True
        parsed = Condition.parse(condition)
        return parsed.holds(self._lookup(parsed.path, item))

    def _lookup(self, path: str, item: Any) -> Any:
        session = self._session
        if path in self._variables:
            return self._variables[path].read(session.documents.artifacts)
        root, _, rest = path.partition(".")
        if root == "artifacts":
            return session.documents.artifacts.exists(rest)
        roots = {"item": item, "vars": session.pipeline.vars, "config": session.config.values}
        return descend(roots[root], rest)

    def _details(self, stop: Stop) -> list[str]:
        lines = list(stop.details)
        for finding in self._findings(stop):
            lines.append(one_line(f"{finding.location} ({finding.severity}): {finding.claim}"))
            parts = {
                "Evidence": finding.evidence,
                "Reproduction": finding.reproduction,
                "Suggested fix": finding.suggested_fix,
            }
            lines += (f"  {title}: {text}" for title, text in parts.items() if text)
        return self._clean(lines)

    def _findings(self, stop: Stop) -> list[Finding]:
        found = unstructure(stop.findings) if isinstance(stop, Fail) else []
        return structure(self._session.recorder.redactor.data(found), list[Finding])

    def _clean(self, lines: Sequence[str]) -> list[str]:
        return [self._redact(printable(line)) for line in lines]


def _mark_attempt(output: Path, number: int) -> None:
    """Set an attempt's output apart from that of the step's earlier attempts."""
    if number > 1 and output.exists():
        with output.open("a", encoding="utf-8") as file:
            file.write(f"gauntlet: attempt {number}\n")
