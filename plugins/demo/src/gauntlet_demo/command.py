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
from gauntlet.commands import open_console, watch_options
from gauntlet_demo.sample import SLUG, make_sample

_SCRIPTED = (
    "The agents are scripted: no model is called. The pipeline, the judge, git and the tests are "
    "real."
)


@click.command()
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--live", is_flag=True, help="Use the agents in this repository's config, and pay.")
@click.option("-y", "--yes", is_flag=True, help="Approve each gate, as without a terminal.")
@click.option("--evals", is_flag=True, help="Measure instead whether a review pays.")
@watch_options
@click.pass_context
def demo(
    ctx: click.Context, /, folder: Path | None, live: bool, yes: bool, evals: bool, **watching: Any
) -> None:
    """Take a sample PRD to a reviewed branch, in FOLDER or a temporary one."""
    plugins = ctx.ensure_object(Plugins)
    if evals and "eval" not in plugins.commands():
        raise GauntletError("--evals needs the evals plugin; install it")
    agents = _own_agents(plugins) if live else None
    folder = folder or Path(tempfile.mkdtemp(prefix="gauntlet-demo-"))
    sample = make_sample(
        folder.absolute(), agents, watched=watching["watch"] and not evals, evals=evals
    )
    click.echo(f"A sample project is in {sample.root}")
    click.echo("Your own agents will work on it, at your cost." if live else _SCRIPTED)
    open_console(sample, None if evals else SLUG, **watching)
    if evals:
        exit_code = _type(sample, "eval", "run") or _type(sample, "eval", "compare", SLUG)
        further = ["gauntlet eval report", f"gauntlet eval show {SLUG} alone-1"]
    else:
        exit_code = _take_through_gates(sample, yes=yes, watched=watching["watch"])
        further = [f"gauntlet status {SLUG}", f"git log --stat gauntlet/{SLUG}"]
    further += ["gauntlet serve --stop"] if watching["watch"] else []
    click.echo(f"\nTo look around, or to go on:\n  cd {shlex.quote(str(sample.root))}")
    click.echo("\n".join(f"  {command}" for command in further))
    ctx.exit(exit_code)


def _take_through_gates(sample: Project, *, yes: bool, watched: bool) -> int:
    leaves_gates = watched and not yes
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
    return exit_code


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
