"""The report's data, of which the text is a view. Fields are only ever added."""

import json
from collections.abc import Mapping
from typing import Any

import click

from gauntlet import GauntletError, Project, Run, pass_project
from gauntlet.commands import slug_argument
from gauntlet.findings import read_feedback
from gauntlet.status import elapsed_s
from gauntlet_reports import text
from gauntlet_reports.reviewers import yields
from gauntlet_reports.spend import Account, Spend
from gauntlet_reports.trend import Measures

Json = dict[str, Any]


@click.command()
@slug_argument(required=False)
@click.option("--trend", is_flag=True, help="Compare runs: SLUG's, or else all.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, for scripts.")
@pass_project
def report(project: Project, slug: str | None, trend: bool, as_json: bool) -> None:
    """Show where a run's money and time went. Without SLUG, how all runs trend."""
    run = None if slug is None else project.run(slug)
    if run and not trend:
        data, lines = _of_a_run(Account.of(run)), text.of_a_run
    else:
        data, lines = _of_runs(project, [run.slug] if run else project.slugs()), text.of_runs
    click.echo(json.dumps({"schema_version": 1} | data, indent=2) if as_json else lines(data))


def _of_a_run(account: Account) -> Json:
    return _heading(account) | {
        "elapsed_s": elapsed_s(account.run),
        "steps": _rows(account.by_step),
        "profiles": _rows(account.by_profile),
        "activities": _rows(account.by_activity),
        "reviewers": yields([account]),
    }


def _of_runs(project: Project, slugs: list[str]) -> Json:
    """One damaged run does not hide the others."""
    measured, unreadable = [], []
    for folder in (folder for slug in slugs for folder in project.run_folders(slug)):
        try:
            account = Account.of(Run(project.root, folder))
            measured.append((account, Measures.of(account)))
        except GauntletError as error:
            unreadable.append(str(error))
    measured.sort(key=lambda pair: pair[0].run.state.start.at)
    return {
        "runs": [_heading(account) | measures.as_json() for account, measures in measured],
        "overall": sum((measures for _, measures in measured), Measures()).as_json(),
        "reviewers": yields(account for account, _ in measured),
        "unreadable": unreadable,
    }


def _heading(account: Account) -> Json:
    run = account.run
    return {
        "slug": run.slug,
        "run_id": run.id,
        "run_status": run.status,
        "started": run.state.start.at.isoformat(),
        "rating": read_feedback(run).rating,
        "scripted_agents": sorted(run.state.scripted),
        "totals": account.total.as_json(),
    }


def _rows(spent: Mapping[str, Spend]) -> list[Json]:
    return [{"name": name, **spend.as_json()} for name, spend in spent.items()]
