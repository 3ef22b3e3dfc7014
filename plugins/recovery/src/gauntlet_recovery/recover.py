"""`gauntlet recover`: end a driver that is alive but wedged, and no other."""

import time

import click

from gauntlet import Driver, GauntletError, Project, pass_project
from gauntlet.commands import slug_argument
from gauntlet_recovery.health import sign_of_wedging
from gauntlet_recovery.heartbeat import own_beat


@click.command()
@slug_argument()
@click.option("--reason", help="Words for the record.")
@pass_project
def recover(project: Project, slug: str, reason: str | None) -> None:
    """End a driver that is wedged, so that the run can be resumed."""
    run = project.run(slug)
    if run.driver_state != "alive":
        raise GauntletError(f"no driver of {slug!r} is alive here; see `gauntlet status {slug}`")
    if (sign := sign_of_wedging(run, project.config)) and (beat := own_beat(run)):
        # A machine that has only just woken up deserves the time for one more beat.
        time.sleep(1.5 * beat.interval_s)
        run.refresh()
        sign = sign_of_wedging(run, project.config)
    if not sign:
        raise GauntletError(
            f"the driver of {slug!r} shows no sign of being wedged; watch it with "
            f"`gauntlet logs {slug} --follow`, or press Ctrl-C in its terminal"
        )
    Driver(project, slug).recover(reason or sign)
    click.echo(f"Its driver is ended, and its work is kept.\nNext: gauntlet resume {slug}")
