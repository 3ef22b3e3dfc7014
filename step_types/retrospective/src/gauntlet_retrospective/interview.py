"""`gauntlet feedback`, from options or from interactive questions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import get_args

import click

from gauntlet import (
    GauntletError,
    Project,
    display_path,
    one_line,
    pass_project,
    printable,
    structure,
    suggest,
)
from gauntlet.commands import slug_argument
from gauntlet.findings import Correction, RunFeedback, RunFinding, TriageVerdict, read_findings
from gauntlet_retrospective.commands import draft_proposals
from gauntlet_retrospective.feedback import EXAMPLES, record_feedback

_RATING = click.IntRange(1, 5)
_VERDICTS = get_args(TriageVerdict)


@click.command()
@slug_argument()
@click.option("--rating", type=_RATING, help="How good the result was, from 1 to 5.")
@click.option("--miss", "misses", multiple=True, metavar="TEXT", help="A defect that got through.")
@click.option(
    "--correct",
    "corrections",
    multiple=True,
    metavar="FINDING=VERDICT[:WHY]",
    help=f"What triage should have said: {', '.join(_VERDICTS)}.",
)
@click.option("--notes", multiple=True, metavar="TEXT", help="Anything else.")
@click.option("--no-proposals", is_flag=True, help="Only record it, and call no agent.")
@pass_project
def feedback(
    project: Project,
    slug: str,
    rating: int | None,
    misses: Sequence[str],
    corrections: Sequence[str],
    notes: Sequence[str],
    no_proposals: bool,
) -> None:
    """Say how a run went, so that later ones go better. With no flags, it asks."""
    run = project.run(slug)
    findings = {each.name: each for each in read_findings(run)}
    given = RunFeedback(
        rating=rating,
        misses=_cleaned(project, misses),
        corrections=[_correction(project, each, findings) for each in corrections],
        notes=_cleaned(project, notes),
    ) or _interview(project, findings)
    if not given:
        click.echo("Nothing was recorded.")
        return
    record_feedback(project, run, given)
    click.echo(f"Recorded with {run.slug}.")
    if given.corrections:
        examples = display_path(project.assets.own_path(EXAMPLES))
        click.echo(
            f"Later runs' triage will see your corrections. To share them, commit {examples}."
        )
    if given.has_comments and not no_proposals:
        try:
            draft_proposals(project, run)
        except GauntletError as error:
            click.echo(f"No proposal was drafted: {one_line(str(error), 600)}")
            click.echo(f"To try again: gauntlet proposals draft {run.slug}")


def _interview(project: Project, findings: dict[str, RunFinding]) -> RunFeedback:
    """The answers so far are kept if the user aborts."""
    given = RunFeedback()
    with suppress(click.Abort):
        for answer in _questions(project, findings):
            given += answer
    return given


def _questions(project: Project, findings: dict[str, RunFinding]) -> Iterator[RunFeedback]:
    rating = click.prompt(
        "How good was the result, from 1 to 5? (0 to skip)", 0, type=click.IntRange(0, 5)
    )
    yield RunFeedback(rating=rating or None)
    for miss in _answers("A defect that got through"):
        yield RunFeedback(misses=_cleaned(project, [miss]))
    for each in findings.values():
        verdict = _triage_verdict(each) or "not triaged"
        click.echo(f"  {each.name} was {verdict}: {one_line(each.entry.finding.claim)}")
    for name in _answers("A finding that triage got wrong") if findings else ():
        try:
            finding = _finding(name, findings)
        except GauntletError as error:
            click.echo(str(error))
            continue
        verdict = click.prompt("It was", type=click.Choice(_VERDICTS, case_sensitive=False))
        why = click.prompt("Why", "", show_default=False)
        yield RunFeedback(
            corrections=[_correction(project, f"{finding.name}={verdict}:{why}", findings)]
        )
    yield RunFeedback(
        notes=_cleaned(project, [click.prompt("Anything else", "", show_default=False)])
    )


def _answers(question: str) -> Iterator[str]:
    while answer := click.prompt(f"{question} (Enter for no more)", "", show_default=False).strip():
        yield answer


def _correction(project: Project, given: str, findings: dict[str, RunFinding]) -> Correction:
    name, _, rest = given.partition("=")
    verdict, _, why = rest.partition(":")
    finding = _finding(name.strip(), findings)
    keys = {
        "finding": finding.name,
        "claim": one_line(finding.entry.finding.claim, 600),
        "was": _triage_verdict(finding),
        "verdict": verdict.strip().replace("-", "_"),
        "reason": one_line(project.redacted(why), 2000),
    }
    try:
        return structure(keys, Correction)
    except ValueError as error:
        raise GauntletError(f"--correct {one_line(name)}=VERDICT: {error}") from None


def _finding(name: str, findings: dict[str, RunFinding]) -> RunFinding:
    """Find a finding by its full name, or by its id if that is unique."""
    matches = [each for each in findings if f"/{each.lower()}".endswith(f"/{name.lower()}")]
    if len(matches) != 1:
        problem = "several findings are" if matches else "no finding is"
        remedy = f"choose from {', '.join(matches)}" if matches else suggest(name, findings)
        raise GauntletError(f"{problem} called {name!r}; {remedy}")
    return findings[matches[0]]


def _triage_verdict(finding: RunFinding) -> str | None:
    return finding.entry.triage.verdict if finding.entry.triage else None


def _cleaned(project: Project, texts: Sequence[str]) -> list[str]:
    return [printable(project.redacted(text)).strip() for text in texts if text.strip()]
