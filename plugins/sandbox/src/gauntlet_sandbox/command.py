"""`gauntlet sandbox`."""

import os
import sys

import click

from gauntlet import Command, GauntletError, Policy, Project, pass_project
from gauntlet.commands import echo, slug_argument
from gauntlet_sandbox.attached import run_attached


@click.command()
@slug_argument()
@click.argument("command", nargs=-1, required=True)
@click.option("--setup", is_flag=True, help="Allow what worktree.setup is allowed.")
@pass_project
def sandbox(project: Project, slug: str, command: tuple[str, ...], setup: bool) -> None:
    """Run COMMAND in a run's worktree, confined as its tests are, and exit as it does.

    Put `--` before COMMAND. A single argument goes through the shell.
    """
    run, config = project.run(slug), project.config
    if not (run.worktree / ".git").is_file():
        remedy = "start another run" if run.state.ended else "resume the run to rebuild it"
        raise GauntletError(f"{slug!r} has no worktree; {remedy}")
    config.sandbox.preflight()
    if not config.sandbox.confines:
        echo(f"This is not confined: {config.sandbox.summary}", err=True)
    env = {**os.environ, "PWD": str(run.worktree), "GAUNTLET_REPO_ROOT": str(run.worktree)}
    for helper in project.plugins.registry("gauntlet_tree_helpers").values():
        env |= helper(run, config, echo).variables(run.worktree)
    # Through the shell in either case, which reports a missing program as people expect.
    args = command[0] if len(command) == 1 else ["/bin/sh", "-c", 'exec "$@"', "sh", *command]
    policy = Policy(writable=(run.worktree,), network=setup, installs=setup)
    confined = Command(args=args, cwd=run.worktree, env=env, policy=policy)
    sys.exit(run_attached(config.sandbox, confined))
