"""A child run's record: made from its parent's, and taken into that when the child is over."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import attrs

from gauntlet import events
from gauntlet._contracts.text import read_text, write_text
from gauntlet._drive.frozen import ASSETS_FOLDER, PIPELINE_FILE
from gauntlet._record.journal import Journal
from gauntlet._record.run import CHILDREN_FOLDER, JOURNAL_FILE, PARENT_LINK, Run
from gauntlet._record.store import RunStore

# A child sees its parent's as they are at any moment.
_SHARED = (PIPELINE_FILE, ASSETS_FOLDER, "approved", "inbox")
_AUDIT_FILE = "judge-audit.jsonl"
_ONLY_FOR_RESUMING = (events.CallRecorded, events.SessionOpened, events.Progressed)


def create_child(
    parent: Run, store: RunStore, start: events.RunStarted, loop: events.LoopEntered
) -> None:
    """Create the child's folder atomically."""
    store.make_private(start.slug)
    folder, state = store.records(start.slug) / start.run_id, parent.state
    draft = folder.with_name(".starting")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    _link(parent.folder / CHILDREN_FOLDER / start.slug, folder)
    _link(draft / PARENT_LINK, parent.folder)
    for name in _SHARED:
        if name != PIPELINE_FILE:
            (parent.folder / name).mkdir(exist_ok=True)
        _link(draft / name, parent.folder / name)
    if (parent.folder / "artifacts").is_dir():
        shutil.copytree(parent.folder / "artifacts", draft / "artifacts")
    inherited = events.Inherited(
        documents=list(state.documents), approved=state.approved, decisions=state.decisions
    )
    journal = Journal(draft / JOURNAL_FILE)
    for event in (start, inherited, attrs.evolve(loop, at=datetime.now(UTC))):
        journal.append(event)
    draft.rename(folder)
    store.set_active(start.slug, start.run_id)


def events_for_parent(child: Run, step: str, *, joined: bool) -> Iterator[events.Event]:
    """Yield what the parent takes over. What is about none of its steps goes to `step`."""
    keys = set(_loop_keys(child)) if joined else set()
    for event in child.history():
        own_step = getattr(event, "step", None)
        if isinstance(event, events.Committed) and own_step in keys:
            yield attrs.evolve(event, merged=None)
        elif own_step in keys and not isinstance(event, _ONLY_FOR_RESUMING):
            yield event
        elif isinstance(event, events.TurnEvent):
            yield attrs.evolve(event, step=step, key=f"{event.key}@{child.slug}/{own_step}")
        elif isinstance(event, events.Decided):
            # What a person has said still binds, even if the work that it was about is dropped.
            yield attrs.evolve(event, step=step, documents={}, redo=[])
        elif isinstance(event, events.Warned) and joined:
            yield attrs.evolve(event, step=event.step and step)


def copy_files_to_parent(child: Run, parent: Run) -> None:
    """Copy the steps' logs, and the artifacts that the child has written."""
    for key in filter(lambda key: child.step_folder(key).is_dir(), _loop_keys(child)):
        shutil.rmtree(parent.step_folder(key), ignore_errors=True)
        shutil.copytree(child.step_folder(key), parent.step_folder(key), symlinks=True)
    began = child.state.start.at.timestamp()
    for file in (child.folder / "artifacts").rglob("*"):
        if file.is_file() and file.stat().st_mtime >= began:
            target = parent.folder / file.relative_to(child.folder)
            write_text(target, _combined(target, read_text(file)))


def archive_child(child: Run, parent: Run, *, joined: bool) -> None:
    """Move the record of a child that has no trees any more into its parent's."""
    if (child.folder / _AUDIT_FILE).exists():
        with (parent.folder / _AUDIT_FILE).open("ab") as audit:
            audit.write((child.folder / _AUDIT_FILE).read_bytes())
        (child.folder / _AUDIT_FILE).unlink()
    for key in _loop_keys(child) if joined else ():
        shutil.rmtree(child.step_folder(key), ignore_errors=True)
    archive = parent.folder / CHILDREN_FOLDER / f"{child.slug}-{parent.event_count}"
    child.folder.rename(archive)
    for name in (PARENT_LINK, *_SHARED):
        (archive / name).unlink(missing_ok=True)


def _loop_keys(child: Run) -> Sequence[str]:
    return [step.key for step in child.state.steps if step.planned in child.state.start.steps]


def _combined(file: Path, text: str) -> str:
    """Children that each add a key to the same JSON object keep each other's."""
    with suppress(ValueError, TypeError):
        if file.is_file():
            return json.dumps({**json.loads(file.read_bytes()), **json.loads(text)}, indent=2)
    return text


def _link(link: Path, target: Path) -> None:
    """It is relative, so that it survives a move of the repository."""
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(os.path.relpath(target.resolve(), link.parent.resolve()))
