"""The `init` command. It never overwrites a file that the user has edited."""

import textwrap
from collections import defaultdict
from pathlib import Path

import click

from gauntlet import GauntletError, Project, display_path, pass_project, printable
from gauntlet_project.commit_style import uses_conventional_commits
from gauntlet_project.guess import guess_tests
from gauntlet_project.origins import Origins, Outcome, Record
from gauntlet_project.profiles import AgentSet, describe, detect_agent_set, profiles_as_yaml
from gauntlet_project.scaffold import CONFIG_FILE, config_text, generated_files

_MESSAGES = {
    "wrote": "Wrote {}",
    "refreshed": "Refreshed {}",
    "unchanged": "Kept {}, which is up to date",
    "kept": "Kept {}, which you have edited",
}


@click.command()
@click.option(
    "--agents",
    type=AgentSet(),
    metavar="BUILDER[+REVIEWER]",
    help="Use these, such as claude or claude+gemini; do not detect them.",
)
@click.option("--from-repo", is_flag=True, help="Only check a clone that is already set up.")
@pass_project
def init(project: Project, agents: str | None, from_repo: bool) -> None:
    """Set this repository up for the agents on this machine. It is safe to run again."""
    if from_repo and agents:
        raise click.UsageError("--from-repo keeps the team's agents; leave out one of the flags")
    if from_repo:
        _check_clone(project)
        return
    origins = Origins(project)
    outcomes = [_configure(project, origins, agents)]
    for path, text in generated_files(project, origins).items():
        outcomes.append(print_outcome(origins.offer(path, text), path))
    if {"wrote", "refreshed"}.intersection(outcomes):
        click.echo(f"Commit these files, and {display_path(origins.path)} with them.")
    if outcomes[0] in ("wrote", "refreshed"):
        click.echo(f"\n{describe(origins.record.cast)}\n{_describe_tests(origins.record)}")
    elif outcomes[0] == "unchanged" and not agents:
        detected = detect_agent_set()
        if detected not in (None, origins.record.cast):
            click.echo(f"To use the agents on this machine: gauntlet init --agents {detected}")
    click.echo("\nNext: gauntlet doctor --run-tests")


def _configure(project: Project, origins: Origins, agents: str | None) -> Outcome:
    path, record = project.root / CONFIG_FILE, origins.record
    if path.exists() and not origins.is_unedited(path):
        print_outcome("kept", path)
        # A config with an origin but no agent set was written before any CLI was installed.
        if choice := agents or (origins.of(path) and not record.cast and detect_agent_set()):
            click.echo(f"For {choice}, use these agents:\n\nagents:\n{profiles_as_yaml(choice)}\n")
        return "kept"
    if not path.exists():
        record.cast = record.tests = None
    record.cast = agents or record.cast or detect_agent_set()
    record.tests = guess_tests(project.root) or record.tests
    text = config_text(
        record,
        conventional=uses_conventional_commits(project.root),
        has_sandbox="sandbox" in project.plugins.commands(),
    )
    return print_outcome(origins.offer(path, text), path)


def _describe_tests(record: Record) -> str:
    tests = record.tests
    if tests is None:
        return "No build file says how to run the tests, so set test_command in the config."
    lines = ["The tests will run with this (test_command):", _indented(tests.command)]
    if tests.setup:
        lines += [
            "Each worktree will be set up with this (worktree.setup):",
            _indented(tests.setup),
        ]
    if tests.lack:
        lines.append(f"The tests leave no report, so each phase will wait for you; {tests.lack}.")
    return "\n".join(lines)


def _indented(command: str) -> str:
    return textwrap.indent(printable(command), "    ")


def _check_clone(project: Project) -> None:
    if not project.config.path.exists():
        raise GauntletError(f"this clone has no {CONFIG_FILE}; pull, or run `gauntlet init`")
    for path in generated_files(project, Origins(project)):
        if not path.exists():
            click.echo(f"Missing {display_path(path)}, which `gauntlet init` would add")
    by_problem = defaultdict(list)
    for name, profile in project.config.profiles.items():
        try:
            profile.preflight(project.root)
        except GauntletError as error:
            by_problem[str(error)].append(name)
    for problem, names in by_problem.items():
        click.echo(printable(f"For {', '.join(names)}: {problem}"))
    click.echo("Nothing was changed: each run hooks its own agents.\n\nNext: gauntlet doctor")


def print_outcome(outcome: Outcome, path: Path) -> Outcome:
    click.echo(_MESSAGES[outcome].format(display_path(path)))
    return outcome
