"""A run as anyone may read it, without a lock."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from gauntlet import events
from gauntlet._contracts.text import digest
from gauntlet._record import transitions
from gauntlet._record.journal import Journal
from gauntlet._record.state import RunState
from gauntlet._workspace import posix

JOURNAL_FILE = "journal.jsonl"

DriverState = Literal["alive", "orphaned", "indeterminate", "none"]
RunStatus = Literal["running", "parked", "done", "aborted", "failed"]


def process_tag(folder: Path) -> str:
    return digest(str(folder))


class Run:
    """The run stored in `folder`, of the project whose checkout is `root`."""

    def __init__(self, root: Path, folder: Path) -> None:
        self.root = root
        self.folder = folder.resolve()
        self.journal = Journal(self.folder / JOURNAL_FILE)
        start = next(self.journal.read_new(), None)
        if not isinstance(start, events.RunStarted):
            raise self.journal.damage("it does not begin with the start of a run")
        self.state = RunState(start)
        self.refresh()

    def refresh(self) -> None:
        """Take in what a driver has recorded since the run was opened."""
        for event in self.journal.read_new():
            self.state.apply(event)

    def history(self) -> Iterator[events.Event]:
        """All of the run's events, from the first."""
        return Journal(self.folder / JOURNAL_FILE).read_new()

    @property
    def event_count(self) -> int:
        """How many events had been stored when the run was last read."""
        return self.journal.length

    @property
    def quiet_s(self) -> float:
        """How long it is since the journal or the current step's logs last grew."""
        logs = self.step_folder(self.state.current.key).rglob("[!.]*") if self.state.current else ()
        written = (log.stat().st_mtime for log in logs)
        return round(time.time() - max([self.state.updated.timestamp(), *written]), 3)

    @property
    def slug(self) -> str:
        return self.state.start.slug

    @property
    def id(self) -> str:
        return self.state.start.run_id

    @property
    def worktree(self) -> Path:
        return self.root / self.state.worktree

    @property
    def process_tag(self) -> str:
        """Marks the run's child processes, so that those of a dead driver can be found."""
        return process_tag(self.folder)

    def published(self, document: str) -> Path:
        """Where a person reads and edits a document."""
        return self.root / self.state.start.folder / document

    @property
    def document_paths(self) -> tuple[str, ...]:
        """Where the run's documents are on its branch."""
        return tuple(f"{self.state.start.folder}/{name}" for name in self.state.documents)

    def fingerprint(self) -> str:
        """Names what a decision would be about: the stop, its work and the person's documents."""
        stop, paths = self.state.stop, map(self.published, self.state.documents)
        gist = (stop.step, stop.message, stop.details, stop.revision) if stop else None
        texts = [path.read_bytes() for path in paths if stop and path.is_file()]
        return digest(repr((self.id, len(self.state.decisions), gist, texts)))[-16:]

    def relative(self, path: Path) -> str:
        """A path as it is stored and shown: from the top of the checkout, if it is inside it."""
        link = self.root / self.state.start.folder / self.folder.name
        if path.is_relative_to(self.folder) and link.is_symlink():
            path = link / path.relative_to(self.folder)
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def step_folder(self, key: str) -> Path:
        return self.folder / "steps" / key

    @property
    def driver_state(self) -> DriverState:
        """Whether the process that last took charge of the run still lives."""
        driver = self.state.driver
        if driver is None:
            return "none"
        if not posix.is_here(driver.host, driver.machine):
            return "indeterminate"
        return "alive" if posix.is_alive(driver.pid, driver.process_started) else "orphaned"

    @property
    def situation(self) -> str:
        """Where the run stands, such as `parked_gate`: the `state` of `status --json`."""
        situation = transitions.situation(self.state, self.driver_state)
        return "failed" if situation == "rejected" else situation

    @property
    def status(self) -> RunStatus:
        if ended := self.state.ended:
            return "failed" if ended.outcome == "rejected" else ended.outcome
        if stop := self.state.stop:
            return "failed" if stop.status == "failed" else "parked"
        return "running"

    def allows(self, label: str) -> bool:
        if label == "rollback":
            return transitions.allows_rollback(self.state, self.driver_state)
        if label == "extend":
            return transitions.allows_extension(self.state, self.driver_state)
        return label in (action.label for action in self.actions)

    @property
    def actions(self) -> list[transitions.Action]:
        """The commands that work now, the usual choice first."""
        return transitions.actions(self.state, self.driver_state)
