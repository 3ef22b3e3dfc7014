"""For `proposals review --eval`: a cycle with a changed asset, and one without."""

from pathlib import Path

from gauntlet import Project
from gauntlet.commands import echo
from gauntlet_evals.case import load_case
from gauntlet_evals.reports import text
from gauntlet_evals.results.comparison import comparisons
from gauntlet_evals.results.store import Results
from gauntlet_evals.results.summary import Summary
from gauntlet_evals.running.commands import run_plans
from gauntlet_evals.running.local import local_pool
from gauntlet_evals.running.planning import Planner


def with_and_without(project: Project, name: str, asset: str, changed: Path) -> None:
    """Run and compare both cycles. The unchanged one runs last, so it stays the latest."""
    file, results = load_case(project, name), Results(project, name)
    presets = [p.id for p in file.case.presets if _is_affected(project, p.pipeline, asset)]
    if not presets:
        echo(f"No preset of {name} uses {asset}, so it was not run.")
        return
    with results.locked():
        numbers = []
        for side in (project.with_assets({asset: changed}), project):
            plan = Planner(side, file, results, local=True).run(presets, new_cycle=True)
            problems = run_plans([plan], lambda: local_pool("", None), reports=False)
            echo("\n".join(f"Left out: {problem}" for problem in problems))
            numbers.append(str(plan.cycle.number))
    with_it, without = numbers
    echo(f"Cycle {without} is without the change, and cycle {with_it} with it.")
    for each in comparisons(Summary.of(results), [without, with_it]):
        echo("\n".join(["", *text.comparison(each), ""]))


def _is_affected(project: Project, pipeline: str | None, asset: str) -> bool:
    """Whether a preset's trials use `asset`. The judge's assets affect every trial."""
    used = project.pipeline(pipeline).requirements.assets if pipeline else set()
    return asset in (*used, f"pipelines/{pipeline}.yaml", "policy.yaml", "prompts/judge.md")
