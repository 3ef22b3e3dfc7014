"""`gauntlet report`, and its JSON. Later releases only add fields."""

import json
from collections.abc import Mapping
from typing import Any

import click

from gauntlet import GauntletError, Project, Run, pass_project
from gauntlet.commands import slug_argument
from gauntlet.findings import read_feedback
from gauntlet.formatting import step_name
from gauntlet.spend import RunSpend, Spend
from gauntlet.status import elapsed_s
from gauntlet_reports import text
from gauntlet_reports.figures import spend_json
from gauntlet_reports.reviewers import reviewer_stats
from gauntlet_reports.trend import Metrics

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
        data, lines = _run_report(RunSpend.of(run)), text.format_run
    else:
        data, lines = (
            _trend_report(project, [run.slug] if run else project.slugs()),
            text.format_trend,
        )
    click.echo(json.dumps({"schema_version": 1} | data, indent=2) if as_json else lines(data))


def _run_report(run_spend: RunSpend) -> Json:
    names = {step.key: step_name(step) for _, step in run_spend.run.all_steps()}
    return _run_fields(run_spend) | {
        "elapsed_s": elapsed_s(run_spend.run),
        "steps": _rows({names[key]: spend for key, spend in run_spend.by_step.items()}),
        "profiles": _rows(run_spend.by_profile),
        "activities": _rows(run_spend.by_activity),
        "reviewers": reviewer_stats([run_spend]),
    }


def _trend_report(project: Project, slugs: list[str]) -> Json:
    """One damaged run does not hide the others. A child counts as part of its parent."""
    measured, unreadable = [], []
    for folder in (folder for slug in slugs for folder in project.run_folders(slug)):
        try:
            run_spend = RunSpend.of(Run(project.root, folder))
            parent = run_spend.run.state.start.parent
            if parent is None or parent.slug not in slugs:
                measured.append((run_spend, Metrics.of(run_spend)))
        except GauntletError as error:
            unreadable.append(str(error))
    measured.sort(key=lambda pair: pair[0].run.state.start.at)
    return {
        "runs": [_run_fields(run_spend) | metrics.as_json() for run_spend, metrics in measured],
        "overall": sum((metrics for _, metrics in measured), Metrics()).as_json(),
        "reviewers": reviewer_stats(run_spend for run_spend, _ in measured),
        "unreadable": unreadable,
    }


def _run_fields(run_spend: RunSpend) -> Json:
    run = run_spend.run
    return {
        "slug": run.slug,
        "run_id": run.id,
        "run_status": run.status,
        "started": run.state.start.at.isoformat(),
        "rating": read_feedback(run).rating,
        "scripted_agents": run.scripted(),
        "partly_judged_agents": run.partly_judged(),
        "totals": spend_json(run_spend.total),
    }


def _rows(spent: Mapping[str, Spend]) -> list[Json]:
    return [{"name": name, **spend_json(spend)} for name, spend in spent.items()]
