"""`gauntlet status`."""

import json
from collections.abc import Iterator
from typing import Any

import click

from gauntlet import GauntletError, Project, Run, display_path, one_line, pass_project
from gauntlet.commands import slug_argument
from gauntlet.formatting import agents_notice, format_duration, format_run_usage, step_name
from gauntlet.status import elapsed_s, explain_run, status_json
from gauntlet_runs.interactive import InteractiveCommand, interactive_option, open_monitor

_COLOURS = {
    "done": "green",
    "running": "cyan",
    "parked": "yellow",
    "failed": "red",
    "halted": "red",
}


@click.command(cls=InteractiveCommand)
@slug_argument(required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
@interactive_option
@pass_project
def status(project: Project, slug: str | None, as_json: bool, interactive: str | None) -> None:
    """Show a run's status and what to do next. Without SLUG, list all runs."""
    if interactive is not None:
        if as_json or slug is None:
            raise click.UsageError("--interactive needs a SLUG, and goes without --json")
        open_monitor(project, slug, interactive)
        return
    if slug is None:
        click.echo(_list_runs(project, as_json=as_json))
        return
    run = project.run(slug)
    report = status_json(run, project.config)
    if as_json:
        click.echo(json.dumps(report, indent=2))
    else:
        steps = [*_steps(run), "", *_added_lines(project, run)]
        explanation = explain_run(run, project.plugins)
        click.echo("\n".join([*_overview(run), "", *steps, *report["advice"], explanation]))


def _added_lines(project: Project, run: Run) -> Iterator[str]:
    for lines in project.plugins.registry("gauntlet_status_lines").values():
        if section := list(lines(run, project.config)):
            yield from (*section, "")


def _list_runs(project: Project, *, as_json: bool) -> str:
    """One damaged run does not hide the others."""
    rows: list[dict[str, Any]] = []
    for slug in project.slugs():
        try:
            rows.append(status_json(project.run(slug), project.config))
        except GauntletError as error:
            rows.append({"slug": slug, "state": "unknown", "message": str(error)})
    if as_json:
        return json.dumps(rows, indent=2)
    width = max((len(row["slug"]) for row in rows), default=0)
    lines = (
        f"{row['slug']:<{width}}  {row['state']:<27}  {row.get('current_step') or '-'}"
        + (f": {one_line(row['message'], 200)}" if row["message"] else "")
        for row in rows
    )
    return "\n".join(lines) or "There are no runs yet."


def _overview(run: Run) -> Iterator[str]:
    start = run.state.start
    yield f"{click.style(run.slug, bold=True)}: {run.situation} ({run.id}, {start.pipeline})"
    elapsed, usage = format_duration(elapsed_s(run)), format_run_usage(run)
    yield f"{start.branch} from {start.base_branch}; {elapsed}; {usage}"
    if notice := agents_notice(run):
        yield notice
    if run.worktree.exists():
        yield f"Worktree: {display_path(run.worktree)}"
    elif not run.state.ended and run.state.current:
        yield f"The worktree {display_path(run.worktree)} has vanished; the next drive rebuilds it."
    yield from (f"note: {one_line(warning, 600)}" for warning in dict.fromkeys(run.state.warnings))


def _steps(run: Run) -> Iterator[str]:
    steps = run.all_steps()
    width = max(len(step_name(step)) for _, step in steps)
    for owner, step in steps:
        word: str = step.status
        note = one_line(step.note, 90)
        if word == "running" and owner.driver_state != "alive":
            word = "interrupted"
        elif owner is run and step is run.state.current and run.state.stop and not run.stop:
            word, note = "running", f"building {run.state.stop.child}"
        styled = click.style(f"{word:<11}", fg=_COLOURS.get(word))
        duration = format_duration(step.duration_s) if step.duration_s else ""
        yield f"  {styled} {step_name(step):<{width}} {duration:>7}  {note}".rstrip()
