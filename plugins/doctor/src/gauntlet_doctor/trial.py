"""The `test-run` check: a real run without agents, which is removed afterwards."""

import shutil
from pathlib import Path

from gauntlet import (
    Check,
    GauntletError,
    Project,
    Run,
    events,
    structure,
)
from gauntlet.commands import echo, temporary_run
from gauntlet_doctor import TRIAL_STEP
from gauntlet_doctor.trial_step import CHECKS, log_folder, set_up_failed

_SLUG = "doctor-test-run"
_STEP = {"id": "try", "type": TRIAL_STEP, "timeout_s": 3600}


def run_the_tests(project: Project) -> list[Check]:
    with temporary_run(project, _SLUG, _STEP, listener=_show_progress) as run:
        _keep_logs(run, log_folder(project.root))
        notices = project.assess(project.pipeline(run.folder / "pipeline.yaml")).notices
        warnings = (each for each in run.state.warnings if each not in notices)
        return [*_checks(run), *map(_warning, warnings)]


def _show_progress(_: Run, event: events.Event) -> None:
    """The results come only at the end, which may be minutes away."""
    if isinstance(event, events.SetUpStarted):
        echo("  running the set-up", err=True)
    elif isinstance(event, events.Progressed):
        echo(f"  {event.message}", err=True)


def _checks(run: Run) -> list[Check]:
    stop, stored = run.state.stop, run.state.step("try").memory.calls
    if CHECKS in stored:
        return structure(stored[CHECKS], list[Check])
    if stop and stop.evidence and Path(stop.evidence).parts[0] == "setup":
        return [set_up_failed(stop.message, stop.details, run.worktree, run.root)]
    raise GauntletError(stop.message if stop else "the trial run ended early; try again")


def _warning(message: str) -> Check:
    finding, _, remedy = message.partition("; ")
    return Check("warning", "set-up", finding, remedy or "correct `worktree` in the config")


def _keep_logs(run: Run, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, source in (("setup", run.folder / "setup"), ("tests", run.step_folder("try"))):
        if (source / "output.txt").exists():
            shutil.copy(source / "output.txt", folder / f"{name}.txt")
