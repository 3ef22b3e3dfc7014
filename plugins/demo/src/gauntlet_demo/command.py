"""The demo types the same commands that a person would."""

import shlex
import sys
import tempfile
from collections.abc import Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any

import click

from gauntlet import GauntletError, Plugins, Project
from gauntlet_demo.sample import SLUG, make_sample
from gauntlet_runs.watching import open_console, watch_options

_SCRIPTED = (
    "The agents are scripted: no model is called. The pipeline, the judge, git and the tests are "
    "real."
)


@click.command()
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--live", is_flag=True, help="Use the agents in this repository's config, and pay.")
@click.option("-y", "--yes", is_flag=True, help="Approve each gate, as without a terminal.")
@watch_options
@click.pass_context
def demo(
    ctx: click.Context, /, folder: Path | None, live: bool, yes: bool, **watching: Any
) -> None:
    """Take a sample PRD to a reviewed branch, in FOLDER or a temporary one."""
    agents = _own_agents(ctx.ensure_object(Plugins)) if live else None
    folder = folder or Path(tempfile.mkdtemp(prefix="gauntlet-demo-"))
    sample = make_sample(folder.absolute(), agents, watched=watching["watch"])
    click.echo(f"A sample project is in {sample.root}")
    click.echo("Your own agents will work on it, at your cost." if live else _SCRIPTED)
    open_console(sample, SLUG, **watching)
    leaves_gates = watching["watch"] and not yes
    asks = sys.stdin.isatty() and sys.stdout.isatty() and not yes
    exit_code = _type(sample, "run", SLUG)
    while exit_code == 0 and sample.run(SLUG).situation == "parked_gate":
        if leaves_gates:
            click.echo("\nDecide this gate, and the next ones, in the console.")
            break
        if asks and not click.confirm("\nApprove?", default=True):
            break
        notes = [] if asks else ["--notes", "by the demo, unread"]
        exit_code = _type(sample, "approve", SLUG, *notes)
    click.echo(f"\nTo look around, or to go on:\n  cd {shlex.quote(str(sample.root))}")
    click.echo(f"  gauntlet status {SLUG}\n  git log --stat gauntlet/{SLUG}")
    if watching["watch"]:
        click.echo("  gauntlet serve --stop")
    ctx.exit(exit_code)


def _own_agents(plugins: Plugins) -> Mapping[str, object]:
    try:
        project = Project.find(plugins=plugins)
    except GauntletError:
        project = None
    if project is None or not project.config.core.agents:
        raise GauntletError(
            "--live takes its agents from a config; run it in a repository after `gauntlet init`"
        )
    return project.config.core.agents


def _type(sample: Project, *words: str) -> int:
    click.secho(f"\n$ gauntlet {shlex.join(words)}", bold=True)
    root = click.get_current_context().find_root()
    with chdir(sample.root):
        try:
            root.command.main(words, prog_name="gauntlet", obj=root.obj)
        except SystemExit as ending:
            return int(ending.code or 0)
