"""The root command. Its own subcommands show what is installed, and plugins add the rest."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec

import click

from gauntlet._contracts.errors import GauntletError, describe_error
from gauntlet._contracts.text import one_line
from gauntlet._project.plugins import Plugins, disabled_plugins
from gauntlet._workspace.paths import find_checkout

if TYPE_CHECKING:
    from gauntlet._drive.project import Project

P = ParamSpec("P")

_SUMMARY_CHARS = 64


def pass_project(command: Callable[Concatenate[Project, P], None]) -> Callable[P, None]:
    """Decorate a click command so that its first argument is the current folder's `Project`."""

    @functools.wraps(command)
    def with_project(*args: P.args, **kwargs: P.kwargs) -> None:
        from gauntlet._drive.project import Project

        plugins = click.get_current_context().ensure_object(Plugins)
        command(Project.find(plugins=plugins), *args, **kwargs)

    return with_project


def _plugins_here(ctx: click.Context) -> Plugins:
    """Return the plugins, without those that the current repository's config disables."""
    plugins = ctx.ensure_object(Plugins)
    with suppress(GauntletError):
        ctx.obj = plugins = plugins.without(disabled_plugins(find_checkout()))
    return plugins


class _Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_plugins_here(ctx).commands())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands:
            return self.commands[cmd_name]
        plugins = _plugins_here(ctx)
        command = plugins.command(cmd_name)
        if command is None and plugins.problems and not ctx.resilient_parsing:
            raise GauntletError(f"there is no command {cmd_name!r}, and {plugins.problems[0]}")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Unlike click's own, this imports no command whose plugin gives a summary of it."""
        commands, rows = _plugins_here(ctx).commands(), []
        for verb in sorted(commands):
            try:
                if verb in commands.summaries:
                    rows.append((verb, commands.summaries[verb]))
                elif not commands[verb].hidden:
                    rows.append((verb, commands[verb].get_short_help_str(_SUMMARY_CHARS)))
            except GauntletError:
                rows.append((verb, "It is broken; `gauntlet plugins` says why."))
        with formatter.section("Commands"):
            formatter.write_dl(rows)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().main(*args, **kwargs)
        except (GauntletError, OSError) as error:
            click.echo(f"error: {one_line(describe_error(error), 1000)}", err=True)
            raise SystemExit(1) from None


def _print_version() -> None:
    from importlib import metadata

    # The part after the `+` only tells installers which build this is.
    click.echo(f"gauntlet {metadata.version('gauntlet-harness').partition('+')[0]}")


def _on_version_flag(ctx: click.Context, _: click.Parameter, given: bool) -> None:
    if given and not ctx.resilient_parsing:
        _print_version()
        ctx.exit()


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_on_version_flag,
    help="Show the version and exit.",
)
def root_command() -> None:
    """Hand a PRD to coding agents, and get back a reviewed, tested branch."""


@root_command.command()
def version() -> None:
    """Print the version."""
    _print_version()


@root_command.command()
@click.pass_context
def plugins(ctx: click.Context) -> None:
    """List the installed plugins and what each provides."""
    installed = _plugins_here(ctx)
    width = max(map(len, installed.names), default=0)
    for name in installed.names:
        offers = {
            hook.removeprefix("gauntlet_").replace("_", " "): names
            for hook, names in sorted(installed.offers_of(name).items())
        }
        offers["hooks"] = [hook for hook, names in offers.items() if not names]
        provided = [f"{kind}: {', '.join(names)}" for kind, names in offers.items() if names]
        absence = "(disabled)" if name in installed.disabled else "(provides nothing)"
        click.echo(f"{name:<{width}}  {'; '.join(provided) or absence}")
    installed.import_offers()
    if installed.problems:
        raise GauntletError("; ".join(dict.fromkeys(installed.problems)))


def main() -> None:
    logging.basicConfig(format="warning: %(message)s")
    root_command(prog_name="gauntlet")
