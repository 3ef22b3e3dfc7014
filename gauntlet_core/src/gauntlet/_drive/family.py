"""What the verbs do about a run's children: choosing the one that is meant, and ending them."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import attrs

from gauntlet import events
from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.text import digest, read_text
from gauntlet._drive.child_records import archive_child, events_for_parent
from gauntlet._drive.commands import Commands
from gauntlet._record.journal import as_record
from gauntlet._record.recorder import Listener, Recorder
from gauntlet._record.run import CHILDREN_FOLDER, JOURNAL_FILE, Run
from gauntlet._record.store import RunStore


class ChildDriver(Protocol):
    """The verbs that a parent uses on a child."""

    def drive_on(self, *, unattended: bool) -> Run: ...
    def extend(self, stage: Mapping[str, Any]) -> Run: ...
    def abort(self) -> Run: ...
    def clean(self, *, force: bool = False) -> Run: ...


@attrs.frozen
class Family:
    """`listener` is the parent's.

    `driver` makes the driver of a child, from its slug, its listener, and a function that is given
    the commands of each drive, so that it can cancel them.
    """

    store: RunStore
    listener: Listener | None
    driver: Callable[[str, Listener | None, Callable[[Commands], None] | None], ChildDriver]


def child_for(run: Run, action: str, gate: str | None) -> Run | None:
    """Return the child that a person means with an `action` and a `gate`, or None for `run`."""
    stop = run.state.stop
    if not run.state.children or (gate is None and stop and not stop.child):
        return None
    able = {label: child for label, child in run.children().items() if child.allows(action)}
    named = [label for label, child in able.items() if gate in (None, *_names(label, child))]
    if len(named) > 1:
        raise GauntletError(f"{' and '.join(named)} are waiting; choose one with --gate {named[0]}")
    if not named and (stop is None or stop.child):
        which = f"{gate} is not" if gate else "no phase is"
        raise GauntletError(f"{which} waiting for that; see `gauntlet status {run.slug}`")
    return able[named[0]] if named else None


def require_edits_taken_in(run: Run) -> None:
    """Refuse to send a child's agents back to work on a document that the user has since edited."""
    if (parent := run.parent()) is None:
        return
    for name, history in parent.state.documents.items():
        copy = parent.published(name)
        if history and copy.is_file() and digest(read_text(copy)) != history[-1].hash:
            raise GauntletError(
                f"{run.slug} does not have your edit of {name} yet; once {parent.slug} has "
                f"stopped, take it in with `gauntlet resume {parent.slug}`, and then answer"
            )


def end_child(family: Family, recorder: Recorder, label: str, commit: str | None) -> None:
    """Take over a child's events, and remove it. The `recorder` is the parent's.

    Without the `commit` that has its work, it is aborted, and its branch is kept under a ref.
    """
    run = recorder.run
    started, child = run.state.children[label], run.children().get(label)
    if child and not child.state.ended:
        child = family.driver(child.slug, None, None).abort()
    taken = events_for_parent(child, started.step, joined=bool(commit)) if child else ()
    records = list(map(as_record, taken))
    recorder.record(
        events.ChildEnded(step=started.step, label=label, commit=commit, events=records)
    )
    remove_ended_children(family, recorder)


def end_children(family: Family, recorder: Recorder) -> None:
    for label in list(recorder.run.state.children):
        end_child(family, recorder, label, None)
    remove_ended_children(family, recorder)


def remove_ended_children(family: Family, recorder: Recorder) -> None:
    """A link to a child that the journal has ended is what is left to do, after a crash too."""
    run = recorder.run
    active = {started.slug for started in run.state.children.values()}
    for link in (run.folder / CHILDREN_FOLDER).glob("*"):
        if not link.is_symlink() or link.name in active:
            continue
        if (link / JOURNAL_FILE).exists():
            child = Run(run.root, link)
            if not child.state.closed:
                known = len(child.state.warnings)
                child = family.driver(child.slug, None, None).clean(force=True)
                # These say where its uncommitted work and its ignored files have gone.
                for warning in child.state.warnings[known:]:
                    recorder.warn(f"{child.slug}: {warning}")
            if backup := child.state.closed and child.state.closed.backup:
                recorder.warn(f"the unfinished work of {child.slug} is kept as {backup}")
            parent = child.state.start.parent
            archive_child(child, run, joined=bool(parent and parent.label in run.state.joined))
        family.store.forget_private(link.name)
        link.unlink()


def _names(label: str, child: Run) -> tuple[str, ...]:
    step = child.state.current
    return (label, label.lower(), child.slug, *((step.id, step.key, step.title) if step else ()))
