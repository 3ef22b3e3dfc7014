"""Going back to the end of a phase. Nothing is deleted: it is set aside."""

from datetime import UTC, datetime

import attrs

from gauntlet import events
from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.results import Revision
from gauntlet._contracts.text import suggest
from gauntlet._drive.documents import DocumentSync
from gauntlet._drive.worktree import Worktree
from gauntlet._record.recorder import Recorder
from gauntlet._record.state import RunState
from gauntlet._workspace.git import Git


def plan_rollback(phase: str, state: RunState, worktree: Worktree) -> events.RolledBack:
    """Return the event to record, which `complete_rollback` then carries out."""
    if phase in state.joined:
        commit, later = _after_joining(phase, state, worktree.git)
    else:
        commit, later = _after_committing(phase, state)
    if not later:
        raise GauntletError(f"the run has not gone past {phase}, so there is nothing to roll back")
    return events.RolledBack(phase=phase, commit=commit, redo=later, snapshot=worktree.snapshot())


def _after_joining(phase: str, state: RunState, git: Git) -> tuple[str, list[str]]:
    """Phases that were built side by side count in the order in which they joined the branch."""
    joined, steps, labels = state.joined[phase], state.steps, list(state.joined)
    commit, kept = joined.commit or "", labels[: labels.index(phase) + 1]
    first = steps.index(state.step(joined.step))
    merges = (each for each in state.commits if each.merged and not git.contains(commit, each.sha))
    undone = {state.step(each.step).planned.stage for each in merges}
    later = [step.key for step in steps[:first] if step.planned.stage in undone]
    later += (s.key for s in steps[first + 1 :] if s.status != "pending" and s.label not in kept)
    return commit, [joined.step, *later] if later or state.children else []


def _after_committing(phase: str, state: RunState) -> tuple[str, list[str]]:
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
    # A merge of the base is undone even if it was made before the phase's gate was passed.
    after = state.commits[state.commits.index(last[phase]) + 1 :]
    merges = {state.step(commit.step).planned.stage for commit in after if commit.merged}
    later += [step.key for step in steps[: own[-1]] if step.planned.stage in merges]
    return last[phase].sha, later


def complete_rollback(recorder: Recorder, worktree: Worktree, documents: DocumentSync) -> None:
    """Reset the worktree as the journal says. After a crash, the next verb calls this again."""
    run = recorder.run
    rollback, stop = run.state.incomplete_rollback, run.state.stop
    if rollback is None or stop is None:
        return
    worktree.git.restore(Revision(rollback.commit))
    documents.restore_approved()
    worktree.remember_uncommitted()
    for key in rollback.redo:
        if run.step_folder(key).exists():
            kept = run.folder / "rolled-back" / str(run.journal.length) / key
            kept.parent.mkdir(parents=True, exist_ok=True)
            run.step_folder(key).rename(kept)
    revision = worktree.git.revision()
    recorder.record(attrs.evolve(stop, at=datetime.now(UTC), revision=revision))
