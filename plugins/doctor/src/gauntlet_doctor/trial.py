"""The `test-run` check: a real run without agents, which is removed afterwards."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from gauntlet import (
    Check,
    Driver,
    GauntletError,
    Git,
    Project,
    Run,
    interrupt_on_signals,
    structure,
    write_text,
)
from gauntlet_doctor import TRIAL_STEP
from gauntlet_doctor.trial_step import CHECKS, log_folder, set_up_failed

_SLUG = "doctor-test-run"
_STEP = {"id": "try", "type": TRIAL_STEP, "timeout_s": 3600}
_NOTIFY_DISABLED = "GAUNTLET_NOTIFY_DISABLED"


def run_the_tests(project: Project) -> list[Check]:
    with _temporary_slug(project) as folder, _no_notifications(), interrupt_on_signals():
        stage = {"id": "trial", "steps": [_STEP]}
        write_text(folder / "trial.yaml", json.dumps({"name": _SLUG, "stages": [stage]}))
        pipeline = project.pipeline(folder / "trial.yaml")
        run = Driver(project, _SLUG).start(pipeline)
        if run.situation == "interrupted":
            raise click.Abort
        _keep_logs(run, log_folder(project.root))
        notices = project.assess(pipeline).notices
        warnings = (each for each in run.state.warnings if each not in notices)
        return [*_checks(run), *map(_warning, warnings)]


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


@contextmanager
def _temporary_slug(project: Project) -> Iterator[Path]:
    """Give the slug's folder. Remove its run afterwards, and also before, in case of a crash."""
    folder = project.state_folder / _SLUG
    folder.mkdir(parents=True, exist_ok=True)
    if project.slug_folder(_SLUG) != folder:
        raise GauntletError(f"the slug {_SLUG!r} is reserved for doctor; rename yours")
    _remove_run(project)
    try:
        yield folder
    finally:
        _remove_run(project)
        shutil.rmtree(folder, ignore_errors=True)


def _remove_run(project: Project) -> None:
    run = project.find_run(_SLUG)
    if run is None:
        return
    driver = run.state.driver
    if run.driver_state == "alive" and driver and driver.pid != os.getpid():
        raise GauntletError("another doctor is running the tests; wait for it")
    if not run.state.ended:
        Driver(project, _SLUG).abort()
    if not run.state.closed:
        Driver(project, _SLUG).clean(force=True)
    git = Git(project.root)
    for ref in git("for-each-ref", "--format=%(refname)", f"refs/gauntlet/*/{_SLUG}/**").split():
        git("update-ref", "-d", ref)
    shutil.rmtree(run.folder.parent)


@contextmanager
def _no_notifications() -> Iterator[None]:
    """Turn off notifications for this run."""
    before = os.environ.get(_NOTIFY_DISABLED)
    os.environ[_NOTIFY_DISABLED] = "1"
    try:
        yield
    finally:
        if before is None:
            del os.environ[_NOTIFY_DISABLED]
        else:
            os.environ[_NOTIFY_DISABLED] = before
