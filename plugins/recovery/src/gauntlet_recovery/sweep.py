"""`gauntlet sweep`: resume the runs that need no decision. It is safe to run from cron."""

import json
from datetime import UTC, datetime
from typing import Literal

import attrs
import click

from gauntlet import (
    Driver,
    GauntletError,
    Project,
    Run,
    interrupt_on_signals,
    one_line,
    pass_project,
)
from gauntlet.commands import launch_detached, slug_argument
from gauntlet_recovery.schedule import holds_on, resume_schedule

_MAX_RECLAIMS = 3
_INTERRUPTED = "it is now interrupted"


@attrs.frozen(kw_only=True)
class Outcome:
    slug: str
    run_id: str | None = None
    state: str = "unknown"
    action: Literal["resumed", "skipped", "refused"] = "skipped"
    reason: str
    detail: str = ""


@click.command()
@slug_argument(required=False)
@click.option("--all", "all_runs", is_flag=True, help="Every run of this repository.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list, for scripts.")
@click.option("--detach/--foreground", default=None, help="[default: detach only with --all]")
@pass_project
def sweep(
    project: Project, slug: str | None, all_runs: bool, as_json: bool, detach: bool | None
) -> None:
    """Resume a run whose driver has died, or whose automatic resume is due."""
    if bool(slug) == all_runs:
        raise click.UsageError("give exactly one of SLUG and --all")
    detach = all_runs if detach is None else detach
    outcomes = []
    for name in [slug] if slug else project.slugs():
        outcomes.append(_sweep(project, name, detach=detach))
        if outcomes[-1].detail == _INTERRUPTED:
            break
    if as_json:
        click.echo(json.dumps(list(map(attrs.asdict, outcomes)), indent=2))
        return
    for each in outcomes:
        click.echo(one_line(f"{each.slug}: {each.action} ({each.reason}) {each.detail}", 600))


def _sweep(project: Project, slug: str, *, detach: bool) -> Outcome:
    try:
        run = project.run(slug)
        holds = holds_on(run, project.config)
        for observe in project.plugins.registry("gauntlet_sweep_observers").values():
            observe(run, project.config)
    except GauntletError as error:
        return Outcome(slug=slug, reason="unreadable", detail=str(error))
    outcome = Outcome(slug=slug, run_id=run.id, state=run.situation, reason=run.situation)
    if run.state.start.parent:
        return attrs.evolve(outcome, reason="child", detail="its parent resumes it")
    if holds:
        return attrs.evolve(outcome, reason=holds[0])
    schedule = None if run.driver_state == "alive" else resume_schedule(run, project.config)
    if schedule and not schedule.is_due:
        return attrs.evolve(outcome, reason="not_due", detail=schedule.attempt_at.isoformat())
    if outcome.state != "orphaned" and not schedule:
        return _run_task(project, run, outcome, detach=detach)
    reason = "scheduled_resume" if schedule else "orphan_reclaim"
    try:
        if not schedule and run.state.futile_resumes >= _MAX_RECLAIMS:
            problem = f"its driver has died {_MAX_RECLAIMS + 1} times with nothing gained"
            Driver(project, slug).give_up(run, problem)
            return attrs.evolve(outcome, reason="keeps_dying", detail=problem)
        detail = _resume_detached(run) if detach else _resume(project, run, reason)
    except GauntletError as error:
        return attrs.evolve(outcome, action="refused", reason=reason, detail=str(error))
    return attrs.evolve(outcome, action="resumed", reason=reason, detail=detail)


def _run_task(project: Project, run: Run, outcome: Outcome, *, detach: bool) -> Outcome:
    """Run the first command that a plugin has for the run, if there is one."""
    for name, task in project.plugins.registry("gauntlet_sweep_tasks").items():
        if arguments := task(run, project.config):
            log = run.folder / f"sweep-{name}.log"
            child = launch_detached(run.root, arguments, log, until=lambda _pid: detach)
            if child.exit_code is None:
                detail = f"in the background; see {run.relative(log)}"
                return attrs.evolve(outcome, action="resumed", reason=name, detail=detail)
            outcome = attrs.evolve(outcome, reason=name, detail=child.last_line)
            return attrs.evolve(outcome, action="refused" if child.exit_code else "resumed")
    return outcome


def _resume(project: Project, run: Run, reason: str) -> str:
    note = f"unattended sweep resumed ({reason}) at {datetime.now(UTC).isoformat()}"
    with interrupt_on_signals():
        return f"it is now {Driver(project, run.slug).resume_unattended(run, note).situation}"


def _resume_detached(run: Run) -> str:
    """The child process checks again under the lock, so two sweeps cannot both resume a run."""
    log = run.folder / "sweep-resume.log"
    event_count = run.event_count

    def has_new_events(_pid: int) -> bool:
        run.refresh()
        return run.event_count > event_count

    child = launch_detached(run.root, ["sweep", "--foreground", run.slug], log, has_new_events)
    if not has_new_events(child.pid) and child.exit_code is not None:
        raise GauntletError(child.last_line.partition(") ")[2] or child.last_line)
    return f"in the background; see {run.relative(log)}"
