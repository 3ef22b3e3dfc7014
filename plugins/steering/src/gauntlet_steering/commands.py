"""`gauntlet tell` and `gauntlet pause`. They take no lock, and leave the journal to the driver."""

import getpass
import os
import time

import click

from gauntlet import (
    GauntletError,
    Git,
    Project,
    Run,
    events,
    interrupt_on_signals,
    pass_project,
    printable,
)
from gauntlet.commands import slug_argument
from gauntlet.formatting import step_name
from gauntlet.status import explain_run
from gauntlet_steering.messages import send
from gauntlet_steering.pausing import is_driven, is_paused, request_pause

_POLL_S = 0.2


# The text may start with a dash, as a list does.
@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@slug_argument()
@click.argument("text")
@pass_project
def tell(project: Project, slug: str, text: str) -> None:
    """Send TEXT to a run's agents, with their next turn and all later ones."""
    run = _run_to_steer(project, slug)
    user = os.environ.get("GAUNTLET_USER_EMAIL") or Git(run.root).query("config", "user.email")
    send(run, user or getpass.getuser(), project.redacted(printable(text)).strip())
    when = "with their next turn" if is_driven(run) else "once the run goes on"
    parent = run.state.start.parent
    who = f"The agents of every phase of {parent.slug}" if parent else "Its agents"
    click.echo(f"{who} get this {when}. `gauntlet status {slug}` shows when they have.")


@click.command()
@slug_argument()
@click.option("--no-wait", is_flag=True, help="Return at once, before the run has parked.")
@pass_project
def pause(project: Project, slug: str, no_wait: bool) -> None:
    """Park a run before its next step or agent turn. `resume` continues it."""
    run = _run_to_steer(project, slug)
    request_pause(run)
    run.refresh()
    if run.driver_state == "indeterminate":
        click.echo("No driver is running here. If one is on another machine, it will park the run.")
    elif not is_driven(run):
        click.echo("No driver is running. Nothing resumes the run until you do.\n")
        click.echo(explain_run(run, project.plugins))
    elif no_wait:
        click.echo(_waiting_for(run))
    else:
        _wait_for_driver(run)
        click.echo(f"\n{explain_run(run, project.plugins)}")


def _run_to_steer(project: Project, slug: str) -> Run:
    run = project.run(slug)
    run.require_outside()
    if run.allows("finish") and "revise" in project.plugins.commands():
        remedy = f"to change its work, use `gauntlet revise {slug} --notes TEXT`"
        raise GauntletError(f"{slug!r} is done; {remedy}")
    if run.state.ended:
        raise GauntletError(f"{slug!r} has ended; start another run with `gauntlet run {slug}`")
    return run


def _waiting_for(run: Run) -> str:
    children = [child for child in run.children().values() if child.driver_state == "alive"]
    under_way = " and ".join(work for each in children or [run] for work in _under_way(each))
    return f"Pausing. Waiting for {under_way or 'the set-up'} to finish."


def _under_way(run: Run) -> list[str]:
    turns: dict[tuple[str, str], str] = {}
    for event in run.history():
        match event:
            case events.DriveStarted():
                turns.clear()
            case events.TurnStarted(by_judge=False):
                turns[event.step, event.key] = f"the turn of {event.profile} at {event.step}"
            case events.TurnEnded():
                turns.pop((event.step, event.key), None)
    steps = (f"the step {step_name(step)}" for step in run.state.steps if step.status == "running")
    return list(dict.fromkeys(turns.values() or steps))


def _wait_for_driver(run: Run) -> None:
    try:
        with interrupt_on_signals():
            click.echo(_waiting_for(run))
            while is_driven(run) and is_paused(run):
                time.sleep(_POLL_S)
                run.refresh()
    except KeyboardInterrupt:
        click.echo("\nNo longer waiting. The run will still park.")
        raise SystemExit(130) from None
    if run.state.ended:
        click.echo("The run ended before it could be paused.")
    elif run.situation.startswith("parked"):
        click.echo("The run has parked.")
