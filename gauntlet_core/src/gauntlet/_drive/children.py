"""Child runs: iterations of a loop that are done side by side, each on a branch of its own."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import UTC, datetime
from typing import Any, Self

import attrs

from gauntlet import events
from gauntlet._contracts.errors import GauntletError, Stop
from gauntlet._contracts.identity import ENGINE
from gauntlet._contracts.results import Revision
from gauntlet._drive.child_records import copy_files_to_parent, create_child
from gauntlet._drive.commands import Commands
from gauntlet._drive.family import ChildDriver, end_child, remove_ended_children
from gauntlet._drive.session import Session
from gauntlet._drive.waiting import AwaitChild
from gauntlet._record.run import Run

_MOST_THREADS = 64
_LONGEST_PARENT_SLUG = 50
_HAND_OVER_S = 30


class ChildRuns:
    """Starts, drives and joins the child runs of a step. Each is known by its iteration's label.

    A child has its own journal, branch and trees, and its base is the parent's branch. It is driven
    in a thread. Leaving the `with` block early interrupts the children, and a resume goes on.
    """

    def __init__(self, session: Session, step: str, stage: str, labels: Sequence[str]) -> None:
        self._session, self._run, self._step = session, session.run, step
        self._planned = [each for each in self._run.state.start.steps if each.stage == stage]
        self._labels = list(labels)
        self._family = session.family
        self._threads = ThreadPoolExecutor(_MOST_THREADS)
        self._drives: dict[str, Future[Run]] = {}
        self._commands: dict[str, Commands] = {}
        self._is_cancelled = False

    def __enter__(self) -> Self:
        remove_ended_children(self._family, self._session.recorder)
        self._enter_loop()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # After any other error, the turns that are being paid for may as well finish.
        try:
            if kind is None or not issubclass(kind, KeyboardInterrupt):
                wait(self._drives.values())
        finally:
            self._is_cancelled = True
            for label, drive in self._drives.items():
                if not drive.done() and label in self._commands:
                    self._commands[label].cancel()
            wait(self._drives.values(), timeout=10)
            self._threads.shutdown(wait=False)

    @property
    def driving(self) -> set[str]:
        """The labels of the children that this process is driving."""
        return set(self._drives)

    def start(self, label: str, successors: Iterable[str]) -> None:
        """Start a child from the branch as it is now. The `successors` will start only after it."""
        parent, store = self._run.state.start, self._family.store
        iteration = self._labels.index(label)
        slug = f"{parent.slug[:_LONGEST_PARENT_SLUG]}.{label}"
        branch = f"{self._session.config.core.branch_prefix}{slug}"
        if self._session.worktree.checkout.resolve(f"refs/heads/{branch}"):
            raise GauntletError(f"the branch {branch} is needed for {label}; rename it and resume")
        self._session.recorder.record(events.ChildStarted(step=self._step, label=label, slug=slug))
        start = attrs.evolve(
            parent,
            at=datetime.now(UTC),
            slug=slug,
            branch=branch,
            base_branch=parent.branch,
            base_commit=self._session.worktree.git.head(),
            worktree=str(store.unused_worktree(slug, parent.run_id)),
            supplied=[],
            approved=[],
            steps=self._planned,
            inserted={},
            parent=events.Parent(
                slug=parent.slug, iteration=iteration, label=label, successors=list(successors)
            ),
        )
        create_child(self._run, store, start, self._run.state.loops[self._planned[0].id])
        self.resume(label)

    def resume(self, label: str) -> None:
        """Drive a child on from its last stop."""
        driver = self._run.state.driver
        unattended = driver is not None and driver.unattended
        self._drive(label, lambda child: child.drive_on(unattended=unattended))

    def extend(self, label: str, stage: Mapping[str, Any]) -> None:
        """Add a `stage` to a child, as `Driver.extend` does, and drive it."""
        self._take_over(label)
        self._drive(label, lambda child: child.extend(stage))

    def wait(self, timeout_s: float) -> None:
        """Return when a child has stopped or ended, or after `timeout_s`."""
        drives = [*self._drives.values()] or [Future[Run]()]
        finished, _ = wait(drives, timeout_s, FIRST_COMPLETED)
        for label in [label for label, drive in self._drives.items() if drive in finished]:
            self._drives.pop(label).result()

    def can_join(self, child: Run) -> bool:
        """Whether a child's branch has all of the parent's, or has been merged into it already."""
        git = self._session.worktree.git
        head, tip = git.head(), f"refs/heads/{child.state.start.branch}"
        return git.contains(tip, head) or git.contains(head, tip)

    def join(self, label: str) -> None:
        """Put the work of a child that is done and `can_join` on the branch, and remove the child.

        The branch gets exactly the child's files. The child's steps become the parent's.
        """
        self._take_over(label)
        child, worktree = self._run.children()[label], self._session.worktree
        git, start = worktree.git, child.state.start
        head, tip = git.head(), git("rev-parse", f"refs/heads/{start.branch}")
        if not git.contains(head, tip):
            if start.base_commit != head:
                message = self._session.config.commit_message(f"{label}: Merge {start.branch}")
                tree, author = f"{tip}^{{tree}}", git.user or ENGINE
                tip = git.commit_tree(tree, head, tip, message=message, author=author)
            if git.revision().dirty:
                self._session.recorder.warn(f"uncommitted work is saved as {worktree.snapshot()}")
            git.restore(Revision(tip))
        copy_files_to_parent(child, self._run)
        end_child(self._family, self._session.recorder, label, git.head())

    def give_up(self, label: str) -> None:
        """Remove a child, so that it can start afresh. Its commits are kept under a git ref."""
        end_child(self._family, self._session.recorder, label, None)

    def stop_for(self, label: str, stopped: events.Stopped, details: Iterable[str]) -> Stop:
        """Return what to raise to stop the parent as a child has. Decisions go to the child."""
        return AwaitChild(label, stopped, details)

    def _take_over(self, label: str) -> None:
        """A person's command that has driven a child to its end holds the lock a moment longer."""
        self._family.store.wait_until_unlocked(self._run.state.children[label].slug, _HAND_OVER_S)

    def _drive(self, label: str, verb: Callable[[ChildDriver], Run]) -> None:
        def opened(commands: Commands) -> None:
            self._commands[label] = commands
            if self._is_cancelled:
                commands.cancel()

        driver = self._family.driver(self._run.state.children[label].slug, self._listen, opened)
        self._drives[label] = self._threads.submit(verb, driver)

    def _listen(self, run: Run, event: events.Event) -> None:
        # The parent is not quiet while a child works.
        activity = self._run.step_folder(self._step) / "activity"
        activity.parent.mkdir(parents=True, exist_ok=True)
        activity.touch()
        if self._family.listener:
            self._family.listener(run, event)

    def _enter_loop(self) -> None:
        state, ids = self._run.state, [planned.id for planned in self._planned]
        known = state.loops.get(ids[0])
        for number, label in enumerate(known.labels if known else []):
            has_begun = label in state.children or label in state.joined
            if has_begun and self._labels[number : number + 1] != [label]:
                raise GauntletError(
                    f"the plan has lost or moved {label}, which has begun; put it back"
                )
        if not known or known.labels != self._labels:
            self._session.recorder.record(events.LoopEntered(ids=ids, labels=self._labels))
