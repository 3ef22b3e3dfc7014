"""Arguments and options that several commands share."""

from collections.abc import Callable
from contextlib import chdir
from typing import TypeVar

import click

from gauntlet import GauntletError, Plugins, Project

F = TypeVar("F", bound=Callable[..., None])


_WATCH_OPTIONS = (
    click.option("--watch", is_flag=True, help="Open the console in your browser first."),
    click.option("--console-host", metavar="HOST", help="With --watch [default: 127.0.0.1]."),
    click.option("--console-port", type=click.IntRange(0, 65535), help="With --watch."),
    click.option("--no-browser", is_flag=True, help="With --watch, only print the address."),
)


def slug_argument(*, required: bool = True) -> Callable[[F], F]:
    """Return a click decorator that adds the SLUG argument, with shell completion."""
    return click.argument("slug", required=required, shell_complete=_slugs_starting_with)


def _slugs_starting_with(ctx: click.Context, _: click.Parameter, start: str) -> list[str]:
    """Complete slugs that have a run or a PRD."""
    try:
        project = Project.find(plugins=ctx.ensure_object(Plugins))
        prds = (project.root / project.config.core.run_root).glob("*/prd.md")
        slugs = {*project.slugs(), *(prd.parent.name for prd in prds)}
    except GauntletError:
        return []
    return sorted(slug for slug in slugs if slug.startswith(start))


def no_judge_option(command: F) -> F:
    """Add `--no-judge` to a click command. Pass `judged=not no_judge` to `Driver`."""
    text = "Let agents' tool calls go unchecked. For tests only."
    return click.option("--no-judge", is_flag=True, help=text)(command)


def seen_option(command: F) -> F:
    """Add `--seen FINGERPRINT` to a click command. Pass its value to `Driver` as `seen`."""
    text = "Act only if `status --json` still shows this fingerprint."
    return click.option("--seen", metavar="FINGERPRINT", help=text)(command)


def watch_options(command: F) -> F:
    """Add `--watch` and its options to a click command. Pass their values to `open_console`."""
    for option in reversed(_WATCH_OPTIONS):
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
    """If `watch` is set, start the console in the background and open the page of `slug`.

    Call it from a click command. Raises `GauntletError` if the console is not installed.
    """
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
