"""The commands that drive a run in the foreground: `run`, `approve`, `reject` and `resume`."""

from pathlib import Path
from typing import Any

import click

from gauntlet import Driver, Project, Run, events, pass_project
from gauntlet.commands import (
    drive_run,
    echo,
    no_judge_option,
    open_console,
    seen_option,
    slug_argument,
    watch_options,
)
from gauntlet_runs.interactive import InteractiveCommand, interactive_option, open_monitor
from gauntlet_runs.prd import require_written_prd, save_as_prd

_WAITING_REASONS = ("gate", "waiting", "usage_limit", "usage_window")

_gate_option = click.option(
    "--gate", metavar="STEP", help="Act only if the run waits here. It may name a phase."
)


@click.command(cls=InteractiveCommand)
@slug_argument()
@click.option("--pipeline", "name", metavar="NAME", help="The pipeline to run [default: standard].")
@click.option("--pipeline-file", type=click.Path(path_type=Path), help="A pipeline file to run.")
@click.option("-m", "--message", metavar="TEXT", help="The task, to be saved as the PRD.")
@click.option("--issue", metavar="REF", help="The same, from an issue: a number, URL or key.")
@click.option("--run-id", metavar="ID", help="A name for the run, in place of its start time.")
@watch_options
@interactive_option
@no_judge_option
@pass_project
def run(
    project: Project,
    /,
    slug: str,
    name: str | None,
    pipeline_file: Path | None,
    message: str | None,
    issue: str | None,
    run_id: str | None,
    no_judge: bool,
    interactive: str | None,
    **watch_settings: Any,
) -> None:
    """Start a run from SLUG's PRD, and drive it to its first stop."""
    if name and pipeline_file:
        raise click.UsageError("give only one of --pipeline and --pipeline-file")
    if message is not None and issue is not None:
        raise click.UsageError("give only one of -m and --issue")
    if message is None and issue is None:
        require_written_prd(project, slug)
    pipeline = project.pipeline(pipeline_file or name or "standard")
    if message is not None:
        save_as_prd(project, slug, message)
    elif issue is not None:
        from gauntlet_runs.issue import prd_from_issue

        save_as_prd(project, slug, prd_from_issue(project, issue), flag="--issue")
    open_console(project, slug, **watch_settings)
    if interactive is not None:
        source = f"--pipeline={name or 'standard'}"
        source = f"--pipeline-file={pipeline_file.absolute()}" if pipeline_file else source
        flags = [source]
        if run_id:
            flags.append(f"--run-id={run_id}")
        if no_judge:
            flags.append("--no-judge")
        open_monitor(project, slug, interactive, flags)
        return
    driver = Driver(project, slug, judged=not no_judge)
    drive_run(driver, lambda driver: driver.start(pipeline, run_id=run_id))


@click.command()
@slug_argument()
@_gate_option
@seen_option
@click.option("--notes", default="", help="Notes for the record, and for all later agents.")
@click.option("--skip-preflight", is_flag=True, help="Approve despite unmet preconditions.")
@no_judge_option
@pass_project
def approve(
    project: Project,
    slug: str,
    gate: str | None,
    seen: str | None,
    notes: str,
    skip_preflight: bool,
    no_judge: bool,
) -> None:
    """Approve the gate at which a run waits, and continue the run."""

    def action(driver: Driver) -> Run:
        return driver.approve(notes=notes, gate=gate, skip_preflight=skip_preflight)

    drive_run(Driver(project, slug, judged=not no_judge, seen=seen), action)


@click.command()
@slug_argument()
@click.option("--notes", required=True, help="What has to change. Agents get it word for word.")
@_gate_option
@seen_option
@click.option("--terminal", is_flag=True, help="End the run as failed instead.")
@no_judge_option
@pass_project
def reject(
    project: Project,
    slug: str,
    notes: str,
    gate: str | None,
    seen: str | None,
    terminal: bool,
    no_judge: bool,
) -> None:
    """Send the work at a gate back, with your notes."""
    driver = Driver(project, slug, judged=not no_judge, seen=seen)
    drive_run(driver, lambda driver: driver.reject(notes, gate=gate, terminal=terminal))


@click.command()
@slug_argument()
@click.option("--response", metavar="TEXT", help="Your decision, or instructions for the step.")
@click.option("--accept-artifacts", is_flag=True, help="Accept the work as it is, and continue.")
@click.option("--notes", default="", help="With --accept-artifacts: notes for the agents.")
@click.option(
    "--reset-interrupted", is_flag=True, help="Set aside the interrupted step's uncommitted work."
)
@_gate_option
@seen_option
@no_judge_option
@pass_project
def resume(
    project: Project,
    slug: str,
    response: str | None,
    accept_artifacts: bool,
    notes: str,
    reset_interrupted: bool,
    gate: str | None,
    seen: str | None,
    no_judge: bool,
) -> None:
    """Continue a run that has stopped."""
    if [response is not None, accept_artifacts, reset_interrupted].count(True) > 1:
        raise click.UsageError(
            "give only one of --response, --accept-artifacts and --reset-interrupted"
        )
    if gate and response is None and not accept_artifacts:
        raise click.UsageError("--gate goes with --response or --accept-artifacts")
    if notes and not accept_artifacts:
        raise click.UsageError("--notes goes with --accept-artifacts")

    def action(driver: Driver) -> Run:
        if response is not None:
            return driver.respond(response, gate=gate)
        if accept_artifacts:
            return driver.accept_artifacts(gate=gate, notes=notes)
        return driver.resume(reset_interrupted=reset_interrupted)

    before = project.run(slug).state.stop
    after = drive_run(Driver(project, slug, judged=not no_judge, seen=seen), action).state.stop
    if (
        before
        and after
        and after.reason not in _WAITING_REASONS
        and _stop_identity(before) == _stop_identity(after)
    ):
        echo("error: the resume changed nothing; the run stopped for the same reason", err=True)
        raise SystemExit(1)


def _stop_identity(stop: events.Stopped) -> tuple[object, ...]:
    return stop.step, stop.reason, stop.message, stop.revision
