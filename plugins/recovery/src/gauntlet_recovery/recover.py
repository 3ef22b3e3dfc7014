"""`gauntlet recover`: end a driver that is alive but wedged, and no other."""

import time

import click

from gauntlet import Driver, GauntletError, Project, pass_project
from gauntlet.commands import slug_argument
from gauntlet_recovery.health import stuck_reason
from gauntlet_recovery.heartbeat import live_heartbeat


@click.command()
@slug_argument()
@click.option("--reason", help="A reason to record in the journal.")
@pass_project
def recover(project: Project, slug: str, reason: str | None) -> None:
    """End a driver that is wedged, so that the run can be resumed."""
    run = project.run(slug)
    if run.driver_state != "alive":
        raise GauntletError(f"no driver of {slug!r} is alive here; see `gauntlet status {slug}`")
    if (problem := stuck_reason(run, project.config)) and (beat := live_heartbeat(run)):
        # The machine may have just woken from sleep, so wait for one more heartbeat.
        time.sleep(1.5 * beat.interval_s)
        run.refresh()
        problem = stuck_reason(run, project.config)
    if not problem:
        raise GauntletError(
            f"the driver of {slug!r} shows no sign of being wedged; watch it with "
            f"`gauntlet logs {slug} --follow`, or press Ctrl-C in its terminal"
        )
    Driver(project, slug).recover(reason or problem)
    click.echo(f"Its driver is ended, and its work is kept.\nNext: gauntlet resume {slug}")
