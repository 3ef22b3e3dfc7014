"""Running an interactive agent CLI whose tool calls go to the run's judge."""

import os
import shlex
import signal
import subprocess
from collections.abc import Sequence

import click

from gauntlet import (
    CliAdapter,
    Endpoint,
    GauntletError,
    Project,
    Run,
    display_path,
    pass_project,
    state_folder,
    structure,
)
from gauntlet.audit import AUDIT_FILE
from gauntlet.commands import launch_detached, slug_argument

_PLAYBOOK = "prompts/operator.md"
_FIRST_PROMPT = (
    "You are watching the Gauntlet run `{slug}` with its owner, who is at this terminal. {playbook}"
    "Run `gauntlet status {slug} --json`, and tell them in a few lines where the run stands and "
    "whether it needs them. Every decision about it is theirs: approve, reject, respond or abort "
    "only when they tell you to."
)


@click.command()
@slug_argument()
@click.option("--agent", metavar="claude|codex", help="The CLI [default: the builder's].")
@click.option("--start", multiple=True, hidden=True)
@pass_project
def monitor(project: Project, slug: str, agent: str | None, start: Sequence[str]) -> None:
    """Open an agent's own session to watch a run with you. Leaving it does not stop the run."""
    program = _choose_cli(project, agent)
    run = _start(project, slug, start) if start else project.run(slug)
    # The driver's judge stops when the run stops, so this session needs its own.
    with (
        project.judge(
            assets={name: run.folder / "assets" / name for name in run.state.start.asset_hashes},
            audit=run.folder / AUDIT_FILE,
            run_id=run.id,
            writable=map(run.published, ("prd.md", "plan.md", *run.state.documents)),
        ) as judge,
        project.plugins.serving(judge),
    ):
        if judge.endpoint is None:
            raise GauntletError("no plugin serves the judge; install gauntlet-judge-service")
        exit_code = _run_session(project, run, program, judge.endpoint)
    click.echo(f"To see the run: gauntlet status {slug}")
    raise SystemExit(exit_code)


def _run_session(project: Project, run: Run, program: CliAdapter, judge: Endpoint) -> int:
    command = program.interactive(
        project.root, _first_prompt(project, run), shlex.join(judge.client)
    )
    if command is None:
        raise GauntletError(f"{program.program_name} has no interactive mode; choose another")
    env = {k: v for k, v in (os.environ | program.env).items() if k != "GAUNTLET_STEP_ID"}
    env |= {
        "GAUNTLET_RUN_ID": run.id,
        "GAUNTLET_REPO_ROOT": str(project.root),
        "GAUNTLET_JUDGE_URL": judge.url,
        "GAUNTLET_JUDGE_TOKEN": judge.token,
        "GAUNTLET_JUDGE_MODE": "interactive",
    }
    # The agent CLI handles Ctrl-C itself.
    previous_handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return subprocess.call(command, cwd=project.root, env=env)
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def _choose_cli(project: Project, name: str | None) -> CliAdapter:
    """Prefer a configured profile, of which only `executable` and `env` apply, to one on PATH."""
    profiles = sorted(project.config.profiles.items(), key=lambda pair: pair[0] != "builder")
    programs = [profile for _, profile in profiles if isinstance(profile, CliAdapter)]
    for key, adapter in project.plugins.adapters().items():
        if issubclass(adapter, CliAdapter) and adapter.interactive is not CliAdapter.interactive:
            programs.append(structure({"adapter": key}, adapter))
    for program in programs:
        if name in (None, program.program_name):
            program.program(project.root)
            return program
    known = " or ".join(dict.fromkeys(program.program_name for program in programs))
    raise click.UsageError(f"no adapter has the CLI {name!r}; choose {known or 'one to install'}")


def _start(project: Project, slug: str, flags: Sequence[str]) -> Run:
    earlier = project.run_folders(slug)
    log = state_folder() / "logs" / project.state_folder.name / f"{slug}.log"

    def has_started(_pid: int) -> bool:
        return len(project.run_folders(slug)) > len(earlier)

    started = launch_detached(project.root, ["run", *flags, "--", slug], log, has_started)
    if not has_started(started.pid):
        error = started.last_line.removeprefix("error: ")
        raise GauntletError(error or f"the run has not started yet; see {display_path(log)}")
    click.echo(f"The run continues in the background, and prints to {display_path(log)}")
    return project.run(slug)


def _first_prompt(project: Project, run: Run) -> str:
    has_playbook = _PLAYBOOK in project.assets.names("prompts")
    playbook = (
        f"First read {project.assets.path(_PLAYBOOK)}, and follow it. " if has_playbook else ""
    )
    return _FIRST_PROMPT.format(slug=run.slug, playbook=playbook)
