"""The commands that call agents: `eval run` and `eval judge`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager

import click

from gauntlet import GauntletError, Project, interrupt_on_signals, pass_project, suggest
from gauntlet.commands import echo
from gauntlet_evals import Executor, Pool
from gauntlet_evals.case import case_names, cases_in_set, expand_sets, load_case, set_names
from gauntlet_evals.results.sets import SetSummary
from gauntlet_evals.results.store import Busy, Results
from gauntlet_evals.running.dispatch import Dispatcher
from gauntlet_evals.running.estimate import estimate
from gauntlet_evals.running.outcome import Bar, report
from gauntlet_evals.running.planning import Plan, Planner, hidden_paths, is_due
from gauntlet_evals.running.progress import show_progress
from gauntlet_evals.running.selection import Selection, everything, select

_LOCAL = "local"

cycle_option = click.option(
    "--cycle", type=click.IntRange(1), metavar="N", help="The cycle [default: the latest]."
)
_jobs = click.option(
    "--jobs", type=click.IntRange(1), help="Parallel trials [default: 2, or a cluster's threads]."
)
_executor = click.option(
    "--executor", default=_LOCAL, metavar="URL", help="Where trials run, such as dask://HOST:PORT."
)
_budget = click.option(
    "--budget",
    type=click.FloatRange(0, min_open=True),
    metavar="USD",
    help="Start no more trials once this much is spent.",
)
_fail_under = click.option(
    "--fail-under",
    type=click.FloatRange(0, 1),
    metavar="RATE",
    help="Exit 1 if a preset's pass rate, from 0 to 1, is lower.",
)


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--preset", "presets", multiple=True, metavar="ID", help="Run only this preset.")
@click.option("--due", is_flag=True, help="Run only the cases whose `every` has passed.")
@click.option("--new", "new_cycle", is_flag=True, help="Do not resume an unfinished cycle.")
@click.option("--estimate", "only_estimate", is_flag=True, help="Count the calls; run nothing.")
@_jobs
@_executor
@_budget
@_fail_under
@pass_project
def run(
    project: Project,
    names: Sequence[str],
    presets: Sequence[str],
    due: bool,
    new_cycle: bool,
    only_estimate: bool,
    jobs: int | None,
    executor: str,
    budget: float | None,
    fail_under: float | None,
) -> None:
    """Run and judge one cycle of each case or set (default: all), or resume an unfinished one."""
    if due:
        cases = expand_sets(project, names) or case_names(project)
        selection = Selection({name: list(presets) for name in cases})
    else:
        selection = select(project, names, presets, new_cycle=new_cycle)
        if not selection.cases:
            raise GauntletError("there is no case; write one with `gauntlet eval new NAME`")
    for note in selection.notes:
        echo(note)
    if only_estimate:
        echo("\n".join(estimate(project, selection, new_cycle=new_cycle, due=due).lines()).strip())
        return
    open_pool, problems = _find_executor(project, executor), list[str]()
    with ExitStack() as locks:
        plans, hidden = [], hidden_paths(project)
        for name, wanted in selection.cases.items():
            try:
                file, results = load_case(project, name), Results(project, name)
                if due and not is_due(file, results):
                    continue
                locks.enter_context(results.locked())
                planner = Planner(project, file, results, executor == _LOCAL)
                plans.append(planner.run(wanted, hidden, new_cycle=new_cycle))
                locks.enter_context(undo_on_error(plans[-1]))
            except GauntletError as error:
                # `--due` runs unattended, so one broken case must not block the others.
                if not due:
                    raise
                if not isinstance(error, Busy):
                    problems.append(str(error))
        if plans:
            dispatcher = run_plans(plans, lambda: open_pool(executor, jobs), budget)
            sets = [SetSummary.of(project, name) for name in selection.sets]
            problems += report(plans, sets, dispatcher, Bar(fail_under))
        elif not problems:
            echo("No case is due.")
    if problems:
        raise GauntletError("; ".join(problems))


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@cycle_option
@click.option("--unjudged", is_flag=True, help="Skip trials that already have a verdict.")
@_jobs
@_executor
@_budget
@_fail_under
@pass_project
def judge(
    project: Project,
    names: Sequence[str],
    cycle: int | None,
    unjudged: bool,
    jobs: int | None,
    executor: str,
    budget: float | None,
    fail_under: float | None,
) -> None:
    """Judge a cycle's trials again with the current criteria, without repeating the work."""
    sets = [
        name for name in dict.fromkeys(names or everything(project)) if name in set_names(project)
    ]
    # A case that is named must have the cycle. Any other is skipped if it does not.
    names = [
        name
        for name in expand_sets(project, names) or case_names(project)
        if name in names or Results(project, name).has(cycle)
    ]
    sets = [name for name in sets if set(cases_in_set(project, name)) & set(names)]
    if not names:
        raise GauntletError("no case has results; start with `gauntlet eval run`")
    open_pool, plans = _find_executor(project, executor), []
    with ExitStack() as locks:
        for name in names:
            file, results = load_case(project, name), Results(project, name)
            locks.enter_context(results.locked())
            planner = Planner(project, file, results, executor == _LOCAL)
            plans.append(planner.judge(cycle, only_unjudged=unjudged))
            locks.callback(plans[-1].undo_if_idle)
        dispatcher = run_plans(plans, lambda: open_pool(executor, jobs), budget)
        summaries = [SetSummary.of(project, name, cycle) for name in sets]
        bar = Bar(fail_under, needs_new_verdicts=not unjudged)
        problems = report(plans, summaries, dispatcher, bar)
    if problems:
        raise GauntletError("; ".join(problems))


@contextmanager
def undo_on_error(plan: Plan) -> Iterator[None]:
    try:
        yield
    except GauntletError:
        plan.undo_if_idle()
        raise


def _find_executor(project: Project, address: str) -> Executor:
    executors, name = project.plugins.registry("gauntlet_eval_executors"), address.partition(":")[0]
    if name not in executors:
        raise GauntletError(f"no plugin has the executor {name!r}; {suggest(name, executors)}")
    found: Executor = executors[name]
    return found


def run_plans(
    plans: Sequence[Plan],
    open_pool: Callable[[], AbstractContextManager[Pool]],
    budget: float | None = None,
) -> Dispatcher:
    """Run the planned trials in one pool, under one budget."""
    for plan in plans:
        echo(plan.announcement)
    try:
        total = sum(len(plan.trials) for plan in plans)
        with interrupt_on_signals(), open_pool() as pool, show_progress(total) as on_result:
            for plan in plans:
                plan.results.record_start()
            dispatcher = Dispatcher(pool, budget, on_result)
            dispatcher.run(plans)
    except KeyboardInterrupt:
        echo("\nStopped. Run the same command again to continue.")
        raise SystemExit(130) from None
    for plan in plans:
        plan.restore_verdicts()
    return dispatcher
