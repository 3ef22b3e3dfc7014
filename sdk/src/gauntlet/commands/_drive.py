"""Driving a run in the foreground."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import attrs

from gauntlet import Project, Run, interrupt_on_signals
from gauntlet.commands._progress import echo, show_progress
from gauntlet.formatting import agents_notice, format_run_usage
from gauntlet.status import explain_run

# Commands that only read a run must not load the engine.
if TYPE_CHECKING:
    from gauntlet import Driver

_EXIT_CODES = {"failed": 1, "halted": 1, "interrupted": 130}


def drive_run(driver: Driver, action: Callable[[Driver], Run]) -> Run:
    """Call `action(driver)` as `gauntlet run` does: print progress, handle Ctrl-C, explain the
    result.

    `action` calls a method of the driver that drives, such as `Driver.resume`. If the run parks and
    a `gauntlet_waits` hook waits for it, the run is resumed afterwards.

    Returns the run if it is done or parked. Raises `SystemExit` with 1 if it has failed or halted,
    and with 130 if it was interrupted.
    """
    run = _drive_once(driver, action)
    while note := _wait(driver.project, run):
        resume = partial(type(driver).resume_unattended, looked_at=run, note=note)
        # Hours may have passed, so the config is read again.
        project = Project(driver.project.root, driver.project.plugins)
        driver = attrs.evolve(driver, project=project, seen=None)
        run = _drive_once(driver, resume)
    echo(f"run status: {run.status}")
    if (stop := run.state.stop) and stop.status in _EXIT_CODES:
        raise SystemExit(_EXIT_CODES[stop.status])
    return run


def _wait(project: Project, run: Run) -> str | None:
    waits = project.plugins.registry("gauntlet_waits").values()
    with interrupt_on_signals(), suppress(KeyboardInterrupt):
        return next(filter(None, (wait(run, project.config, echo) for wait in waits)), None)
    return None


def _drive_once(driver: Driver, action: Callable[[Driver], Run]) -> Run:
    with interrupt_on_signals(), show_progress() as listener:
        run = action(attrs.evolve(driver, listener=listener))
    echo(f"\n{explain_run(run, driver.project.plugins)}")
    if notice := agents_notice(run):
        echo(notice)
    if any(used.input_tokens for used in run.usage().values()):
        echo(f"Spent: {format_run_usage(run)}")
    return run
