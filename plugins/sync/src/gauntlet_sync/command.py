"""The commands that add a stage to a run: `sync` and `revise`."""

import re

import click

from gauntlet import Driver, Finding, GauntletError, Git, Project, Run, one_line, pass_project
from gauntlet.commands import drive_run, no_judge_option, seen_option, slug_argument
from gauntlet.findings import ChangeRequest
from gauntlet.stages import merge_stage, revision_stage

_STARTS_WITH_A_PLACE = re.compile(r"\s*([^\s:]+:\d+(?:-\d+)?)\b")


@click.command()
@slug_argument()
@seen_option
@no_judge_option
@pass_project
def sync(project: Project, slug: str, seen: str | None, no_judge: bool) -> None:
    """Merge the base branch into a run that is done or has stopped, and continue the run.

    A conflict, or a test that the merge breaks, goes to the builder and then through review.
    """
    run, git = _whole_run(project, slug), Git(project.root)
    start = run.state.start
    base = git.resolve(f"refs/heads/{start.base_branch}")
    if base is None:
        raise GauntletError(f"the base branch {start.base_branch} is gone; recreate it")
    if base == run.state.bases[-1] and run.allows("extend"):
        click.echo(f"{start.branch} already has all of {start.base_branch}.")
        return
    stage = merge_stage(run, project.config, base)
    drive_run(
        Driver(project, slug, judged=not no_judge, seen=seen), lambda each: each.extend(stage)
    )


@click.command()
@slug_argument()
@click.option(
    "--notes",
    metavar="TEXT",
    required=True,
    multiple=True,
    help="What has to change. Give it once for each thing. It may start with FILE:LINE.",
)
@seen_option
@no_judge_option
@pass_project
def revise(
    project: Project, slug: str, notes: tuple[str, ...], seen: str | None, no_judge: bool
) -> None:
    """Reopen a run that is done, and have the builder make the changes in your notes.

    The changes go through review, the tests and the experiments.
    """
    run = _whole_run(project, slug)
    if not all(text.strip() for text in notes):
        raise GauntletError("the notes are empty; say what has to change")
    if run.state.closed:
        raise GauntletError(f"the branch of {slug!r} is gone; start a new run for the change")
    if run.status != "done":
        raise GauntletError(f"{slug!r} is not done; `gauntlet status {slug}` shows how to go on")
    requests = [_request(n, project.redacted(text)) for n, text in enumerate(notes, 1)]
    stage = revision_stage(run, project.config, requests)
    drive_run(
        Driver(project, slug, judged=not no_judge, seen=seen), lambda each: each.extend(stage)
    )


def _whole_run(project: Project, slug: str) -> Run:
    """Work that is added to a phase would miss the checks with which the phase joins its run."""
    run = project.run(slug)
    if parent := run.state.start.parent:
        raise GauntletError(f"{slug!r} is only a phase; give the command for {parent.slug}")
    return run


def _request(number: int, text: str) -> ChangeRequest:
    place = _STARTS_WITH_A_PLACE.match(text)
    finding = Finding(
        id=f"N{number}",
        severity="blocking",
        location=place[1] if place else f"note {number}",
        claim=one_line(text, 300),
        evidence=text,
    )
    return ChangeRequest(finding=finding, source="the run's owner", binding=True)
