"""The commands that add a stage to a run: `sync` and `revise`."""

import re
from collections.abc import Iterator

import click

from gauntlet import Driver, Finding, GauntletError, Git, Project, Run, one_line, pass_project
from gauntlet.commands import drive_run, no_judge_option, seen_option, slug_argument
from gauntlet.findings import ChangeRequest, Notes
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
    points = (point for text in notes for point in _points(project.redacted(text)))
    requests = [_request(number, *point) for number, point in enumerate(points, 1)]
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


def _points(text: str) -> Iterator[tuple[str | None, str, str]]:
    """The place, claim and evidence of a note, and of each line comment that follows it."""
    notes = Notes.parse(text)
    if general := notes.general:
        place = _STARTS_WITH_A_PLACE.match(general)
        yield place[1] if place else None, one_line(general, 300), general
    for comment in notes.comments:
        # The number of a line that is no longer there would now point at another.
        is_gone = comment.place.endswith(")")
        location = comment.place.rpartition(":")[0] if is_gone else comment.place
        yield location, comment.text, f"A person wrote this on the line: {comment.quote}"


def _request(number: int, place: str | None, claim: str, evidence: str) -> ChangeRequest:
    finding = Finding(
        id=f"N{number}",
        severity="blocking",
        location=place or f"note {number}",
        claim=claim,
        evidence=evidence,
    )
    return ChangeRequest(finding=finding, source="the run's owner", binding=True)
