"""A run that serves one command, and leaves nothing behind."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import click

from gauntlet import Driver, GauntletError, Git, Project, Run, interrupt_on_signals, write_text
from gauntlet.commands._progress import Listener

_NOTIFY_DISABLED = "GAUNTLET_NOTIFY_DISABLED"


@contextmanager
def temporary_run(
    project: Project,
    slug: str,
    step: Mapping[str, Any],
    *,
    base: tuple[str, str] | None = None,
    listener: Listener | None = None,
) -> Iterator[Run]:
    """Return a context manager that drives a run of one `step`, gives it, and then removes it.

    The step is written as in a pipeline. `base` and `listener` are as for a `Driver`. Nobody is
    notified. Raises `click.Abort` on Ctrl-C, and `GauntletError` if `slug` is in use.
    """
    folder = project.state_folder / slug
    folder.mkdir(parents=True, exist_ok=True)
    if project.slug_folder(slug) != folder:
        raise GauntletError(f"this command needs the slug {slug!r}; rename yours")
    # A crash may have left one.
    _remove_run(project, slug)
    try:
        with _no_notifications(), interrupt_on_signals():
            pipeline = {"name": slug, "stages": [{"id": "only", "steps": [step]}]}
            write_text(file := folder / "pipeline.yaml", json.dumps(pipeline))
            run = Driver(project, slug, listener=listener).start(project.pipeline(file), base=base)
        if run.situation == "interrupted":
            raise click.Abort
        yield run
    finally:
        _remove_run(project, slug)
        shutil.rmtree(folder, ignore_errors=True)


def _remove_run(project: Project, slug: str) -> None:
    run = project.find_run(slug)
    if run is None:
        return
    driver = run.state.driver
    if run.driver_state == "alive" and driver and driver.pid != os.getpid():
        raise GauntletError(f"the same command is running already, as process {driver.pid}; wait")
    if not run.state.ended:
        Driver(project, slug).abort()
    if not run.state.closed:
        Driver(project, slug).clean(force=True)
    git = Git(project.root)
    for ref in git("for-each-ref", "--format=%(refname)", f"refs/gauntlet/*/{slug}/**").split():
        git("update-ref", "-d", ref)
    shutil.rmtree(run.folder.parent)


@contextmanager
def _no_notifications() -> Iterator[None]:
    before = os.environ.get(_NOTIFY_DISABLED)
    os.environ[_NOTIFY_DISABLED] = "1"
    try:
        yield
    finally:
        if before is None:
            del os.environ[_NOTIFY_DISABLED]
        else:
            os.environ[_NOTIFY_DISABLED] = before
