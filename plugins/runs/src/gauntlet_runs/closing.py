"""The commands `rollback`, `abort`, `finish` and `clean`."""

import os
from collections.abc import Callable
from pathlib import Path

import click

from gauntlet import Driver, Project, Run, interrupt_on_signals, pass_project
from gauntlet.commands import print_event, slug_argument
from gauntlet.status import explain_run


@click.command()
@slug_argument()
@click.option("--phase", required=True, metavar="N", help="The last phase to keep, such as 2.")
@pass_project
def rollback(project: Project, slug: str, phase: str) -> None:
    """Go back to the end of a phase. What came after is kept under a git ref."""
    label = f"P{phase}" if phase.isdecimal() else phase.upper()
    _run_action(project, slug, lambda driver: driver.rollback(label))


@click.command()
@slug_argument()
@pass_project
def abort(project: Project, slug: str) -> None:
    """End a run permanently, even while it is running. Its branch is kept."""
    _run_action(project, slug, Driver.abort)


@click.command()
@slug_argument()
@click.option("--no-test", is_flag=True, help="Do not test the merge, even if the base has moved.")
@pass_project
def finish(project: Project, slug: str, no_test: bool) -> None:
    """Merge a done run into its base branch, and remove its worktree and branch."""
    with interrupt_on_signals():
        _run_action(project, slug, lambda driver: driver.finish(test=not no_test))


@click.command()
@slug_argument()
@click.option("--force", is_flag=True, help="Remove an unmerged branch; a backup ref is kept.")
@pass_project
def clean(project: Project, slug: str, force: bool) -> None:
    """Remove an ended run's worktree and branch. Its records are kept."""
    _run_action(project, slug, lambda driver: driver.clean(force=force))


def _run_action(project: Project, slug: str, action: Callable[[Driver], Run]) -> None:
    if Path.cwd().is_relative_to(project.run(slug).worktree):
        os.chdir(project.root)
    run = action(Driver(project, slug, listener=print_event))
    click.echo(explain_run(run, project.plugins))
