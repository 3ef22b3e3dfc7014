"""Counts what a trial has spent on workers that did not finish it."""

from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from gauntlet import structure, unstructure
from gauntlet_evals.results.records import Spend
from gauntlet_evals.trial import driving
from gauntlet_evals.trial.job import SLUG, Job, Outcome
from gauntlet_evals.trial.work import work
from gauntlet_evals.trial.workspace import workspace_path

# The spend of each run of a trial, by its stage and the time at which it started.
Progress = Mapping[str, Any]

_EXECUTION = "execution"


class TrialWork:
    """What a pool is given to run. See `gauntlet_evals.Pool` for the use of its methods."""

    def __call__(self, job: Job, earlier: Iterable[Progress] = ()) -> Outcome:
        outcome = work(job)
        latest = {run: spend for progress in earlier for run, spend in progress.items()}
        # A run on this machine was resumed, and so has counted its own spend.
        own = self.progress(job) if latest else {}
        lost = {run: structure(spend, Spend) for run, spend in latest.items() if run not in own}
        trial = outcome.trial
        if job.trial.execution.status == "pending":
            spend = _with_lost(trial.execution.spend, lost, _EXECUTION)
            trial = attrs.evolve(trial, execution=attrs.evolve(trial.execution, spend=spend))
        if judging := trial.judging:
            spend = _with_lost(judging.spend, lost, f"{judging.round}-{judging.basis}")
            trial = attrs.evolve(trial, judging=attrs.evolve(judging, spend=spend))
        return attrs.evolve(outcome, trial=trial)

    def name(self, job: Job) -> str:
        return f"{job.case_id}/{job.cycle}/{job.trial.id}"

    def progress(self, job: Job) -> Progress:
        roots = {root.name: root for root in workspace_path(job, "judgings").glob("*")}
        roots[_EXECUTION] = workspace_path(job, "trials")
        return {
            f"{stage} {run.state.start.at}": unstructure(
                attrs.evolve(driving.spend_of(run), seconds=0)
            )
            for stage, root in roots.items()
            if root.is_dir()
            and not root.suffix
            and (run := driving.project_at(root).find_run(SLUG))
        }


def _with_lost(spend: Spend, lost: Mapping[str, Spend], stage: str) -> Spend:
    spends = [spend, *(each for run, each in lost.items() if run.split()[0] == stage)]
    costs = [each.cost_usd for each in spends if each.cost_usd is not None]
    return attrs.evolve(
        spend,
        cost_usd=sum(costs) if costs else None,
        unpriced=any(each.unpriced for each in spends),
        tokens=sum(each.tokens for each in spends),
    )
