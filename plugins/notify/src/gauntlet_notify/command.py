"""`gauntlet notify test`."""

import click

from gauntlet import GauntletError, Project, pass_project
from gauntlet_notify.delivery import channels, send
from gauntlet_notify.message import bare_notification


@click.group()
def notify() -> None:
    """Notifications of a run's stops."""


@notify.command()
@pass_project
def test(project: Project) -> None:
    """Send a message on each channel, and say how it went."""
    message = bare_notification("test", "Gauntlet: a test", "This channel works.")
    failed = False
    if not (switched_on := channels(project.config)):
        raise GauntletError("every channel is off; switch one on under `notify` in the config")
    for channel in switched_on:
        try:
            click.echo(
                f"{channel}: {'sent' if send(project.config, channel, message) else 'not set up'}"
            )
        except GauntletError as error:
            click.echo(f"error: {error}", err=True)
            failed = True
    raise SystemExit(int(failed))
