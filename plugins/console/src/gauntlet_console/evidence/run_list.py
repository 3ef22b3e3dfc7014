"""The list of runs: a cached summary row for the active run of each slug."""

import os
import threading
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import attrs

from gauntlet import Config, GauntletError, Project, Run, display_path, one_line, read_text
from gauntlet.formatting import step_name
from gauntlet.spend import RunSpend, Spend
from gauntlet.status import current_step, publication_file, status_json
from gauntlet_console.evidence.gate import awaited_run
from gauntlet_console.evidence.notices import Notice, notices_of

_Stamp = tuple[int, ...]
GROUPS = ("Needs you", "Waits for a phase", "Running", "Resumes by itself", "Finished")
# What these call for can change while the journal does not.
_CHANGING_STATES = ("in_progress", "parked_usage_limit", "parked_provider_unavailable")
_SEARCHED_PRD_CHARS = 4000


@attrs.frozen(kw_only=True)
class Row:
    """The summary of a run. If it cannot be read, `state` is `unknown` and `message` says why.

    `standing` is its state, or else `wedged`, `unmerged` or `published`, which say more.
    """

    slug: str
    state: str = "unknown"
    standing: str = "unknown"
    group: str = "Needs you"
    title: str = ""
    searched_text: str = ""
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
    spend: Spend = attrs.Factory(Spend)
    scripted: bool = False
    warnings: int = 0
    notices: tuple[Notice, ...] = ()

    def has_words(self, query: str) -> bool:
        words = query.casefold().split()
        return all(word in self.searched_text or word in self.slug.casefold() for word in words)

    @property
    def elapsed_s(self) -> float:
        if self.started is None:
            return 0
        return ((self.ended or datetime.now(self.started.tzinfo)) - self.started).total_seconds()


def read_run(root: Path, folder: Path) -> Run:
    """Raises `GauntletError` for any damage, also events that do not fit together."""
    try:
        return Run(root, folder)
    except (OSError, LookupError, StopIteration) as error:
        problem = f"the run's record is damaged ({type(error).__name__}: {error})"
        raise GauntletError(f"{display_path(folder)}: {problem}") from None


def rows_of_slug(project: Project, slug: str) -> list[Row]:
    """A row for each of the slug's runs, the active one first."""
    rows = []
    for folder in project.run_folders(slug):
        try:
            rows.append(row_of(read_run(project.root, folder), project.config))
        except (GauntletError, OSError) as error:
            rows.append(Row(slug=slug, run_id=folder.name, message=str(error)))
    return rows


def row_of(run: Run, config: Config) -> Row:
    state, step, steps = run.state, current_step(run), [each for _, each in run.all_steps()]
    standing, group = _standing_and_group(run, config)
    start, prd = state.start, _start_of_prd(run)
    message, at = stop.message if (stop := run.stop) else None, step_name(step) if step else None
    searched = (run.id, start.branch, start.pipeline, at, message, prd)
    return Row(
        slug=run.slug,
        state=run.situation,
        standing=standing,
        group=group,
        title=one_line(prd.strip().partition("\n")[0].lstrip("#"), 200),
        searched_text="\n".join(filter(None, searched)).casefold(),
        status=run.status,
        message=message,
        run_id=run.id,
        branch=state.start.branch,
        base_branch=state.start.base_branch,
        step=step.key if step else None,
        step_name=at,
        step_status=step.status if step else None,
        steps=len(steps),
        steps_done=sum(each.finished for each in steps),
        started=state.start.at,
        ended=state.ended.at if state.ended else None,
        updated=state.updated,
        spend=RunSpend.of(run).total,
        scripted=bool(run.scripted()),
        warnings=len(state.warnings),
        notices=tuple(notices_of(run)),
    )


def _standing_and_group(run: Run, config: Config) -> tuple[str, str]:
    state, situation = run.state, run.situation
    # A review that fixed nothing leaves nothing to merge.
    if run.allows("finish") and state.last_commit != state.start.base_commit:
        return "published" if publication_file(run).exists() else "unmerged", "Needs you"
    if state.ended:
        return situation, "Finished"
    if situation not in _CHANGING_STATES:
        # A phase's stop calls for a person once, in the row of that phase.
        phase = awaited_run(run)
        is_of_phase = phase is not run and phase.situation == situation
        return situation, "Waits for a phase" if is_of_phase else "Needs you"
    status = status_json(run, config)
    if any(action["label"] == "recover" for action in status["next_actions"]):
        return "wedged", "Needs you"
    if situation == "in_progress":
        return situation, "Running"
    return situation, "Resumes by itself" if status["scheduled_resume"] else "Needs you"


def _start_of_prd(run: Run) -> str:
    with suppress(GauntletError):
        return read_text(run.published("prd.md"))[:_SEARCHED_PRD_CHARS]
    return ""


@attrs.frozen
class _CacheEntry:
    """A cached row. `driven` keeps the run in memory only while its row can change unannounced."""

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
            run = run or read_run(project.root, folder)
            run.refresh()
            row = row_of(run, project.config)
            may_change = run.state.driver or run.state.children or row.state in _CHANGING_STATES
            return _CacheEntry(row, folder, stamp, run if may_change else None)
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
