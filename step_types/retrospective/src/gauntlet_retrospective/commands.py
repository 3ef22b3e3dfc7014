"""`gauntlet proposals`: list, draft and review proposals. Only approved ones are applied."""

import json
from collections.abc import Sequence

import attrs
import click

from gauntlet import (
    GauntletError,
    Project,
    Run,
    one_line,
    pass_project,
    printable,
    suggest,
    unstructure,
)
from gauntlet.commands import slug_argument
from gauntlet.formatting import format_table, format_usage
from gauntlet_retrospective.allow_rules import propose_rules
from gauntlet_retrospective.apply import apply
from gauntlet_retrospective.drafting import (
    SYNTHESIS_PROMPT,
    Drafts,
    history_sections,
    save_drafts,
    synthesis_prompt,
)
from gauntlet_retrospective.step import Retrospective
from gauntlet_retrospective.store import Proposal, load_proposals

_DEFAULT_PROPOSERS = ("escalation", "reviewer", "builder")
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}

_slug = click.option("--slug", metavar="SLUG", help="Only those from this slug's runs.")


@click.group()
def proposals() -> None:
    """See and decide the changes to prompts, pipelines and policy that runs have suggested."""


@proposals.command("list")
@_slug
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
@pass_project
def list_(project: Project, slug: str | None, as_json: bool) -> None:
    """List the proposals, and their status."""
    found = load_proposals(project, slug and project.run(slug).slug)
    if as_json:
        click.echo(json.dumps([{"id": each.id, **unstructure(each)} for each in found], indent=2))
        return
    rows = [[p.id, p.status, p.change.target, p.title, p.invalid_reason or ""] for p in found]
    lines = format_table([["Proposal", "Status", "Changes", "Title"], *rows])
    click.echo("\n".join(lines).lstrip("\n") or "There are no proposals.")


@proposals.command()
@slug_argument()
@pass_project
def draft(project: Project, slug: str) -> None:
    """Repeat a run's retrospective, with your feedback. It calls one agent, once."""
    draft_proposals(project, project.run(slug))


def draft_proposals(project: Project, run: Run) -> None:
    project = Project(project.root, project.plugins, run.state.start.profiles)
    saved = list(propose_rules(project, run))
    if record := history_sections(run):
        profile, instructions = _proposer(project, run)
        click.echo(f"Asking {profile} what should change…")
        prompt = synthesis_prompt(project, run, project.assets.read(instructions), record)
        drafts, usage = project.ask(profile, prompt, Drafts, log=run.folder / "retro" / "drafting")
        click.echo(f"Spent: {format_usage(usage)}")
        saved += save_drafts(project, run, drafts, profile)
    for each in saved:
        click.echo(each.summary)
    any_pending = any(each.status == "pending" for each in load_proposals(project, run.slug))
    click.echo("Next: gauntlet proposals review" if any_pending else "There is nothing to decide.")


def _proposer(project: Project, run: Run) -> tuple[str, str]:
    """Return the profile and prompt of the run's retrospective step, or the defaults."""
    stages = project.pipeline(run.folder / "pipeline.yaml").stages
    for step in (step for stage in stages for step in stage.steps):
        if isinstance(step, Retrospective) and step.proposer:
            return step.proposer, step.synthesis_prompt
    defaults = (name for name in _DEFAULT_PROPOSERS if name in project.config.profiles)
    return next(defaults, _DEFAULT_PROPOSERS[0]), SYNTHESIS_PROMPT


@proposals.command()
@_slug
@click.option("--eval", "case", metavar="NAME", help="First run this eval with and without each.")
@click.option("--approve", multiple=True, metavar="ID", help="Apply this one, and ask nothing.")
@click.option("--reject", multiple=True, metavar="ID", help="Reject this one, and ask nothing.")
@pass_project
def review(
    project: Project,
    slug: str | None,
    case: str | None,
    approve: Sequence[str],
    reject: Sequence[str],
) -> None:
    """Show each pending proposal, and apply and commit those that you approve."""
    if case and (approve or reject):
        raise click.UsageError("--eval is for deciding after its result; leave out the other flags")
    if set(approve) & set(reject):
        raise click.UsageError("give each proposal to only one of --approve and --reject")
    pending = {
        p.id: p
        for p in load_proposals(project, slug and project.run(slug).slug)
        if p.status == "pending"
    }
    answers = dict.fromkeys(approve, "approve") | dict.fromkeys(reject, "reject")
    for name in answers:
        if name not in pending:
            raise GauntletError(f"no proposal {name!r} is pending; {suggest(name, pending)}")
    if not pending:
        click.echo("No proposal is pending.")
    for name in answers or pending:
        _decide(project, pending[name], answers.get(name), case)


def _decide(project: Project, proposal: Proposal, answer: str | None, case: str | None) -> None:
    change = proposal.change
    click.secho(one_line(f"{proposal.id} {proposal.title}, by {proposal.author}"), bold=True)
    click.echo(one_line(proposal.rationale, 1000))
    if answer != "reject" and (problem := change.problem(project)):
        # It stays pending, because it may apply on another branch or after a file is fixed.
        if answer:
            raise GauntletError(f"{proposal.id} cannot be used as things are: {problem}")
        click.echo(f"It cannot be used as things are: {one_line(problem)}")
        click.echo(f"To drop it: gauntlet proposals review --reject {proposal.id}\n")
        return
    if answer != "reject":
        shown = change.diff(project)
        for line in printable(shown).splitlines():
            click.secho(line, fg=_COLOURS.get(line[:1]))
        if case:
            _run_eval(project, proposal, case)
        choice = click.Choice(["approve", "reject", "later"], case_sensitive=False)
        answer = answer or click.prompt("Your decision", "later", type=choice)
        if answer == "approve" and change.diff(project) != shown:
            raise GauntletError(f"{change.target} has changed since it was shown; review it again")
    if answer == "approve":
        commit = apply(project, proposal, change.after(project))
        attrs.evolve(proposal, status="applied", commit=commit).save(project)
        click.echo(f"Applied in {commit[:10]}. Runs that start from now on use it.\n")
    elif answer == "reject":
        attrs.evolve(proposal, status="rejected").save(project)
        click.echo("Rejected. It will not be proposed again.\n")


def _run_eval(project: Project, proposal: Proposal, case: str) -> None:
    experiment = project.plugins.registry("gauntlet_experiments").get("eval")
    if experiment is None:
        raise GauntletError("--eval needs the evals plugin; install it")
    with proposal.change.as_temporary_file(project) as path:
        experiment(project, case, proposal.change.target, path)
