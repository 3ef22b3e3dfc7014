"""Does one job: runs the agent, collects the evidence, and judges it."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import attrs
import filelock

from gauntlet import GauntletError, Git, Run, changes_between, structure, unstructure
from gauntlet.grading import read_trace
from gauntlet_evals.files import File, Files, text_file, write_files
from gauntlet_evals.results.records import Execution, Judging, Trial, Verdicts
from gauntlet_evals.reviews.evidence import ledger_of, prepare_scoring
from gauntlet_evals.trial import driving
from gauntlet_evals.trial.job import ASSETS, DIFF, SLUG, TRACE, WORK, Job, Outcome
from gauntlet_evals.trial.judging import FINDINGS, SOURCE, TREE
from gauntlet_evals.trial.workspace import make_repository, remove_other_cycles, workspace_path


def work(job: Job) -> Outcome:
    """Run and judge a trial. It is safe to call again: on the same machine, it resumes."""
    trial, evidence, files = job.trial, job.evidence, Files()
    root = workspace_path(job, "trials")
    root.parent.mkdir(parents=True, exist_ok=True)
    # A worker from an earlier, killed command may still be running this trial.
    with filelock.FileLock(root.with_suffix(".lock")):
        if trial.execution.status == "pending":
            for kind in ("trials", "judgings"):
                remove_other_cycles(job, kind)
            execution, evidence, record = _execute(job, root)
            trial, files = attrs.evolve(trial, execution=execution), evidence | record
        if trial.execution.can_be_judged:
            judging, record = _judge(job, trial, evidence)
            trial, files = attrs.evolve(trial, judging=judging, rejudging=None), files | record
    return Outcome(trial, files)


def _execute(job: Job, root: Path) -> tuple[Execution, Files, Files]:
    try:
        make_repository(root, job.source)
        shutil.rmtree(root / ASSETS, ignore_errors=True)
        write_files(root, job.run_kit)
        run = driving.drive(root, f"trial-{job.trial.number}")
    except GauntletError as error:
        return Execution(status="pending", detail=str(error)), {}, {}
    execution = Execution(
        status="stopped" if run.state.stop else "completed",
        detail=driving.stop_message(run),
        spend=driving.spend_of(run),
        workspace=str(root),
    )
    record = driving.record_of(run, "run")
    if driving.is_unfinished(run):
        return attrs.evolve(execution, status="pending"), {}, record
    if driving.could_not_run(run):
        return attrs.evolve(execution, status="error"), {}, record
    tree, evidence = _collect_evidence(run)
    if job.is_review:
        evidence |= ledger_of(run)
    return attrs.evolve(execution, tree=tree), evidence, record


def _collect_evidence(run: Run) -> tuple[str, Files]:
    """Return the final tree and the evidence. The diff does not include the set-up's changes."""
    git, state = Git(run.worktree), run.state
    final = git.content(git.revision())
    start = next((step.attempts[0].start for step in state.steps if step.attempts), None)
    base = start.treeish if start else final
    changes = changes_between(git, base, final, without=run.document_paths, max_bytes=sys.maxsize)
    with tempfile.TemporaryDirectory() as folder:
        patch = Path(folder, WORK)
        git("diff-tree", "--binary", f"--output={patch}", state.start.base_commit, final)
        exact = File(patch.read_bytes())
    trace = read_trace(run, (step.key for step in state.steps))
    return final, {
        DIFF: text_file(driving.project_at(run.root).redacted(changes.diff or "")),
        TRACE: text_file("".join(json.dumps(unstructure(event)) + "\n" for event in trace)),
        WORK: exact,
    }


def _judge(job: Job, trial: Trial, evidence: Files) -> tuple[Judging, Files]:
    earlier = trial.rejudging or trial.judging
    number = earlier.round if earlier else 0
    if earlier is None or (earlier.status, earlier.basis) != ("pending", job.basis):
        number += 1
    judging = Judging(status="pending", basis=job.basis, round=number)
    root = workspace_path(job, "judgings") / f"{number}-{job.basis}"
    try:
        if job.is_review:
            prepare_scoring(job, evidence, root)
        else:
            make_repository(root, None)
            write_files(root, job.judging_kit | evidence)
            _provide_tree(job, trial, root)
        run = driving.drive(root, f"trial-{trial.number}")
    except GauntletError as error:
        return attrs.evolve(judging, detail=str(error)), {}
    judging = attrs.evolve(judging, detail=driving.stop_message(run), spend=driving.spend_of(run))
    if run.status == "done":
        found = json.loads((run.folder / "artifacts" / FINDINGS).read_bytes())
        judging = attrs.evolve(judging, status="judged", findings=structure(found, Verdicts))
    elif not driving.is_unfinished(run):
        judging = attrs.evolve(judging, status="failed")
    return judging, driving.record_of(run, f"judging-{number}")


def _provide_tree(job: Job, trial: Trial, root: Path) -> None:
    """Give checks the agent's own tree if it is unchanged, and the bundle to rebuild it."""
    kept = driving.project_at(workspace_path(job, "trials")).find_run(SLUG)
    git = Git(kept.worktree) if kept and kept.worktree.is_dir() else None
    (root / TREE).unlink(missing_ok=True)
    if git and git.content(git.revision()) == trial.execution.tree:
        (root / TREE).symlink_to(git.path)
    (root / SOURCE).write_bytes(job.source)
