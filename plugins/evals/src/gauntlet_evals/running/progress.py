"""Prints a line for each finished trial and, on a terminal, a progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from gauntlet import one_line
from gauntlet.commands import echo
from gauntlet_evals.reports.formatting import outcome_of, verdict_of
from gauntlet_evals.results.records import Trial
from gauntlet_evals.running.planning import Plan

_COLOURS = {"passed": "green", "failed": "red"}


@contextmanager
def show_progress(total: int) -> Iterator[Callable[[Plan, Trial], None]]:
    if not sys.stdout.isatty():
        yield lambda plan, trial: echo(_line(plan, trial))
        return
    from rich import progress
    from rich.text import Text

    columns = (progress.SpinnerColumn(), progress.BarColumn(), progress.MofNCompleteColumn())
    with progress.Progress(*columns, "trials", progress.TimeElapsedColumn(), transient=True) as bar:
        task = bar.add_task("trials", total=total)

        def on_result(plan: Plan, trial: Trial) -> None:
            bar.console.print(Text.from_ansi(_line(plan, trial)), soft_wrap=True)
            bar.advance(task)

        yield on_result


def _line(plan: Plan, trial: Trial) -> str:
    verdict = verdict_of(trial)
    tag = click.style(f"{verdict:>8}", fg=_COLOURS.get(verdict, "yellow"), bold=True)
    outcome = one_line(outcome_of(trial), 500)
    return f"{tag}  {plan.results.name} {trial.id}{f': {outcome}' if outcome else ''}"
