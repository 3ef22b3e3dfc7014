"""Reading a run, which needs no lock."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from gauntlet import events
from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.text import digest
from gauntlet._contracts.usage import Usage
from gauntlet._record import transitions
from gauntlet._record.journal import Journal, from_record
from gauntlet._record.state import RunState
from gauntlet._record.step_state import StepState
from gauntlet._workspace import posix

JOURNAL_FILE = "journal.jsonl"
# In a run's folder, these lead to the records of its parent and of its children.
PARENT_LINK, CHILDREN_FOLDER = "parent", "children"

DriverState = Literal["alive", "orphaned", "indeterminate", "none"]
RunStatus = Literal["running", "parked", "done", "aborted", "failed"]


def process_tag(folder: Path) -> str:
    return digest(str(folder))


class Run:
    """The run that is stored in `folder`, in the project whose checkout is `root`.

    `state` is all that its journal says. Raises `GauntletError` if the journal is damaged.
    """

    def __init__(self, root: Path, folder: Path) -> None:
        self.root = root
        self.folder: Path = folder.resolve()
        self.journal = Journal(self.folder / JOURNAL_FILE)
        start = next(self.journal.read_new(), None)
        if not isinstance(start, events.RunStarted):
            raise self.journal.damage("it does not begin with the start of a run")
        self.state: RunState = RunState(start)
        self.refresh()

    def refresh(self) -> None:
        """Update `state` with the events that have been stored since the run was last read."""
        for event in self.journal.read_new():
            self.state.apply(event)

    def history(self) -> Iterator[events.Event]:
        """Yield all of the run's events, from the first, and those that its children have left."""
        for event in Journal(self.folder / JOURNAL_FILE).read_new():
            if isinstance(event, events.ChildEnded):
                yield from map(from_record, event.events)
            yield event

    def parent(self) -> "Run | None":
        """Return the run that this is a child of, as it is now, or None."""
        return Run(self.root, self.folder / PARENT_LINK) if self.state.start.parent else None

    def children(self) -> "dict[str, Run]":
        """Return the child runs that are under way, by label, as they are now."""
        children = {}
        for label, started in list(self.state.children.items()):
            # It may not have been made yet, or have just been taken in.
            with suppress(FileNotFoundError):
                children[label] = Run(self.root, self.folder / CHILDREN_FOLDER / started.slug)
        return children

    def joined_children(self) -> "dict[str, Run]":
        """Return what is left of the child runs whose work is on the branch, by label."""
        journals = (self.folder / CHILDREN_FOLDER).glob(f"*/{JOURNAL_FILE}")
        kept = (Run(self.root, each.parent) for each in journals if not each.parent.is_symlink())
        in_order = sorted(kept, key=lambda child: child.state.start.at)
        latest = {parent.label: run for run in in_order if (parent := run.state.start.parent)}
        return {label: latest[label] for label in self.state.joined if label in latest}

    def usage(self) -> dict[str, Usage]:
        """Return what each profile has used, also in the children that are under way."""
        total = dict(self.state.usage)
        for child in self.children().values():
            for profile, used in child.state.usage.items():
                total[profile] = total.get(profile, Usage()) + used
        return total

    def scripted(self) -> list[str]:
        """Return the profiles that have used no model, also in the children that are under way."""
        children = (child.state.scripted for child in self.children().values())
        return sorted(self.state.scripted.union(*children))

    def partly_judged(self) -> list[str]:
        """Return the profiles that may have made calls without asking, also in the children."""
        children = (child.state.partly_judged for child in self.children().values())
        return sorted(self.state.partly_judged.union(*children))

    def all_steps(self) -> "list[tuple[Run, StepState]]":
        """Return every step in order, each with the run that has it: this one, or a child."""
        children, steps = self.children(), []
        for step in self.state.steps:
            child = children.get(step.label or "")
            own = child.state.steps if child else []
            if child is None or all(each.key != step.key for each in own):
                steps.append((self, step))
            elif step.key == own[0].key:
                steps += ((child, each) for each in own)
        return steps

    @property
    def event_count(self) -> int:
        """How many events had been stored when the run was last read."""
        return self.journal.length

    @property
    def quiet_s(self) -> float:
        """The seconds since the journal or the current step's logs were last written to."""
        logs = self.step_folder(self.state.current.key).rglob("[!.]*") if self.state.current else ()
        written = (log.stat().st_mtime for log in logs)
        return round(time.time() - max([self.state.updated.timestamp(), *written]), 3)

    @property
    def slug(self) -> str:
        """The name of the piece of work."""
        return self.state.start.slug

    @property
    def id(self) -> str:
        """The name of this run, among those of its slug."""
        return self.state.start.run_id

    @property
    def worktree(self) -> Path:
        """The path of the run's worktree, which may not exist at the moment."""
        return self.root / self.state.worktree

    @property
    def process_tag(self) -> str:
        """Marks the run's child processes, so that those of a dead driver can be found."""
        return process_tag(self.folder)

    def published(self, document: str) -> Path:
        """Return the path in the checkout at which the user reads and edits a document."""
        return self.root / self.state.start.folder / document

    @property
    def document_paths(self) -> tuple[str, ...]:
        """The paths of the run's documents, from the top of the repository."""
        return tuple(f"{self.state.start.folder}/{name}" for name in self.state.documents)

    def fingerprint(self) -> str:
        """Return a hash of what the user would be deciding on: the stop, its work and documents."""
        stop, paths = self.state.stop, map(self.published, self.state.documents)
        summary = (stop.step, stop.message, stop.details, stop.revision) if stop else None
        texts = [path.read_bytes() for path in paths if stop and path.is_file()]
        return digest(repr((self.id, len(self.state.decisions), summary, texts)))[-16:]

    def relative(self, path: Path) -> str:
        """Return `path` as it is shown: from the top of the checkout, if it is inside that."""
        link = self.root / self.state.start.folder / self.folder.name
        if path.is_relative_to(self.folder) and link.is_symlink():
            path = link / path.relative_to(self.folder)
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def step_folder(self, key: str) -> Path:
        """Return the folder for the logs of the step with this `key`."""
        return self.folder / "steps" / key

    @property
    def driver_state(self) -> DriverState:
        """Whether the process that last drove the run is still alive."""
        driver = self.state.driver
        if driver is None:
            return "none"
        if not posix.is_here(driver.host, driver.machine):
            return "indeterminate"
        return "alive" if posix.is_alive(driver.pid, driver.process_started) else "orphaned"

    @property
    def _driver_of_work(self) -> DriverState:
        return "alive" if self._is_child_driven_on else self.driver_state

    @property
    def _is_child_driven_on(self) -> bool:
        label = self.state.stop and self.state.stop.child
        child = self.children().get(label) if label else None
        return child is not None and child.driver_state == "alive"

    @property
    def stop(self) -> events.Stopped | None:
        """Why the run waits. It is None once a person drives the child that it has stopped for."""
        return None if self._is_child_driven_on else self.state.stop

    @property
    def situation(self) -> str:
        """The run's detailed state, such as `parked_gate`. It is `state` in `status --json`."""
        situation = transitions.situation(self.state, self._driver_of_work)
        return "failed" if situation == "rejected" else situation

    @property
    def status(self) -> RunStatus:
        """The run's state in brief. It is `run_status` in `status --json`."""
        if ended := self.state.ended:
            return "failed" if ended.outcome == "rejected" else ended.outcome
        if stop := self.stop:
            return "failed" if stop.status == "failed" else "parked"
        return "running"

    def require_outside(self) -> None:
        """Raise `GauntletError` if one of the run's own steps started this process."""
        if os.environ.get("GAUNTLET_RUN_ID") == self.id and "GAUNTLET_STEP_ID" in os.environ:
            raise GauntletError("a run cannot be controlled from one of its own steps")

    def allows(self, label: str) -> bool:
        """Return whether the action with this `label`, such as `approve`, is possible now."""
        if label == "rollback":
            return transitions.allows_rollback(self.state, self._driver_of_work)
        if label == "extend":
            return transitions.allows_extension(self.state, self._driver_of_work)
        return label in (action.label for action in self.actions)

    @property
    def actions(self) -> list[transitions.Action]:
        """The commands that are possible now, with the usual choice first."""
        return transitions.actions(self.state, self._driver_of_work)
