"""The root command. Its own verbs tell of what is installed, and all others come from plugins."""

import functools
import gc
import json
import logging
from collections.abc import Callable
from contextlib import suppress
from importlib import metadata
from typing import Any, Concatenate, ParamSpec

import click

from gauntlet._errors import GauntletError, in_words
from gauntlet._plugins import Plugins
from gauntlet._project import Project
from gauntlet._text import one_line

P = ParamSpec("P")


def pass_project(command: Callable[Concatenate[Project, P], None]) -> Callable[P, None]:
    """Decorate a command's function to receive the project around the current folder."""

    @functools.wraps(command)
    def with_project(*args: P.args, **kwargs: P.kwargs) -> None:
        plugins = click.get_current_context().ensure_object(Plugins)
        command(Project.find(plugins=plugins), *args, **kwargs)

    return with_project


def _plugins_here(ctx: click.Context) -> Plugins:
    """Less those that the config around the current folder disables."""
    plugins = ctx.ensure_object(Plugins)
    with suppress(GauntletError):
        ctx.obj = plugins = Project.find(plugins=plugins).plugins
    return plugins


class _Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *_plugins_here(ctx).commands()})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands:
            return self.commands[cmd_name]
        return _plugins_here(ctx).commands().get(cmd_name)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().main(*args, **kwargs)
        except (GauntletError, OSError) as error:
            click.echo(f"error: {one_line(in_words(error), 1000)}", err=True)
            raise SystemExit(1) from None


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gauntlet-harness", message="gauntlet %(version)s")
def root() -> None:
    """Hand a PRD to coding agents, and get back a reviewed, tested branch."""


@root.command()
def version() -> None:
    """Print the version."""
    click.echo(f"gauntlet {metadata.version('gauntlet-harness')}")


@root.command()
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
    if installed.problems:
        raise GauntletError("; ".join(installed.problems))


@root.command()
@click.argument("name", metavar="config|pipeline|policy|eval")
@click.pass_context
def schema(ctx: click.Context, name: str) -> None:
    """Print a file's JSON Schema, for your editor, as the installed plugins define it."""
    from gauntlet._load.schemas import file_schema

    click.echo(json.dumps(file_schema(name, _plugins_here(ctx)), indent=2))


@root.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a script that completes verbs, flags and slugs in your shell."""
    from click.shell_completion import shell_complete

    shell_complete(root, {}, "gauntlet", "_GAUNTLET_COMPLETE", f"{shell}_source")


def main() -> None:
    # By default, reading a long journal sets off many collections that find nothing.
    gc.set_threshold(100_000)
    logging.basicConfig(format="warning: %(message)s")
    root(prog_name="gauntlet")
