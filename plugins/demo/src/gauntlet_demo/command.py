"""The `demo` command. It runs the same commands that a user would type."""

import shlex
import sys
import tempfile
from collections.abc import Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any

import click

from gauntlet import GauntletError, Plugins, Project
from gauntlet.commands import open_console, watch_options
from gauntlet_demo.sample import SLUG, make_sample

_SCRIPTED = (
    "The agents are scripted: no model is called. The pipeline, the judge, git and the tests are "
    "real."
)


@click.command()
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--live", is_flag=True, help="Use this repository's agents, at your cost.")
@click.option("-y", "--yes", is_flag=True, help="Approve every gate without asking.")
@click.option("--evals", is_flag=True, help="Run an eval: does review improve the result?")
@watch_options
@click.pass_context
def demo(
    ctx: click.Context, /, folder: Path | None, live: bool, yes: bool, evals: bool, **watching: Any
) -> None:
    """Take a sample PRD to a reviewed branch, in FOLDER or a temporary one."""
    plugins = ctx.ensure_object(Plugins)
    if evals and "eval" not in plugins.commands():
        raise GauntletError("--evals needs the evals plugin; install it")
    agents = _configured_agents(plugins) if live else None
    folder = folder or Path(tempfile.mkdtemp(prefix="gauntlet-demo-"))
    sample = make_sample(
        folder.absolute(), agents, watched=watching["watch"] and not evals, evals=evals
    )
    click.echo(f"A sample project is in {sample.root}")
    click.echo("Your own agents will work on it, at your cost." if live else _SCRIPTED)
    open_console(sample, None if evals else SLUG, **watching)
    if evals:
        exit_code = _run_command(sample, "eval", "run") or _run_command(
            sample, "eval", "compare", SLUG
        )
        next_commands = ["gauntlet eval report", f"gauntlet eval show {SLUG} alone-1"]
    else:
        exit_code = _run_pipeline(sample, yes=yes, watched=watching["watch"])
        next_commands = [f"gauntlet status {SLUG}", f"git log --stat gauntlet/{SLUG}"]
    if watching["watch"]:
        next_commands.append("gauntlet serve --stop")
    click.echo(f"\nTo look around, or to continue:\n  cd {shlex.quote(str(sample.root))}")
    click.echo("\n".join(f"  {command}" for command in next_commands))
    ctx.exit(exit_code)


def _run_pipeline(sample: Project, *, yes: bool, watched: bool) -> int:
    interactive = sys.stdin.isatty() and sys.stdout.isatty() and not yes
    exit_code = _run_command(sample, "run", SLUG)
    while exit_code == 0 and sample.run(SLUG).situation == "parked_gate":
        if watched and not yes:
            click.echo("\nDecide this gate, and the next ones, in the console.")
            break
        if interactive and not click.confirm("\nApprove?", default=True):
            break
        notes = [] if interactive else ["--notes", "by the demo, unread"]
        exit_code = _run_command(sample, "approve", SLUG, *notes)
    return exit_code


def _configured_agents(plugins: Plugins) -> Mapping[str, object]:
    try:
        project = Project.find(plugins=plugins)
    except GauntletError:
        project = None
    if project is None or not project.config.core.agents:
        raise GauntletError(
            "--live needs configured agents; run it in a repository after `gauntlet init`"
        )
    return project.config.core.agents


def _run_command(sample: Project, *arguments: str) -> int:
    click.secho(f"\n$ gauntlet {shlex.join(arguments)}", bold=True)
    root = click.get_current_context().find_root()
    with chdir(sample.root):
        try:
            root.command.main(arguments, prog_name="gauntlet", obj=root.obj)
        except SystemExit as ending:
            return int(ending.code or 0)
