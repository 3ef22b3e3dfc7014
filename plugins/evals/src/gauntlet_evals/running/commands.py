"""The verbs that spend: `eval run` and `eval judge`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager

import click

from gauntlet import GauntletError, Project, interrupt_on_signals, pass_project, suggest
from gauntlet.commands import echo
from gauntlet_evals import Executor, Pool
from gauntlet_evals.case import case_names, load_case
from gauntlet_evals.reports import text, words
from gauntlet_evals.results.store import Busy, Results
from gauntlet_evals.results.summary import Summary, Tally
from gauntlet_evals.running.dispatch import Dispatcher
from gauntlet_evals.running.planning import Plan, Planner, is_due
from gauntlet_evals.running.progress import showing_progress

_LOCAL = "local"

cycle_option = click.option(
    "--cycle", type=click.IntRange(1), metavar="N", help="The cycle [default: the latest]."
)
_jobs = click.option(
    "--jobs", type=click.IntRange(1), help="Trials at a time [default: 2, or a cluster's threads]."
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
@click.option("--new", "afresh", is_flag=True, help="Start a cycle though the last is unfinished.")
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
    afresh: bool,
    jobs: int | None,
    executor: str,
    budget: float | None,
    fail_under: float | None,
) -> None:
    """Run and judge a cycle of each case, by default of all, or resume one that was cut short."""
    names = list(dict.fromkeys(names)) or case_names(project)
    if not names and not due:
        raise GauntletError("there is no case; write one with `gauntlet eval new NAME`")
    open_pool, problems = _find_executor(project, executor), list[str]()
    with ExitStack() as locks:

        def plan(name: str) -> Plan | None:
            file, results = load_case(project, name), Results(project, name)
            if due and not is_due(file, results):
                return None
            locks.enter_context(results.locked())
            made = Planner(project, file, results, executor == _LOCAL).run(presets, afresh=afresh)
            locks.enter_context(_undone_on_refusal(made))
            return made

        plans = list(
            _despite_errors(plan, names, problems) if due else filter(None, map(plan, names))
        )
        if plans:
            problems += carry_out(plans, lambda: open_pool(executor, jobs), budget, fail_under)
        elif not problems:
            echo("No case is due.")
    if problems:
        raise GauntletError("; ".join(problems))


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@cycle_option
@click.option("--unjudged", is_flag=True, help="Leave alone the trials that have a verdict.")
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
    """Judge a cycle's trials again, by the case as it is now. No agent works again."""
    names = list(dict.fromkeys(names)) or [
        n for n in case_names(project) if Results(project, n).numbers
    ]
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
        problems = carry_out(plans, lambda: open_pool(executor, jobs), budget, fail_under)
    if problems:
        raise GauntletError("; ".join(problems))


@contextmanager
def _undone_on_refusal(plan: Plan) -> Iterator[None]:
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


def _despite_errors(
    plan: Callable[[str], Plan | None], names: Sequence[str], problems: list[str]
) -> Iterator[Plan]:
    """With nobody watching, one broken case must not hold the others up."""
    for name in names:
        try:
            yield from filter(None, [plan(name)])
        except Busy:
            continue
        except GauntletError as error:
            problems.append(str(error))


def carry_out(
    plans: Sequence[Plan],
    open_pool: Callable[[], AbstractContextManager[Pool]],
    budget: float | None = None,
    fail_under: float | None = None,
    *,
    reports: bool = True,
) -> list[str]:
    """Returns the reasons to exit 1."""
    for plan in plans:
        echo(plan.announcement)
    try:
        total = sum(len(plan.trials) for plan in plans)
        with interrupt_on_signals(), open_pool() as pool, showing_progress(total) as tell:
            for plan in plans:
                plan.results.note_start()
            dispatcher = Dispatcher(pool, budget, tell)
            dispatcher.carry_out(plans)
    except KeyboardInterrupt:
        echo("\nStopped. The same command goes on from here.")
        raise SystemExit(130) from None
    for plan in plans if reports else ():
        echo("\n".join(["", *text.report(Summary.of(plan.results, plan.cycle.number))]))
    if budget and dispatcher.unpriced:
        echo("\nSome agents report no cost, so the budget did not count them; give them a `price`.")
    if dispatcher.over_budget:
        echo(f"\nSpent ${dispatcher.spent_usd:.2f} of a ${budget:.2f} budget; more is left to do.")
    return [
        f"{plan.results.name} {preset}: {problem}"
        for plan in plans
        for preset in plan.kits
        if (problem := _problem(Tally(plan.cycle, preset), fail_under, dispatcher.over_budget))
    ]


def _problem(tally: Tally, fail_under: float | None, over_budget: bool) -> str | None:
    """A trial without a verdict is no pass. It is excused only if the budget left it undone."""
    excused = over_budget and fail_under is None
    if any(not trial.findings and not (excused and trial.is_pending) for trial in tally.trials):
        return words.left_out(tally)
    if fail_under is not None and not tally.by_criterion:
        return "a case without criteria has no pass rate; leave out --fail-under"
    if (
        (rate := tally.passes.rate) is not None
        and fail_under is not None
        and not rate >= fail_under
    ):
        return f"{words.fraction(tally.passes)} passed, which is under {fail_under:g}"
    return None
