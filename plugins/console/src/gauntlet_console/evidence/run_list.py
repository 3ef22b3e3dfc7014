"""The list of runs: a cached summary row for the active run of each slug."""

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
_PAUSED_STATES = ("parked_usage_limit", "parked_usage_window", "parked_provider_unavailable")
GROUPS = ("Needs you", "Running", "Paused", "Finished")


@attrs.frozen(kw_only=True)
class Row:
    """The summary of a run. If it cannot be read, `state` is `unknown` and `message` says why."""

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
        return "Paused" if self.state in _PAUSED_STATES else "Needs you"

    @property
    def elapsed_s(self) -> float:
        if self.started is None:
            return 0
        return ((self.ended or datetime.now(self.started.tzinfo)) - self.started).total_seconds()


def row_of(run: Run) -> Row:
    state, step, steps = run.state, current_step(run), [each for _, each in run.all_steps()]
    return Row(
        slug=run.slug,
        state=run.situation,
        status=run.status,
        message=stop.message if (stop := run.stop) else None,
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
        usage=sum(run.usage().values(), Usage()),
        scripted=bool(run.scripted()),
        warnings=len(state.warnings),
        notices=tuple(notices_of(run)),
    )


@attrs.frozen
class _CacheEntry:
    """A cached row. `driven` keeps the run in memory only while it has a driver or children."""

    row: Row
    folder: Path
    stamp: _Stamp
    driven: Run | None


class RunList:
    def __init__(self) -> None:
        self._cache: dict[str, _CacheEntry] = {}
        self._lock = threading.Lock()

    def rows(self, project: Project) -> list[Row]:
        """All rows: those that need a person first, then the most recently updated."""
        slugs = project.slugs()
        with self._lock:
            found = ((slug, self._load(project, slug)) for slug in slugs)
            self._cache = {slug: entry for slug, entry in found if entry}
            rows = [entry.row for entry in self._cache.values()]
        return sorted(rows, key=_sort_key)

    def _load(self, project: Project, slug: str) -> _CacheEntry | None:
        entry = self._cache.get(slug)
        if entry and not entry.driven and entry.stamp == _stamp(entry.folder):
            return entry
        try:
            folder = project.run_folders(slug)[0]
        except (GauntletError, OSError, IndexError):
            return None
        stamp = _stamp(folder)
        try:
            run = entry.driven if entry and entry.folder == folder else None
            run = run or Run(project.root, folder)
            run.refresh()
            may_change = run.state.driver or run.state.children
            return _CacheEntry(row_of(run), folder, stamp, run if may_change else None)
        except Exception as error:  # noqa: BLE001 - one damaged run does not hide the others
            return _CacheEntry(Row(slug=slug, message=str(error)), folder, stamp, None)


def _stamp(folder: Path) -> _Stamp:
    """Changes when the journal grows or the slug gets a new run. Avoids `Path`, for speed."""
    try:
        journal, slug = os.stat(f"{folder}/journal.jsonl"), os.stat(f"{folder}/..")  # noqa: PTH116
    except OSError:
        return ()
    return journal.st_size, journal.st_mtime_ns, slug.st_mtime_ns


def _sort_key(row: Row) -> tuple[int, float, str]:
    return GROUPS.index(row.group), -row.updated.timestamp() if row.updated else 0, row.slug
