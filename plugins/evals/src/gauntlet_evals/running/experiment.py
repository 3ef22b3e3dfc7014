"""For `proposals review --eval`: a cycle with a changed asset, and one without."""

from contextlib import ExitStack
from pathlib import Path

from gauntlet import Project
from gauntlet.commands import echo
from gauntlet_evals.case import CaseFile, Preset, expand_sets, load_case, set_names
from gauntlet_evals.reports import set_text, text
from gauntlet_evals.results.comparison import Comparison
from gauntlet_evals.results.set_comparison import Contest
from gauntlet_evals.results.sets import SetTally
from gauntlet_evals.results.store import Results
from gauntlet_evals.results.summary import Tally
from gauntlet_evals.running.commands import run_plans, undo_on_error
from gauntlet_evals.running.local import local_pool
from gauntlet_evals.running.planning import Plan, Planner, hidden_paths, pipeline_of


def with_and_without(project: Project, name: str, asset: str, changed: Path) -> None:
    """Run and compare both cycles. The unchanged one runs last, so it stays the latest."""
    files = [load_case(project, case) for case in expand_sets(project, [name])]
    affected = [
        (file, presets)
        for file in files
        if (presets := [p.id for p in file.case.presets if _is_affected(project, file, p, asset)])
    ]
    if not affected:
        echo(f"No preset of {name} uses {asset}, so it was not run.")
        return
    sides: list[list[Plan]] = []
    hidden = hidden_paths(project)
    with ExitStack() as locks:
        for file, _ in affected:
            locks.enter_context(Results(project, file.name).locked())
        for side in (project.with_assets({asset: changed}), project):
            plans = []
            for file, presets in affected:
                planner = Planner(side, file, Results(project, file.name), local=True)
                plans.append(planner.run(presets, hidden, new_cycle=True))
                locks.enter_context(undo_on_error(plans[-1]))
            run_plans(plans, lambda: local_pool("", None))
            sides.append(plans)
    with_it, without = sides
    if name in set_names(project):
        _compare_set(without, with_it)
    else:
        _compare_case(without[0], with_it[0])


def _compare_case(without: Plan, with_it: Plan) -> None:
    before, after = without.cycle, with_it.cycle
    echo(f"Cycle {before.number} is without the change, and cycle {after.number} with it.")
    for preset in without.kits:
        compared = Comparison(Tally(before, preset), Tally(after, preset))
        echo("\n".join(["", *text.comparison(compared), ""]))


def _compare_set(without: list[Plan], with_it: list[Plan]) -> None:
    for preset in dict.fromkeys(preset for plan in without for preset in plan.kits):
        sides = [
            SetTally(
                f"{preset} {label} the change",
                {p.results.name: Tally(p.cycle, preset) for p in plans if preset in p.kits},
            )
            for label, plans in (("without", without), ("with", with_it))
        ]
        echo("\n".join([*set_text.contest(Contest(sides)), ""]))


def _is_affected(project: Project, file: CaseFile, preset: Preset, asset: str) -> bool:
    """Whether a preset's trials use `asset`. The judge's assets affect every trial."""
    pipeline = pipeline_of(project, file, preset)
    used = pipeline.requirements.assets if pipeline else set()
    name = preset.pipeline or (pipeline and pipeline.name)
    return asset in (*used, f"pipelines/{name}.yaml", "policy.yaml", "prompts/judge.md")
