"""Every slug's active run, in a line each. A journal is read again only where it has grown."""

import os
import threading
from datetime import datetime
from pathlib import Path

import attrs

from gauntlet import GauntletError, Project, Run, Usage
from gauntlet.formatting import step_name
from gauntlet.status import current_step
from gauntlet_console.evidence.notices import Notice, notices_of

_Stamp = tuple[int, ...]
_GROUPS = {"in_progress": "Running", "done": "Finished", "aborted": "Finished"}
_PAUSES = ("parked_usage_limit", "parked_usage_window", "parked_provider_unavailable")
GROUPS = ("Needs you", "Running", "Paused", "Finished")


@attrs.frozen(kw_only=True)
class Row:
    """A run that cannot be read has the `state` `unknown`, and a `message` that says why."""

    slug: str
    state: str = "unknown"
    status: str = "unknown"
    message: str | None = None
    run_id: str | None = None
    branch: str | None = None
    base_branch: str | None = None
    step: str | None = None
    step_name: str | None = None
    step_status: str | None = None
    steps: int = 0
    steps_done: int = 0
    started: datetime | None = None
    ended: datetime | None = None
    updated: datetime | None = None
    usage: Usage = attrs.Factory(Usage)
    scripted: bool = False
    warnings: int = 0
    notices: tuple[Notice, ...] = ()

    @property
    def group(self) -> str:
        if self.ended or self.state in _GROUPS:
            return _GROUPS.get(self.state, "Finished")
        return "Paused" if self.state in _PAUSES else "Needs you"

    @property
    def elapsed_s(self) -> float:
        if self.started is None:
            return 0
        return ((self.ended or datetime.now(self.started.tzinfo)) - self.started).total_seconds()


def row_of(run: Run) -> Row:
    state, step, steps = run.state, current_step(run), run.state.steps
    return Row(
        slug=run.slug,
        state=run.situation,
        status=run.status,
        message=state.stop.message if state.stop else None,
        run_id=run.id,
        branch=state.start.branch,
        base_branch=state.start.base_branch,
        step=step.key if step else None,
        step_name=step_name(step) if step else None,
        step_status=step.status if step else None,
        steps=len(steps),
        steps_done=sum(each.finished for each in steps),
        started=state.start.at,
        ended=state.ended.at if state.ended else None,
        updated=state.updated,
        usage=state.totals,
        scripted=bool(state.scripted),
        warnings=len(state.warnings),
        notices=tuple(notices_of(run)),
    )


@attrs.frozen
class _Known:
    """Only a run that has a driver, and so may change at any time, is kept in memory."""

    row: Row
    folder: Path
    stamp: _Stamp
    driven: Run | None


class Board:
    def __init__(self) -> None:
        self._known: dict[str, _Known] = {}
        self._lock = threading.Lock()

    def rows(self, project: Project) -> list[Row]:
        """Those that need a person first, and then the latest first."""
        slugs = project.slugs()
        with self._lock:
            found = ((slug, self._look_at(project, slug)) for slug in slugs)
            self._known = {slug: known for slug, known in found if known}
            rows = [known.row for known in self._known.values()]
        return sorted(rows, key=_urgency)

    def _look_at(self, project: Project, slug: str) -> _Known | None:
        known = self._known.get(slug)
        if known and not known.driven and known.stamp == _stamp(known.folder):
            return known
        try:
            folder = project.run_folders(slug)[0]
        except (GauntletError, OSError, IndexError):
            return None
        stamp = _stamp(folder)
        try:
            run = known.driven if known and known.folder == folder else None
            run = run or Run(project.root, folder)
            run.refresh()
            return _Known(row_of(run), folder, stamp, run if run.state.driver else None)
        except Exception as error:  # noqa: BLE001 - one damaged run does not hide the others
            return _Known(Row(slug=slug, message=str(error)), folder, stamp, None)


def _stamp(folder: Path) -> _Stamp:
    """A slug's folder changes when it gets a new run. Plain paths, as this is the hot loop."""
    try:
        journal, slug = os.stat(f"{folder}/journal.jsonl"), os.stat(f"{folder}/..")  # noqa: PTH116
    except OSError:
        return ()
    return journal.st_size, journal.st_mtime_ns, slug.st_mtime_ns


def _urgency(row: Row) -> tuple[int, float, str]:
    return GROUPS.index(row.group), -row.updated.timestamp() if row.updated else 0, row.slug
