"""`--watch` and `--interactive`: the flags with which a verb opens the console or a monitor."""

from collections.abc import Callable, Sequence
from contextlib import chdir
from itertools import pairwise
from typing import TypeVar

import click

from gauntlet import GauntletError, Project

F = TypeVar("F", bound=Callable[..., None])

_OPTIONS = (
    click.option("--watch", is_flag=True, help="Open the console in your browser first."),
    click.option("--console-host", metavar="HOST", help="With --watch [default: 127.0.0.1]."),
    click.option("--console-port", type=click.IntRange(0, 65535), help="With --watch."),
    click.option("--no-browser", is_flag=True, help="With --watch, only print the address."),
)


def watch_options(command: F) -> F:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def open_console(
    project: Project,
    slug: str | None,
    *,
    watch: bool,
    console_host: str | None,
    console_port: int | None,
    no_browser: bool,
) -> None:
    if not watch:
        return
    serve = project.plugins.commands().get("serve")
    if serve is None:
        raise GauntletError("--watch needs the console; install its plugin, or leave --watch out")
    with chdir(project.root):
        click.get_current_context().invoke(
            serve,
            slug=slug,
            resume=True,
            host=console_host,
            port=console_port,
            no_browser=no_browser,
        )


interactive_option = click.option(
    "--interactive",
    is_flag=False,
    flag_value="",
    metavar="[=claude|codex]",
    help="Hand the terminal to an agent that watches the run with you.",
)


class WithInteractive(click.Command):
    """In `--interactive SLUG`, the slug is not the flag's value."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = [
            f"{word}=" if word == "--interactive" and following not in ("claude", "codex") else word
            for word, following in pairwise([*args, ""])
        ]
        return super().parse_args(ctx, words)


def open_monitor(project: Project, slug: str, agent: str, start: Sequence[str] = ()) -> None:
    """With the flags `start`, a run is first started in the background."""
    monitor = project.plugins.commands().get("monitor")
    if monitor is None:
        raise GauntletError("--interactive needs the monitor plugin; install it")
    click.get_current_context().invoke(monitor, slug=slug, agent=agent or None, start=start)
