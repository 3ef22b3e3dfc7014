"""`init` and `new`. Neither ever overwrites a person's work."""

import textwrap
from collections import defaultdict
from pathlib import Path

import click

from gauntlet import GauntletError, Project, display_path, pass_project, printable, write_text
from gauntlet_project.casts import CASTS, IN_WORDS, detect_cast, profiles_as_yaml
from gauntlet_project.commit_style import uses_conventional_commits
from gauntlet_project.guess import guess_tests
from gauntlet_project.origins import Origins, Outcome, Record
from gauntlet_project.scaffold import CONFIG_FILE, aids, config_text

_SAID = {
    "wrote": "Wrote {}",
    "refreshed": "Refreshed {}",
    "unchanged": "Kept {}, which is up to date",
    "kept": "Kept {}, which you have made your own",
}


@click.command()
@click.option("--agents", type=click.Choice(list(CASTS)), help="In place of those on this machine.")
@click.option("--from-repo", is_flag=True, help="Only check a clone that a teammate has set up.")
@pass_project
def init(project: Project, agents: str | None, from_repo: bool) -> None:
    """Set this repository up for the agents on this machine. It is safe to run again."""
    if from_repo and agents:
        raise click.UsageError("--from-repo keeps the team's agents; leave out one of the flags")
    if from_repo:
        _join(project)
        return
    origins = Origins(project)
    outcomes = [_configure(project, origins, agents)]
    for path, text in aids(project, origins).items():
        outcomes.append(tell(origins.offer(path, text), path))
    if {"wrote", "refreshed"}.intersection(outcomes):
        click.echo(f"Commit these files, and {display_path(origins.path)} with them.")
    if outcomes[0] in ("wrote", "refreshed"):
        click.echo(f"\n{IN_WORDS[origins.record.cast]}\n{_about_the_tests(origins.record)}")
    elif (
        not agents
        and outcomes[0] == "unchanged"
        and (here := detect_cast()) not in (None, origins.record.cast)
    ):
        click.echo(f"To use the agents that this machine has: gauntlet init --agents {here}")
    click.echo("\nNext: gauntlet doctor")


def _configure(project: Project, origins: Origins, agents: str | None) -> Outcome:
    path, record = project.root / CONFIG_FILE, origins.record
    if path.exists() and not origins.is_unedited(path):
        tell("kept", path)
        # It was written before there was a CLI, if it has an origin and no cast.
        if cast := agents or (origins.of(path) and not record.cast and detect_cast()):
            click.echo(f"For {cast}, give it these agents:\n\nagents:\n{profiles_as_yaml(cast)}\n")
        return "kept"
    if not path.exists():
        record.cast = record.tests = None
    record.cast = agents or record.cast or detect_cast()
    record.tests = guess_tests(project.root) or record.tests
    text = config_text(record, conventional=uses_conventional_commits(project.root))
    return tell(origins.offer(path, text), path)


def _about_the_tests(record: Record) -> str:
    tests = record.tests
    if tests is None:
        return "No build file says how to run the tests, so set test_command in the config."
    lines = ["The tests will run with this (test_command):", _quoted(tests.command)]
    if tests.setup:
        lines += ["Each worktree will be set up with this (worktree.setup):", _quoted(tests.setup)]
    if tests.lack:
        lines.append(f"The tests leave no report, so each phase will wait for you; {tests.lack}.")
    return "\n".join(lines)


def _quoted(command: str) -> str:
    return textwrap.indent(printable(command), "    ")


def _join(project: Project) -> None:
    if not project.config.path.exists():
        raise GauntletError(f"this clone has no {CONFIG_FILE}; pull, or run `gauntlet init`")
    for path in aids(project, Origins(project)):
        if not path.exists():
            click.echo(f"Missing {display_path(path)}, which `gauntlet init` would add")
    lacking = defaultdict(list)
    for name, profile in project.config.profiles.items():
        try:
            profile.preflight(project.root)
        except GauntletError as error:
            lacking[str(error)].append(name)
    for lack, names in lacking.items():
        click.echo(printable(f"For {', '.join(names)}: {lack}"))
    click.echo("Nothing was changed: each run hooks its own agents.\n\nNext: gauntlet doctor")


def tell(outcome: Outcome, path: Path) -> Outcome:
    click.echo(_SAID[outcome].format(display_path(path)))
    return outcome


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
