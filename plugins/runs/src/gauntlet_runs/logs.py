"""`gauntlet logs`: what a step's agents and commands printed."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import click

from gauntlet import (
    GauntletError,
    Project,
    Run,
    StepState,
    display_path,
    pass_project,
    printable,
    suggest,
)
from gauntlet.commands import slug_argument
from gauntlet.formatting import as_on_a_terminal

_TAIL_LINES = 200

_LOG_FILES = ("transcript.md", "output.txt")
_POLL_S = 0.1


@click.command()
@slug_argument()
@click.option(
    "--step", "name", metavar="STEP", help="Such as tests, tests.0 or P2 [default: current]."
)
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the run stops.")
@pass_project
def logs(project: Project, slug: str, name: str | None, follow: bool) -> None:
    """Show the last 200 lines of a step's transcripts or output."""
    run = project.run(slug)
    owner = _owner(run, name)
    only = _find_step(owner, name) if name and name not in run.state.children else None
    step = only or _default_step(owner)
    reader = _LogReader()
    if step:
        folder = owner.step_folder(step.key)
        click.echo(f"{step.title}: {step.status}; its files are in {display_path(folder)}")
        tail = deque(reader.new_lines(folder), maxlen=_TAIL_LINES)
        click.echo("\n".join(tail) or "It has printed nothing.")
    else:
        click.echo("\n".join(reader.new_lines(owner.folder / "setup")) or "No step has started.")
    if follow:
        _follow(owner if name else run, reader, only)


class _LogReader:
    """Yields each complete line of the logs under a folder once, oldest log first."""

    def __init__(self) -> None:
        self._offsets: dict[Path, int] = {}
        self._current: Path | None = None

    def new_lines(self, folder: Path) -> Iterator[str]:
        for path in sorted(_logs_in(folder), key=lambda log: log.stat().st_mtime_ns):
            with path.open("rb") as file:
                file.seek(self._offsets.get(path, 0))
                for line in file:
                    if not line.endswith(b"\n"):
                        break
                    if path != self._current:
                        self._current = path
                        yield click.style(f"==> {path.relative_to(folder.parent)}", bold=True)
                    self._offsets[path] = self._offsets.get(path, 0) + len(line)
                    yield printable(as_on_a_terminal(line[:-1].decode(errors="replace")))


def _logs_in(folder: Path) -> list[Path]:
    return [path for name in _LOG_FILES for path in folder.rglob(name)]


def _owner(run: Run, name: str | None) -> Run:
    """Return the run that has the step, which may be a phase that is being built beside others."""
    children = run.children()
    if name is None:
        stop = run.state.stop
        return children.get((stop and stop.child) or "") or max(
            children.values(), key=_last_event, default=run
        )
    steps = ((owner, step) for owner, step in run.all_steps() if owner is not run and step.attempts)
    having = [owner for owner, step in steps if name in (step.id, step.key, step.title)]
    return children.get(name) or (having[-1] if having else run)


def _last_event(run: Run) -> datetime:
    return run.state.updated


def _find_step(run: Run, name: str) -> StepState:
    """For a step in a loop, a plain id means its latest iteration, and a phase's its last log."""
    of_phase = (step for step in reversed(run.state.steps) if step.label == name)
    logged = (step for step in of_phase if _logs_in(run.step_folder(step.key)))
    if step := run.state.find_step(name) or next(logged, None):
        return step
    remedy = suggest(name, {step.key for step in run.state.steps})
    raise GauntletError(f"the run has no step {name!r}; {remedy}")


def _default_step(run: Run) -> StepState | None:
    """Return the current step or, at a gate, the last step that has a log."""
    current = run.state.current
    if current is None or current.status not in ("parked", "done"):
        return current
    started = (step for step in reversed(run.state.steps) if step.attempts)
    return next((step for step in started if _logs_in(run.step_folder(step.key))), current)


def _follow(run: Run, reader: _LogReader, only: StepState | None) -> None:
    since = run.state.updated
    while run.situation == "in_progress" and not (only and only.finished):
        time.sleep(_POLL_S)
        # A phase's files are moved when it joins its run.
        with suppress(FileNotFoundError):
            run.refresh()
            for owner, step in [(run, only)] if only else run.all_steps():
                if step.attempts and (step.attempts[-1].ended or since) >= since:
                    for line in reader.new_lines(owner.step_folder(step.key)):
                        click.echo(line)
        since = run.state.updated
