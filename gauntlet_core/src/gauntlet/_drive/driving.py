"""One drive of a run, from the record of its process to the publishing of its documents."""

import os
from collections.abc import Callable

from gauntlet import events
from gauntlet._contracts.errors import GauntletError, Halt
from gauntlet._drive.engine import Engine
from gauntlet._drive.session import Session
from gauntlet._record.run import Run
from gauntlet._workspace import posix


def drive(
    session: Session, first: Callable[[], None] | None = None, *, unattended: bool = False
) -> Run:
    """Call `first`, and then run the steps until one stops or none is left."""
    recorder, stop, pid = session.recorder, session.run.state.stop, os.getpid()
    sandbox = session.config.sandbox
    known = (session.run.parent() or session.run).state.sandboxes
    if not sandbox.confines and sandbox.summary not in known:
        recorder.announce(events.Warned(message=f"commands are not confined: {sandbox.summary}"))
    engine = Engine(session, stop.step if stop and stop.status == "failed" else None)
    recorder.record(
        events.DriveStarted(
            pid=pid,
            process_started=posix.started_at(pid),
            host=posix.host(),
            machine=posix.machine(),
            unattended=unattended,
            confined=sandbox.confines,
            sandbox=sandbox.summary,
        )
    )
    if session.needs_judge and not session.judge:
        recorder.warn("the judge is off for this drive, so tool calls go unchecked")
    engine.drive(first)
    try:
        if session.worktree.present:
            if not session.run.state.start.parent:
                session.documents.publish()
            session.worktree.remember_uncommitted()
    except (GauntletError, Halt) as error:
        recorder.warn(f"the run's documents were not published: {error}")
    stopped = session.run.state.stop
    recorder.record(events.DriveEnded() if stopped else events.RunEnded(outcome="done"))
    return session.run
