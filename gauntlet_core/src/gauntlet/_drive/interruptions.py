"""What is done about a step whose driver was stopped in the middle of it."""

from gauntlet import events
from gauntlet._contracts.results import Revision
from gauntlet._contracts.text import one_line
from gauntlet._drive.session import Session
from gauntlet._record.recorder import Recorder
from gauntlet._record.run import Run


def mark_interrupted(recorder: Recorder, reason: str, message: str) -> Run:
    """Record why a driver is gone, unless it had already recorded a stop."""
    state, step = recorder.run.state, recorder.run.state.current
    if state.driver or recorder.run.situation == "interrupted":
        stopped = events.Stopped(
            step=step.key if step and step.status in ("running", "interrupted") else None,
            status="interrupted",
            reason=reason,
            message=one_line(recorder.redactor.text(message)),
        )
        recorder.record(stopped)
        recorder.record(events.DriveEnded())
    return recorder.run


def reset_step(session: Session) -> None:
    """Set aside what the interrupted attempt left uncommitted. Commits and earlier work stay."""
    step, git = session.run.state.current, session.worktree.git
    if step is None:
        return
    start, head = step.attempts[-1].start, git.head()
    snapshot = session.worktree.snapshot()
    # The attempt may have moved the branch back, as it does to squash checkpoints.
    nothing_new = git.contains(start.commit, head)
    git.restore(start if nothing_new else Revision(head))
    session.recorder.record(events.Rewound(step=step.key, snapshot=snapshot))
    session.recorder.warn(
        f"{step.title} restarts; `git stash apply --index {snapshot}` brings its work back"
    )
