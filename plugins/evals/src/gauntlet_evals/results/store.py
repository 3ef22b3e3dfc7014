"""Stores a case's results: one folder for each cycle, with an append-only log of trials."""

import json
import os
import threading
from collections.abc import Iterable
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import attrs
import cattrs

from gauntlet import GauntletError, Project, display_path, unstructure, write_text
from gauntlet_evals.case import case_path
from gauntlet_evals.files import Files, write_files
from gauntlet_evals.results.records import FORMAT, CycleHead, Trial

T = TypeVar("T")

RESULTS = ".gauntlet/eval-results"

# Gauntlet writes these files itself, so the slow, detailed validation is not needed.
_converter = cattrs.Converter(detailed_validation=False)

# `is_running` holds a case's lock for a moment. Neither a command nor another look may mistake that
# for a running eval.
_LOCK_WAIT_S = 0.25
_looking = threading.Lock()


class Cycle:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.number = int(folder.name)
        self._log = folder / "trials.jsonl"
        self._intact_bytes = 0
        self.head = _read((folder / "cycle.json").read_bytes(), CycleHead, folder / "cycle.json", 1)

    @property
    def has_started(self) -> bool:
        return self._log.exists()

    @cached_property
    def trials(self) -> dict[str, Trial]:
        """All planned trials by id. The last line for a trial wins, unless it would lose a verdict.

        An incomplete last line is ignored.
        """
        planned = (
            Trial(preset=preset.id, number=number)
            for preset in self.head.presets
            for number in range(1, preset.runs + 1)
        )
        trials = {trial.id: trial for trial in planned}
        bases = {name: conditions.basis for name, conditions in self.head.conditions.items()}
        stored = self._log.read_bytes() if self._log.exists() else b""
        self._intact_bytes = stored.rfind(b"\n") + 1
        for number, line in enumerate(stored[: self._intact_bytes].splitlines(), 1):
            if not line.strip():
                continue
            trial = _read(line, Trial, self._log, number)
            earlier = trials.get(trial.id)
            trial = _keeping_verdict(earlier, trial)
            # A verdict that was made under other judging conditions no longer counts.
            if trial.judging and trial.judging.basis != bases.get(trial.preset):
                if earlier and earlier.findings:
                    continue
                stale = attrs.evolve(trial.judging, status="pending", detail="the case has changed")
                trial = attrs.evolve(trial, judging=stale)
            trials[trial.id] = trial
        return trials

    def trials_of(self, preset: str) -> list[Trial]:
        return [trial for trial in self.trials.values() if trial.preset == preset]

    def trial_folder(self, trial: Trial) -> Path:
        return self.folder / "trials" / trial.id

    def record(self, trial: Trial, files: Files) -> None:
        """Store the trial and its files. The caller must hold the case's lock."""
        self.trials[trial.id] = _keeping_verdict(self.trials.get(trial.id), trial)
        write_files(self.trial_folder(trial), files)
        line = json.dumps(unstructure(trial)).encode() + b"\n"
        with self._log.open("ab") as log:
            log.truncate(self._intact_bytes)
            log.write(line)
            log.flush()
            os.fsync(log.fileno())
        self._intact_bytes += len(line)


class Results:
    def __init__(self, project: Project, name: str) -> None:
        self.name = name
        self.folder = project.root / RESULTS / case_path(project, name).stem
        self.sources = self.folder / "sources"
        self._last_start = self.folder / "last-start"
        self._lock = self.folder / ".lock"
        self._stop_request = self.folder / "stop"

    @property
    def numbers(self) -> list[int]:
        folders = (head.parent.name for head in self.folder.glob("*/cycle.json"))
        return sorted(map(int, filter(str.isdecimal, folders)))

    def has(self, number: int | None) -> bool:
        """Whether there is a cycle with this number or, for None, any cycle."""
        return number in self.numbers if number else bool(self.numbers)

    def cycle(self, number: int | None = None) -> Cycle:
        """Load a cycle, by default the latest."""
        numbers = self.numbers
        if not numbers:
            raise GauntletError(
                f"{self.name!r} has no results; run `gauntlet eval run {self.name}`"
            )
        if number is not None and number not in numbers:
            raise GauntletError(f"{self.name!r} has no cycle {number}; its latest is {numbers[-1]}")
        return Cycle(self.folder / str(number or numbers[-1]))

    def latest_with(self, presets: Iterable[str]) -> Cycle | None:
        wanted, cycles = set(presets), map(self.cycle, reversed(self.numbers))
        return next((cycle for cycle in cycles if wanted <= cycle.head.conditions.keys()), None)

    def save(self, head: CycleHead, number: int | None = None) -> Cycle:
        """Start a new cycle, or replace the head of cycle `number`."""
        folder = self.folder / str(number or max(self.numbers, default=0) + 1)
        write_text(folder / "cycle.json", json.dumps(unstructure(head), indent=2) + "\n")
        return Cycle(folder)

    @property
    def last_start(self) -> datetime | None:
        exists = self._last_start.exists()
        return datetime.fromtimestamp(self._last_start.stat().st_mtime, UTC) if exists else None

    def record_start(self) -> None:
        self._last_start.touch()

    def locked(self) -> AbstractContextManager[object]:
        import filelock

        write_text(self.folder.parent / ".gitignore", "*\n")
        self.folder.mkdir(exist_ok=True)
        try:
            lock = filelock.FileLock(self._lock).acquire(timeout=_LOCK_WAIT_S)
        except filelock.Timeout:
            raise Busy(f"another process is running {self.name!r}; wait for it") from None
        self._stop_request.unlink(missing_ok=True)
        return lock

    @property
    def is_running(self) -> bool:
        """Whether a command is running or judging the case's trials."""
        import filelock

        if not self._lock.exists():
            return False
        try:
            with _looking, filelock.FileLock(self._lock, blocking=False):
                return False
        except filelock.Timeout:
            return True

    @property
    def is_asked_to_stop(self) -> bool:
        return self._stop_request.exists()

    def ask_to_stop(self) -> None:
        """Have the command that holds the lock stop, as it does on Ctrl-C."""
        self._stop_request.touch()


class Busy(GauntletError):
    """Another process holds the case's lock."""


def names_with_results(project: Project) -> list[str]:
    heads = (project.root / RESULTS).glob("*/*/cycle.json")
    return sorted({head.parents[1].name for head in heads})


def _keeping_verdict(earlier: Trial | None, later: Trial) -> Trial:
    if earlier and earlier.findings and not later.findings:
        return attrs.evolve(earlier, rejudging=later.judging)
    return later


def _read(text: bytes, cls: type[T], path: Path, line: int) -> T:
    try:
        data = json.loads(text)
        if isinstance(data, dict) and int(data.get("format", FORMAT)) > FORMAT:
            raise GauntletError(f"{display_path(path)}: written by a newer Gauntlet; upgrade")
        return _converter.structure(data, cls)
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        remedy = "delete the line to run its trial again" if cls is Trial else "restore it"
        raise GauntletError(f"{display_path(path)}:{line}: damaged ({error}); {remedy}") from None
