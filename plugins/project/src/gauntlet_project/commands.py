"""`init` and `new`. Neither ever overwrites a file."""

from pathlib import Path
from string import Template

import click

from gauntlet import GauntletError, Project, display_path, pass_project, read_text, write_text
from gauntlet_project.guess import guess_test_command

_CONFIG_TEMPLATE = Path(__file__).with_name("config.yaml")


@click.command()
@pass_project
def init(project: Project) -> None:
    """Write a config for this repository, unless it has one."""
    path = project.root / ".gauntlet" / "config.yaml"
    if path.exists():
        click.echo(f"Kept {display_path(path)}.\nNext: gauntlet validate")
        return
    guess = guess_test_command(project.root)
    write_text(path, Template(read_text(_CONFIG_TEMPLATE)).substitute(test_command=guess or '""'))
    click.echo(f"Wrote {display_path(path)}. Check the agents in it, and commit it.")
    if guess:
        click.echo(f"Tests will run with `{guess}`; change test_command if that is wrong.")
    else:
        click.echo("No build file says how to run the tests, so set test_command in it.")
    click.echo("Next: gauntlet new SLUG")


@click.command()
@click.argument("slug")
@pass_project
def new(project: Project, slug: str) -> None:
    """Make a PRD stub for the piece of work called SLUG."""
    path = project.slug_folder(slug) / "prd.md"
    if path.exists():
        raise GauntletError(f"{display_path(path)} exists; edit it, or choose another slug")
    write_text(path, project.assets.read("prd-stub.md"))
    click.echo(f"Wrote {display_path(path)}. Write your PRD in it.\nNext: gauntlet run {slug}")
