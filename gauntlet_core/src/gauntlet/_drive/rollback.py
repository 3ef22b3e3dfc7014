"""Going back to the end of a phase. Nothing is deleted: it is set aside."""

from gauntlet import events
from gauntlet._drive.session import Session
from gauntlet._errors import GauntletError
from gauntlet._text import suggest
from gauntlet._workspace.git import Revision


def roll_back(session: Session, phase: str) -> None:
    run, state, git = session.run, session.run.state, session.worktree.git
    last = {commit.phase: commit for commit in state.commits}
    if phase not in last:
        raise GauntletError(f"the run has no commit of {phase}; {suggest(phase, last)}")
    steps, closing = state.steps, state.step(last[phase].step)
    own = [
        index
        for index, step in enumerate(steps)
        if (step.planned.stage, step.iteration) == (closing.planned.stage, closing.iteration)
    ]
    later = [step.key for step in steps[own[-1] + 1 :] if step.status != "pending"]
    if not later:
        raise GauntletError(f"the run has not gone past {phase}, so there is nothing to roll back")
    snapshot = session.worktree.snapshot()
    # The journal comes last, so that after a crash the same command finishes the job.
    git.restore(Revision(last[phase].sha))
    session.documents.restore_approved()
    session.worktree.remember_uncommitted()
    for key in later:
        if run.step_folder(key).exists():
            kept = run.folder / "rolled-back" / str(run.journal.length) / key
            kept.parent.mkdir(parents=True, exist_ok=True)
            run.step_folder(key).rename(kept)
    session.recorder.record(events.RolledBack(redo=later, snapshot=snapshot))
    message = f"rolled back to the end of {phase}; what came after it is kept as {snapshot}"
    session.recorder.record(
        events.Stopped(
            step=None, status="parked", reason="waiting", message=message, revision=git.revision()
        )
    )
