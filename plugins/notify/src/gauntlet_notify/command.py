"""`gauntlet notify test`."""

import click

from gauntlet import GauntletError, Project, pass_project
from gauntlet_notify.delivery import enabled_channels, send
from gauntlet_notify.message import bare_notification


@click.group()
def notify() -> None:
    """Notifications of a run's stops."""


@notify.command()
@pass_project
def test(project: Project) -> None:
    """Send a test message on each channel, and print the result."""
    message = bare_notification("test", "Gauntlet: a test", "This channel works.")
    failed = False
    if not (enabled := enabled_channels(project.config)):
        raise GauntletError("every channel is off; switch one on under `notify` in the config")
    for channel in enabled:
        try:
            outcome = "sent" if send(project.config, channel, message) else "not set up"
            click.echo(f"{channel}: {outcome}")
        except GauntletError as error:
            click.echo(f"error: {error}", err=True)
            failed = True
    raise SystemExit(1 if failed else 0)
