"""The case or the set that a page is about, and whether a command is working on it."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import attrs
from flask import abort, url_for

from gauntlet import Project, printable
from gauntlet_evals.case import case_names, cases_in_set, set_names
from gauntlet_evals.results.store import Results, names_with_results
from gauntlet_evals.results.summary import Summary

_SHOWN_OUTPUT_BYTES = 20_000


@attrs.frozen(slots=False)
class Subject:
    """`running` has the cases that a command was working on, before any results were read."""

    project: Project
    name: str
    is_set: bool
    cases: list[Results]
    running: list[Results]

    @classmethod
    def named(cls, project: Project, name: str) -> "Subject":
        """Responds with 404 if there is none."""
        is_set = name in set_names(project)
        if not (is_set or name in case_names(project) or name in names_with_results(project)):
            abort(404, f"There is no case or set {name!r}.")
        names = cases_in_set(project, name) if is_set else [name]
        cases = [Results(project, each) for each in names]
        return cls(project, name, is_set, cases, [each for each in cases if each.is_running])

    @property
    def url(self) -> str:
        return url_for("evals.case_set" if self.is_set else "evals.case", name=self.name)

    @property
    def can_run(self) -> bool:
        """Results stay when their case's file is deleted."""
        return self.is_set or self.name in case_names(self.project)

    @property
    def is_stopping(self) -> bool:
        return any(each.is_asked_to_stop for each in self.running)

    @property
    def log(self) -> Path:
        return self.project.state_folder / ".evals" / f"{self.name}.log"

    @cached_property
    def output(self) -> str:
        """The end of what the console's last `eval run` printed, unless another has begun since."""
        if not self.log.exists():
            return ""
        starts = (each.last_start for each in self.cases)
        latest = max((start.timestamp() for start in starts if start), default=0)
        if not self.running and self.log.stat().st_mtime < latest:
            return ""
        return printable(self.log.read_bytes()[-_SHOWN_OUTPUT_BYTES:].decode(errors="replace"))

    def has(self, cycle: int | None) -> bool:
        return any(each.has(cycle) for each in self.cases)

    def progress(self, summaries: Sequence[Summary]) -> tuple[int, int]:
        """The finished and the planned trials of the running cases, or else of all."""
        running = {each.name for each in self.running}
        cycles = (each.cycle for each in summaries if each.name in running or not running)
        trials = [trial for cycle in cycles for trial in cycle.trials.values()]
        return sum(not trial.is_pending for trial in trials), len(trials)
