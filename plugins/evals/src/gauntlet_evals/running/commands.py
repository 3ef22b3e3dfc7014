"""The commands that call agents: `eval run` and `eval judge`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager

import click

from gauntlet import GauntletError, Project, interrupt_on_signals, pass_project, suggest
from gauntlet.commands import echo
from gauntlet_evals import Executor, Pool
from gauntlet_evals.case import case_names, expand_sets, load_case
from gauntlet_evals.reports import formatting as fmt, text
from gauntlet_evals.results.store import Busy, Results
from gauntlet_evals.results.summary import Summary, Tally
from gauntlet_evals.running.dispatch import Dispatcher
from gauntlet_evals.running.planning import Plan, Planner, is_due
from gauntlet_evals.running.progress import show_progress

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
    jobs: int | None,
    executor: str,
    budget: float | None,
    fail_under: float | None,
) -> None:
    """Run and judge one cycle of each case (default: all cases), or resume an unfinished cycle."""
    names = expand_sets(project, names) or case_names(project)
    if not names and not due:
        raise GauntletError("there is no case; write one with `gauntlet eval new NAME`")
    open_pool, problems = _find_executor(project, executor), list[str]()
    with ExitStack() as locks:
        plans = []
        for name in names:
            try:
                file, results = load_case(project, name), Results(project, name)
                if due and not is_due(file, results):
                    continue
                locks.enter_context(results.locked())
                planner = Planner(project, file, results, executor == _LOCAL)
                plans.append(planner.run(presets, new_cycle=new_cycle))
                locks.enter_context(_undo_on_error(plans[-1]))
            except GauntletError as error:
                # `--due` runs unattended, so one broken case must not block the others.
                if not due:
                    raise
                if not isinstance(error, Busy):
                    problems.append(str(error))
        if plans:
            problems += run_plans(plans, lambda: open_pool(executor, jobs), budget, fail_under)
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
    names = expand_sets(project, names)
    if not names:
        names = [name for name in case_names(project) if Results(project, name).numbers]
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
        problems = run_plans(plans, lambda: open_pool(executor, jobs), budget, fail_under)
    if problems:
        raise GauntletError("; ".join(problems))


@contextmanager
def _undo_on_error(plan: Plan) -> Iterator[None]:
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
    fail_under: float | None = None,
    *,
    reports: bool = True,
) -> list[str]:
    """Run the planned trials and print the reports. Return the reasons to exit 1, if any."""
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
    if reports:
        for plan in plans:
            echo("\n".join(["", *text.report(Summary.of(plan.results, plan.cycle.number))]))
    if budget and dispatcher.unpriced:
        echo("\nSome agents report no cost, so the budget did not count them; give them a `price`.")
    if dispatcher.over_budget:
        echo(f"\nSpent ${dispatcher.spent_usd:.2f} of a ${budget:.2f} budget; trials are pending.")
    return [
        f"{plan.results.name} {preset}: {problem}"
        for plan in plans
        for preset in plan.kits
        if (
            problem := _failed_rejudging(plan, preset)
            or _problem(Tally(plan.cycle, preset), fail_under, dispatcher.over_budget)
        )
    ]


def _failed_rejudging(plan: Plan, preset: str) -> str:
    """Say so if trials of this plan kept their earlier verdicts."""
    if plan.earlier_head is None or all(trial.preset != preset for trial in plan.trials):
        return ""
    return fmt.kept_verdicts(Tally(plan.results.cycle(plan.cycle.number), preset))


def _problem(tally: Tally, fail_under: float | None, over_budget: bool) -> str | None:
    """Why this preset makes the command exit 1, or None if it does not."""
    may_be_pending = over_budget and fail_under is None
    if any(not t.findings and not (may_be_pending and t.is_pending) for t in tally.trials):
        return fmt.left_out(tally)
    is_control = tally.cycle.head.case.review and not tally.is_rated
    if fail_under is None or is_control:
        return None
    if not tally.is_rated:
        return "a case without criteria has no pass rate; leave out --fail-under"
    # Written with `not`, so that a threshold of NaN also fails.
    if tally.passes.rate is not None and not tally.passes.rate >= fail_under:
        return f"{fmt.fraction(tally.passes)} passed, which is under {fail_under:g}"
    return None
