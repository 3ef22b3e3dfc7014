"""The verbs that change a run. Each holds the slug's lock, and obeys the table of transitions."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import attrs

from gauntlet import events
from gauntlet._contracts import hookspecs
from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.text import remove_drafts
from gauntlet._drive.commands import Commands
from gauntlet._drive.decisions import Kind, draft_decision, record_decision
from gauntlet._drive.documents import DocumentSync
from gauntlet._drive.driving import drive
from gauntlet._drive.engine import step_named
from gauntlet._drive.family import Family, child_for, end_children, require_edits_taken_in
from gauntlet._drive.frozen import frozen_pipeline
from gauntlet._drive.interruptions import mark_interrupted, reset_step
from gauntlet._drive.landing import Landing, final_commit
from gauntlet._drive.project import Project
from gauntlet._drive.refusals import describe_state, require_allowed, require_unchanged
from gauntlet._drive.rollback import complete_rollback, plan_rollback
from gauntlet._drive.session import Session, open_session
from gauntlet._drive.starting import create_run, plan_run, planned_steps
from gauntlet._drive.step_context import StepContext
from gauntlet._drive.worktree import Worktree
from gauntlet._project.pipeline import Pipeline
from gauntlet._record.recorder import Listener, Recorder
from gauntlet._record.run import Run
from gauntlet._workspace import posix
from gauntlet._workspace.git import Git

_ACCEPTED_AS_IS = "Go on with the work and the documents as they stand."


@attrs.frozen
class Driver:
    """Acts on the current run of one `slug`. Each method returns the run as it then is.

    Those that drive it return when it stops or ends. Any method raises `GauntletError` if the run's
    state does not allow it, or if another process is driving it. `listener` is called with every
    event. With `seen`, a method is refused unless that is still the run's fingerprint.
    A decision goes to the child run that waits for it, which `gate` chooses among several.
    `judged=False` lets tool calls go unchecked, and is for tests only.
    """

    project: Project
    slug: str
    listener: Listener | None = attrs.field(default=None, kw_only=True)
    judged: bool = attrs.field(default=True, kw_only=True)
    seen: str | None = attrs.field(default=None, kw_only=True)
    _opened: Callable[[Commands], None] | None = attrs.field(default=None, kw_only=True)

    def start(
        self, pipeline: Pipeline, *, run_id: str | None = None, base: tuple[str, str] | None = None
    ) -> Run:
        """Start a run of `pipeline`, and drive it.

        `run_id` is by default the time. `base` is a branch's name and the commit to start from, in
        place of the config's.
        """
        project = self.project
        readiness = project.assess(pipeline, judged=self.judged)
        if readiness.obstacles:
            raise GauntletError(readiness.obstacles[0])
        start = plan_run(
            project, self.slug, pipeline, run_id=run_id, base=base, rungs=readiness.rungs
        )
        with self.project.store.lock(self.slug), ExitStack() as stack:
            earlier = self._free_branch(start.branch)
            recorder = stack.enter_context(self._recording(create_run(project, pipeline, start)))
            recorder.announce(recorder.run.state.start)
            for notice in (*readiness.notices, *earlier):
                recorder.warn(notice)
            return drive(self._session(recorder))

    def resume(self, *, reset_interrupted: bool = False) -> Run:
        """Drive on from the last stop. `reset_interrupted` first sets uncommitted work aside."""
        with self._locked_run("reset_interrupted" if reset_interrupted else "resume") as recorder:
            session = self._reopen(recorder)
            run = drive(session, (lambda: reset_step(session)) if reset_interrupted else None)
        return self._wake_parent(run)

    def drive_on(self, *, unattended: bool) -> Run:
        """Resume for the sake of a parent or a child."""
        with self._locked_run("resume") as recorder:
            return drive(self._reopen(recorder), unattended=unattended)

    def resume_unattended(self, looked_at: Run, note: str) -> Run:
        """Resume automatically with a `note`, if the run has not changed since `looked_at`."""
        with self._locked_run("resume") as recorder:
            require_unchanged(recorder.run, looked_at)
            return drive(self._reopen(recorder), lambda: recorder.warn(note), unattended=True)

    def give_up(self, looked_at: Run, message: str) -> Run:
        """Mark a run whose driver died as interrupted, if it has not changed since `looked_at`."""
        with self._locked_run("resume") as recorder:
            require_unchanged(recorder.run, looked_at)
            return mark_interrupted(recorder, "signal_kill", message)

    def recover(self, reason: str) -> Run:
        """End the run's driver at once, and mark its step as interrupted for this `reason`."""
        self._end_driver(grace_s=1)
        with self._locked_run("resume") as recorder:
            return mark_interrupted(recorder, "operator_recover", f"its driver was ended: {reason}")

    def respond(self, text: str, *, gate: str | None = None) -> Run:
        """Answer the step's question with `text`, or restart the step with it, and drive on."""
        return self._answer("respond", text, gate)

    def accept_artifacts(self, *, gate: str | None = None, notes: str = "") -> Run:
        """Answer the step's question by accepting the work as it is, with `notes`, and drive on."""
        return self._answer("accept_artifacts", f"{_ACCEPTED_AS_IS}\n\n{notes}".strip(), gate)

    def approve(
        self, *, notes: str = "", gate: str | None = None, skip_preflight: bool = False
    ) -> Run:
        """Pass the gate, with `notes` for the record and for later agents, and drive on.

        With `gate`, refuse if the run waits at another one. Also refuse if the branch has changed
        since the gate was shown, or if a precondition is not met and `skip_preflight` is not set.
        """
        if child := self._child("approve", gate):
            return child.approve(notes=notes, skip_preflight=skip_preflight)
        with self._locked_run("approve", gate) as recorder:
            session, decision = self._reopen(recorder), draft_decision(recorder, "approve", notes)
            refusals = []
            if decision.revision != session.worktree.git.revision():
                look = f"look at `gauntlet status {self.slug}` and approve again"
                refusals.append(f"the branch has changed since the gate was shown; {look}")

            def approve_if_allowed() -> None:
                unmet = list(map(recorder.redactor.text, _objections(session, decision.step)))
                objections = "; ".join(unmet)
                if objections and not skip_preflight:
                    refusals.append(f"{objections}; fix that, or pass --skip-preflight")
                if not refusals:
                    if objections:
                        recorder.warn(f"{decision.user} skipped the preflight: {objections}")
                    _record_decision(session, attrs.evolve(decision, waived=unmet))

            # The run is driven even after a refusal, which shows the gate again as it is now.
            drive(session, approve_if_allowed)
            if refusals:
                raise GauntletError(f"not approved: {refusals[0]}")
        return self._wake_parent(recorder.run)

    def reject(self, notes: str, *, gate: str | None = None, terminal: bool = False) -> Run:
        """Send the work at the gate back with `notes`, and drive on.

        With `gate`, refuse if the run waits at another one. `terminal` ends the run as failed
        instead.
        """
        if not terminal:
            return self._answer("reject", notes, gate)
        # At the gate of any child, it ends the whole run, whatever that has stopped for.
        is_childs = gate is not None and self._child("reject_terminal", gate) is not None
        action = ("abort", None) if is_childs else ("reject_terminal", gate)
        with self._locked_run(*action) as recorder:
            decision = draft_decision(recorder, "reject", notes)
            recorder.record(attrs.evolve(decision, documents={}, redo=[]))
            end_children(self._family(), recorder)
            recorder.record(events.RunEnded(outcome="rejected"))
            return recorder.run

    def rollback(self, phase: str) -> Run:
        """Put the branch back to the last commit of `phase`, and set the later steps to pending."""
        with self._locked_run("rollback") as recorder:
            session = self._reopen(recorder)
            rollback = plan_rollback(phase, recorder.run.state, session.worktree)
            end_children(self._family(), recorder)
            recorder.record(rollback)
            complete_rollback(recorder, session.worktree, session.documents)
            return recorder.run

    def abort(self) -> Run:
        """End the run permanently. A process that is driving it is stopped first."""
        self._end_driver(grace_s=15)
        with self._locked_run("abort") as recorder:
            end_children(self._family(), recorder)
            recorder.record(events.RunEnded(outcome="aborted"))
            return recorder.run

    def extend(self, stage: Mapping[str, Any]) -> Run:
        """Add a `stage`, written as in a pipeline, to a stopped or done run, and drive on.

        The stage runs first. Then the step at which the run had stopped starts from scratch.
        """
        with self._locked_run("extend") as recorder:
            text = json.dumps(stage, indent=2, ensure_ascii=False)
            session = self._reopen(recorder)
            extended = frozen_pipeline(session.run, session.config, session.assets, text)
            steps = planned_steps(extended.stages[-1])
            waiting = next((s.key for s in recorder.run.state.steps if not s.finished), None)
            recorder.record(events.StageAdded(text=text, steps=steps, before=waiting))
            return drive(self._session(recorder))

    def finish(self, *, test: bool = True) -> Run:
        """Merge the branch into its base, then remove it and the worktree.

        If the base has moved, the merge must first pass the tests, unless `test` is off.
        """
        with self._locked_run("finish") as recorder:
            # A plugin that is broken may have been one that refuses landings.
            self.project.require_sound_plugins()
            config, worktree = self.project.config, self._worktree(recorder)
            tip = final_commit(
                worktree, DocumentSync(recorder, worktree, config.plugins.documents())
            )
            open_for_tests = partial(self._session, recorder, judged=False) if test else None
            landing = Landing(recorder, config, worktree, tip=tip, open_session=open_for_tests)
            merge = config.plugins.first(hookspecs.gauntlet_land, landing=landing)
            if merge is None:
                raise GauntletError("no plugin lands a run; enable `landing`, or merge by hand")
            return self._close(recorder, merge)

    def clean(self, *, force: bool = False) -> Run:
        """Remove the worktree and branch. An unmerged branch needs `force`, and is backed up."""
        with self._locked_run("clean") as recorder:
            config, worktree = self.project.config, self._worktree(recorder)
            if not force and (tip := worktree.tip):
                landing = Landing(recorder, config, worktree, tip=tip)
                landed = config.plugins.first(hookspecs.gauntlet_is_landed, landing=landing)
                if landed is None:
                    base = recorder.run.state.start.base_branch
                    landed = worktree.checkout.contains(f"refs/heads/{base}", tip)
                if not landed:
                    raise GauntletError(
                        f"{worktree.branch} is not merged; `gauntlet clean {self.slug} --force` "
                        "removes it all the same, and keeps its commits under a backup ref"
                    )
            return self._close(recorder, None)

    @contextmanager
    def _recording(self, run: Run) -> Iterator[Recorder]:
        config = self.project.config

        def tell_plugins(run: Run, event: events.Event) -> None:
            config.plugins.broadcast(hookspecs.gauntlet_event, run=run, event=event, config=config)

        listeners: list[Listener] = (
            [tell_plugins, self.listener] if self.listener else [tell_plugins]
        )
        recorder = Recorder(run, config.redactor(), listeners)
        try:
            self._worktree(recorder).relocate(self.project.store)
            yield recorder
        finally:
            recorder.close()

    def _end_driver(self, grace_s: float) -> None:
        run = self._run_unless_inside_it()
        if (
            run.driver_state == "alive"
            and (driver := run.state.driver)
            and driver.pid != os.getpid()
        ):
            posix.end(driver.pid, driver.process_started, grace_s)

    def _run_unless_inside_it(self) -> Run:
        run = self.project.run(self.slug)
        run.require_outside()
        return run

    @contextmanager
    def _locked_run(self, label: str, gate: str | None = None) -> Iterator[Recorder]:
        """Hold the lock on a run whose state allows the action `label`."""
        self._run_unless_inside_it()
        with self.project.store.lock(self.slug):
            run = self.project.run(self.slug)
            require_allowed(run, label, gate)
            self._require_seen(run)
            with self._recording(run) as recorder:
                if run.state.driver or run.situation == "interrupted":
                    posix.end_tagged(run.process_tag)
                    self._worktree(recorder).unlock()
                    remove_drafts(run.worktree / run.state.start.folder)
                yield recorder

    def _free_branch(self, branch: str) -> list[str]:
        """Remove the branch of an earlier, aborted run. Return notices about its backup."""
        notices = []
        if earlier := self.project.find_run(self.slug):
            if not earlier.state.ended or (earlier.status == "done" and not earlier.state.closed):
                raise GauntletError(f"{self.slug!r} already has a run: {describe_state(earlier)}")
            if not earlier.state.closed:
                with attrs.evolve(self, listener=None)._recording(earlier) as recorder:
                    closed = self._close(recorder, None).state.closed
                if closed and closed.backup:
                    notices.append(f"the branch of {earlier.id} is kept as {closed.backup}")
        if Git(self.project.root).resolve(f"refs/heads/{branch}"):
            remedy = f"rename it with `git branch -m {branch} NAME`, or choose another slug"
            raise GauntletError(f"the branch {branch} exists; {remedy}")
        return notices

    def _close(self, recorder: Recorder, merge: str | None) -> Run:
        backup = self._worktree(recorder).remove()
        recorder.record(events.RunClosed(merge=merge, backup=backup))
        self.project.store.set_active(self.slug, None)
        return recorder.run

    def _worktree(self, recorder: Recorder) -> Worktree:
        return Worktree(recorder, self.project.config)

    def _session(self, recorder: Recorder, *, judged: bool = True) -> Session:
        project, profiles = self.project, recorder.run.state.start.profiles
        project.require_sound_plugins()
        if profiles != project.fallback_profiles:
            project = Project(project.root, project.plugins, profiles)
        judged = judged and self.judged
        session = open_session(recorder, project.config, self._family(), judged=judged)
        if self._opened:
            self._opened(session.commands)
        return session

    def _family(self) -> Family:
        def driver(
            slug: str, listener: Listener | None, opened: Callable[[Commands], None] | None
        ) -> Driver:
            return attrs.evolve(self, slug=slug, listener=listener, seen=None, opened=opened)

        return Family(self.project.store, self.listener, driver)

    def _reopen(self, recorder: Recorder) -> Session:
        """Open a session, and raise any error that refuses the verb before the run is changed."""
        session = self._session(recorder)
        session.worktree.open()
        complete_rollback(recorder, session.worktree, session.documents)
        session.documents.check()
        return session

    def _answer(self, kind: Kind, text: str, gate: str | None) -> Run:
        driver = self._child(kind, gate) or self
        with driver._locked_run(kind, gate if driver is self else None) as recorder:
            require_edits_taken_in(recorder.run)
            session, decision = driver._reopen(recorder), draft_decision(recorder, kind, text)
            run = drive(session, lambda: _record_decision(session, decision))
        return self._wake_parent(run)

    def _child(self, action: str, gate: str | None) -> "Driver | None":
        """Return the driver of the child run that an action is meant for, if it is for one."""
        run = self._run_unless_inside_it()
        if self.seen is not None and run.state.stop:
            gate = gate or run.state.stop.child
        if (child := child_for(run, action, gate)) is None:
            return None
        self._require_seen(run)
        return attrs.evolve(self, slug=child.slug, seen=None)

    def _wake_parent(self, run: Run) -> Run:
        """After a person has driven a child, its parent goes on, unless it has never stopped."""
        parent = run.parent()
        if parent is None or run.situation == "interrupted":
            return run
        if parent.state.stop and parent.state.stop.child and parent.allows("resume"):
            return attrs.evolve(self, slug=parent.slug, seen=None).drive_on(unattended=True)
        return parent if run.state.ended else run

    def _require_seen(self, run: Run) -> None:
        if self.seen is not None and self.seen != run.fingerprint():
            raise GauntletError(f"{self.slug!r} has changed since you looked; look again")


def _objections(session: Session, key: str) -> Sequence[str]:
    state = session.run.state.step(key)
    step = step_named(session.pipeline, state.id)
    return step.objections(StepContext(session, step, state, None))


def _record_decision(session: Session, decision: events.Decided) -> None:
    record_decision(
        decision, session.recorder, session.documents, session.worktree.git, session.config
    )
