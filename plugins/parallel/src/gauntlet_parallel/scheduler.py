"""Deciding what each phase does next. It keeps no state that a resume could not work out."""

from collections.abc import Mapping

from gauntlet import ChildRuns, Halt, Run, StepContext, read_text, write_text
from gauntlet_parallel import ParallelSettings
from gauntlet_parallel.graph import Graph
from gauntlet_parallel.joining import joining_stage, remarks_on_joining
from gauntlet_parallel.status import describe_phase

# How often to look whether a person has driven a waiting phase on.
_POLL_S = 0.5
_CURED_BY_WAITING = ("parked_usage_limit", "parked_usage_window", "parked_provider_unavailable")
_RESUMED_UNATTENDED = ("orphaned", "interrupted", *_CURED_BY_WAITING)
# The run stops as the first of these does. A pause must hold, and an automatic resume must happen.
_FIRST_TO_SHOW = ("parked_waiting", *_CURED_BY_WAITING, "parked_gate", "parked_for_response")


class Scheduler:
    def __init__(self, ctx: StepContext, children: ChildRuns, graph: Graph, stage: str) -> None:
        self._ctx = ctx
        self._children = children
        self._graph = graph
        self._stage = stage
        self._limit = ctx.config.get(ParallelSettings).parallel_phases
        driver = ctx.run.state.driver
        self._is_attended = driver is not None and not driver.unattended
        self._to_resume = list(ctx.run.state.children)
        self._joining: str | None = None
        self._progress = ""

    def run(self) -> list[str]:
        """Return remarks on the merges once every phase is on the branch, or raise a stop."""
        while True:
            driving = self._children.driving
            idle = {n: run for n, run in self._ctx.run.children().items() if n not in driving}
            if self._join_one(idle) or self._resume_one(idle) or self._start_one():
                continue
            elsewhere = [label for label, run in idle.items() if run.situation == "in_progress"]
            if not driving and not elsewhere:
                break
            self._report([*sorted(driving), *elsewhere])
            self._children.wait(_POLL_S)
        if idle:
            self._stop(idle)
        files = (self._ctx.folder / f"{label}.txt" for label in self._graph.needs)
        return [line for file in files if file.exists() for line in read_text(file).splitlines()]

    @property
    def _has_room(self) -> bool:
        return len(self._children.driving) < self._limit

    @property
    def _unbuilt(self) -> set[str]:
        steps = self._ctx.run.state.steps
        own = (step for step in steps if step.planned.stage == self._stage)
        return {step.label for step in own if step.label and not step.finished}

    def _join_one(self, idle: Mapping[str, Run]) -> bool:
        """One phase joins at a time, so that the branch gets exactly what has been tested."""
        if self._joining in self._children.driving:
            return False
        done = [label for label, run in idle.items() if _has_finished_work(run)]
        if label := next((each for each in done if self._children.can_join(idle[each])), None):
            remarks = "".join(f"{label}: {line}\n" for line in remarks_on_joining(idle[label]))
            write_text(self._ctx.folder / f"{label}.txt", remarks)
            self._children.join(label)
            return True
        if done and self._has_room:
            self._joining = label = done[0]
            stage = joining_stage(self._ctx, idle[label], label, self._graph.phases)
            self._children.extend(label, stage)
            return True
        return False

    def _resume_one(self, idle: Mapping[str, Run]) -> bool:
        """Each phase that had stopped gets one try. Only a person's resume retries a failure."""
        if not self._to_resume or not self._has_room:
            return False
        label = self._to_resume.pop(0)
        child = idle.get(label)
        if label not in self._ctx.run.state.children or label in self._children.driving:
            return True
        is_given_up = child is not None and child.state.ended and not _has_finished_work(child)
        if child is None or (is_given_up and self._is_attended):
            self._children.give_up(label)
        elif child.allows("resume") and (
            self._is_attended or child.situation in _RESUMED_UNATTENDED
        ):
            self._children.resume(label)
        return True

    def _start_one(self) -> bool:
        unbuilt, begun = self._unbuilt, self._ctx.run.state.children
        for label, needs in self._graph.needs.items():
            is_ready = label in unbuilt and label not in begun and not needs & unbuilt
            if is_ready and self._has_room:
                self._children.start(label, self._graph.successors(label))
                return True
        return False

    def _report(self, working: list[str]) -> None:
        if (progress := f"building {', '.join(working)}") != self._progress:
            self._progress = progress
            self._ctx.progress(progress)

    def _stop(self, waiting: Mapping[str, Run]) -> None:
        def rank(label: str) -> int:
            situation = waiting[label].situation
            return [*_FIRST_TO_SHOW, situation].index(situation)

        first, *others = sorted(waiting, key=rank)
        lines = [f"Also waiting: {describe_phase(label, waiting[label])}" for label in others]
        if held_up := [
            each for each in self._graph.needs if each in self._unbuilt - waiting.keys()
        ]:
            lines.append(f"Held up by that: {', '.join(held_up)}")
        stopped = waiting[first].state.stop
        if stopped is None:
            problem = f"{describe_phase(first, waiting[first])}; resume to build it"
            raise Halt("precondition", problem, details=lines)
        raise self._children.stop_for(first, stopped, [*stopped.details, *lines])


def _has_finished_work(child: Run) -> bool:
    return child.status == "done" and not child.state.closed
