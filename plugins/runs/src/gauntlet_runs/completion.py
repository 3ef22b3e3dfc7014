"""`gauntlet completion`."""

import click
from click.shell_completion import shell_complete

from gauntlet import root_command


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a script that completes commands in your shell."""
    shell_complete(root_command, {}, "gauntlet", "_GAUNTLET_COMPLETE", f"{shell}_source")
