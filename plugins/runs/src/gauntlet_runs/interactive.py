"""The `--interactive` option, which opens an agent session that monitors the run."""

from collections.abc import Sequence
from itertools import pairwise

import click

from gauntlet import GauntletError, Project

interactive_option = click.option(
    "--interactive",
    is_flag=False,
    flag_value="",
    metavar="[=claude|codex]",
    help="Hand the terminal to an agent that watches the run with you.",
)


class InteractiveCommand(click.Command):
    """A command that does not take SLUG for the value of `--interactive SLUG`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = [
            f"{word}=" if word == "--interactive" and following not in ("claude", "codex") else word
            for word, following in pairwise([*args, ""])
        ]
        return super().parse_args(ctx, words)


def open_monitor(project: Project, slug: str, agent: str, start: Sequence[str] = ()) -> None:
    """Open the monitor. If `start` has flags for `gauntlet run`, start that run first."""
    monitor = project.plugins.commands().get("monitor")
    if monitor is None:
        raise GauntletError("--interactive needs the monitor plugin; install it")
    click.get_current_context().invoke(monitor, slug=slug, agent=agent or None, start=start)
