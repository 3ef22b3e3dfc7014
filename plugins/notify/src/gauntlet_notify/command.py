"""`gauntlet notify test`."""

from datetime import UTC, datetime

import click

from gauntlet import GauntletError, Project, pass_project
from gauntlet_notify.delivery import channels, send


@click.group()
def notify() -> None:
    """Notifications of a run's stops."""


@notify.command()
@pass_project
def test(project: Project) -> None:
    """Send a message on each channel, and say how it went."""
    message = {
        "kind": "test",
        "title": "Gauntlet: a test",
        "body": "If you can read this, this channel works.",
        "emitted_at": datetime.now(UTC).isoformat(),
    }
    failed = False
    for channel in channels(project.config):
        try:
            click.echo(
                f"{channel}: {'sent' if send(project.config, channel, message) else 'not set up'}"
            )
        except GauntletError as error:
            click.echo(f"error: {error}", err=True)
            failed = True
    raise SystemExit(int(failed))
