"""The `gauntlet eval` command group."""

import json
from collections.abc import Iterable
from pathlib import Path
from string import Template

import click

from gauntlet import (
    GauntletError,
    Project,
    display_path,
    pass_project,
    read_text,
    suggest,
    unstructure,
    write_text,
)
from gauntlet_evals.case import case_path, default_judge, set_names
from gauntlet_evals.mining.command import mine
from gauntlet_evals.reports import data, junit, set_text, text
from gauntlet_evals.results.comparison import comparisons
from gauntlet_evals.results.set_comparison import contests
from gauntlet_evals.results.sets import SetSummary
from gauntlet_evals.results.store import Results, names_with_results
from gauntlet_evals.results.summary import Summary
from gauntlet_evals.running.commands import cycle_option, judge, run
from gauntlet_evals.trial.job import read_evidence

_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.group("eval", commands=[mine, run, judge])
def evals() -> None:
    """Measure how often agents succeed at a task, by your criteria."""


@evals.command()
@click.argument("name")
@pass_project
def new(project: Project, name: str) -> None:
    """Create a case file for you to fill in."""
    path = case_path(project, name)
    if name in set_names(project):
        raise GauntletError(f"{name!r} is a set; choose another name")
    if path.exists():
        raise GauntletError(f"{display_path(path)} exists; edit it, or choose another name")
    template = Template(read_text(Path(__file__).with_name("new-case.yaml")))
    keys = {
        "judge": default_judge(project),
        "check": project.config.values.get("test_command") or "make test",
    }
    quoted = {key: json.dumps(value, ensure_ascii=False) for key, value in keys.items()}
    write_text(path, template.substitute(quoted))
    click.echo(f"Wrote {display_path(path)}. Fill it in, and then:\n  gauntlet eval run {name}")


@evals.command()
@click.argument("name", required=False)
@cycle_option
@_json_option
@click.option("--junit", "as_junit", is_flag=True, help="Print JUnit XML.")
@click.option("--html", "as_html", is_flag=True, help="Print a self-contained HTML page.")
@pass_project
def report(
    project: Project,
    name: str | None,
    cycle: int | None,
    as_json: bool,
    as_junit: bool,
    as_html: bool,
) -> None:
    """Show the pass rates and the cost of a case or a set. Without NAME, list all cases."""
    if [as_json, as_junit, as_html].count(True) > 1:
        raise click.UsageError("give only one of --json, --junit and --html")
    if cycle and not name:
        raise click.UsageError("--cycle needs the NAME of a case or a set")
    case_set = SetSummary.of(project, name, cycle) if name and name in set_names(project) else None
    if case_set:
        summaries = case_set.summaries
    else:
        names = [name] if name else names_with_results(project)
        summaries = [Summary.of(Results(project, each), cycle) for each in names]
    if as_json and case_set:
        _print_json(data.set_report(case_set))
    elif as_json:
        reports = list(map(data.report, summaries))
        _print_json(reports[0] if name else reports)
    elif as_junit:
        click.echo(junit.report(summaries).encode())
    elif as_html:
        from gauntlet_evals.reports.html import standalone

        click.echo(standalone(summaries, case_set).encode(errors="replace"))
    elif case_set:
        _print(set_text.report(case_set))
    elif not summaries:
        click.echo("No eval has run yet. Start with `gauntlet eval new NAME`.")
    else:
        _print(text.report(summaries[0]) if name else text.overview(summaries))


@evals.command()
@click.argument("name")
@click.argument("sides", nargs=-1, metavar="[A B]")
@_json_option
@pass_project
def compare(project: Project, name: str, sides: tuple[str, ...], as_json: bool) -> None:
    """Compare A and B on a case or a set. Each is PRESET, CYCLE or PRESET@CYCLE.

    By default, the first preset is compared with each of the others. A single preset is compared
    with its previous cycle.
    """
    if len(sides) not in (0, 2):
        raise click.UsageError("give both A and B, or neither")
    if name in set_names(project):
        found = contests(SetSummary.of(project, name), sides)
        if as_json:
            _print_json(list(map(data.contest, found)))
        else:
            _print(line for each in found for line in set_text.contest(each))
        return
    compared = comparisons(Summary.of(Results(project, name)), sides)
    if as_json:
        _print_json(list(map(data.comparison, compared)))
    else:
        _print(line for each in compared for line in ("", *text.comparison(each)))


@evals.command()
@click.argument("name")
@click.argument("trial_id", metavar="TRIAL")
@cycle_option
@_json_option
@pass_project
def show(project: Project, name: str, trial_id: str, cycle: int | None, as_json: bool) -> None:
    """Show the verdicts on one trial, such as base-1, with their evidence."""
    if name in set_names(project):
        raise GauntletError(f"{name!r} is a set; name one case from `gauntlet eval report {name}`")
    found = Results(project, name).cycle(cycle)
    if (trial := found.trials.get(trial_id)) is None:
        remedy = suggest(trial_id, list(found.trials)[:20])
        raise GauntletError(f"cycle {found.number} has no trial {trial_id!r}; {remedy}")
    if as_json:
        _print_json(unstructure(trial))
    else:
        _print(text.trial_details(found, trial, read_evidence(found.trial_folder(trial))))


def _print(lines: Iterable[str]) -> None:
    click.echo("\n".join(lines).strip("\n"))


def _print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))
