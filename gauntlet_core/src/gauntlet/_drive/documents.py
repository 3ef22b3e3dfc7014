"""Keeping documents in step: the branch owns one while the run drives, and else the user."""

from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import Literal

from gauntlet import events
from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.identity import ENGINE, Identity
from gauntlet._contracts.text import digest, display_path, link_out_of, read_text, write_text
from gauntlet._drive.worktree import Worktree
from gauntlet._record.artifacts import Artifacts
from gauntlet._record.recorder import Recorder
from gauntlet._record.redaction import MARK


class DocumentSync:
    def __init__(self, recorder: Recorder, worktree: Worktree, declared: Sequence[str]) -> None:
        self._recorder = recorder
        self._run = recorder.run
        self.artifacts = Artifacts(recorder.run, recorder.redactor, declared)
        self._worktree = worktree

    def check(self) -> None:
        """Raise `GauntletError` if it is unclear which version of a document the user wants."""
        for name in self.artifacts.documents:
            if (edit := self._hand_edit(name)) is not None and (
                conflict := self._conflict(name, edit)
            ):
                raise GauntletError(conflict)

    def adopt(self) -> None:
        """Commit what the user supplied at the start, and what they have edited since."""
        for name in self._run.state.start.supplied:
            if name not in self._run.state.documents:
                text = read_text(self.artifacts.published_path(name))
                self._commit(name, text, "supplied", f"Author {name}")
            if name in self._run.state.start.approved and not self._approved_copy(name).exists():
                self.keep_approved([name])
        for name in self.artifacts.documents:
            if (edit := self._hand_edit(name)) is not None:
                self._commit(name, edit, "hand_edit", f"Edit {name} by hand")
                self.keep_approved(self._run.state.approved.keys() & {name})
                self._recorder.warn(f"your edit of {name} is now on the run's branch")

    def add(self, name: str, text: str, message: str, author: Identity) -> None:
        """Put `text` on the branch, in a commit of its own unless it is there already."""
        path = self.artifacts.repo_path(name)
        if link := link_out_of(self._run.worktree, path):
            link.unlink()
        write_text(self._run.worktree / path, text)
        if not self.artifacts.is_document(name):
            self._recorder.record(events.DocumentAdded(name=name))
        status = ("status", "--porcelain", "--ignored", "--untracked-files=all")
        if self._worktree.git(*status, "--", path):
            self._worktree.commit(message, author, [path])
            if MARK in text:
                self._recorder.warn(f"something like a secret was redacted in {name}; check it")

    def keep_approved(self, names: Iterable[str]) -> None:
        """Keep the text that a person has approved."""
        for name in names:
            write_text(self._approved_copy(name), self.artifacts.read(name))

    def approved_hash(self, name: str) -> str:
        """Return the hash of the approved text, including the user's later edits."""
        return digest(read_text(self._approved_copy(name)))

    def restore_approved(self) -> None:
        """Undo changes to approved documents. The judge cannot see those that a script makes."""
        for name in self._run.state.approved:
            approved = read_text(self._approved_copy(name))
            found = self.artifacts.read(name) if self.artifacts.exists(name) else None
            if found != approved and self._was_parents_text(name, found):
                message = f"{_label(name)}: Take in the amended {name}\n\nThe parent run has it."
                self.add(name, approved, message, ENGINE)
            elif found != approved:
                if found is not None:
                    write_text(self._run.folder / "replaced" / name, found)
                message = f"{_label(name)}: Restore the approved {name}\n\nThe run had changed it."
                self.add(name, approved, message, ENGINE)
                self._recorder.warn(f"the approved {name} had been changed, and was put back")

    def publish(self) -> None:
        """Copy the branch's documents to the checkout, but never overwrite the user's edit."""
        self.restore_approved()
        for name in self.artifacts.documents:
            ours, theirs = self.artifacts.read(name), self._published_text(name)
            history = self._history(name)
            if (edit := self._hand_edit(name)) is not None:
                if conflict := self._conflict(name, edit):
                    self._recorder.warn(conflict)
                continue
            if theirs != ours:
                if theirs is not None and not history:
                    self._set_aside(name, theirs)
                write_text(self.artifacts.published_path(name), ours)
            if history[-1:] != [digest(ours)]:
                self._recorder.record(
                    events.DocumentSynced(name=name, hash=digest(ours), source="run")
                )

    def _was_parents_text(self, name: str, text: str | None) -> bool:
        parent = self._run.parent()
        history = parent.state.documents.get(name, []) if parent else []
        return text is not None and any(synced.hash == digest(text) for synced in history)

    def _set_aside(self, name: str, theirs: str) -> None:
        kept = self._run.folder / "replaced" / name
        write_text(kept, theirs)
        self._recorder.warn(f"the {name} from before this run is kept as {display_path(kept)}")

    def _approved_copy(self, name: str) -> Path:
        return self._run.folder / "approved" / name

    def _history(self, name: str) -> list[str]:
        return [synced.hash for synced in self._run.state.documents.get(name, [])]

    def _published_text(self, name: str) -> str | None:
        path = self.artifacts.published_path(name)
        return read_text(path) if path.is_file() else None

    def _hand_edit(self, name: str) -> str | None:
        """The user's text, if they have changed it since it was last in step with the branch."""
        theirs, history = self._published_text(name), self._history(name)
        if theirs is None or not history or digest(theirs) == history[-1]:
            return None
        return None if theirs == self.artifacts.read(name) else theirs

    def _conflict(self, name: str, edit: str) -> str | None:
        """Why an edit cannot be taken as it is, with the remedy."""
        place, history = display_path(self.artifacts.published_path(name)), self._history(name)
        if digest(self.artifacts.read(name)) != history[-1]:
            return (
                f"{place} was edited while the run changed it too; move your copy aside, run "
                f"`gauntlet resume {self._run.slug}` to get the run's text, and edit that"
            )
        if not edit.strip():
            return f"{place} is empty; write it, or delete the file to keep the run's text"
        # An undo looks just like a save from a stale editor.
        if digest(edit) in history:
            return (
                f"{place} has gone back to an older text; delete the file to keep the run's "
                "text, or add a blank line to it to keep yours"
            )
        return None

    def _commit(
        self, name: str, text: str, source: Literal["supplied", "hand_edit"], summary: str
    ) -> None:
        message = (
            f"{_label(name)}: {summary}\n\nTaken from the checkout, where it is {digest(text)}."
        )
        git = self._worktree.git
        before = git.revision()
        try:
            self.add(name, text, message, self._worktree.checkout.user or ENGINE)
        except Exception:
            # Left in the tree, the user's text would later be committed as an agent's.
            git.restore(before)
            raise
        self._recorder.record(events.DocumentSynced(name=name, hash=digest(text), source=source))


def _label(name: str) -> str:
    return PurePosixPath(name).stem.upper()
