"""One owner per document: the branch while the run drives, the person while it is stopped."""

from pathlib import PurePosixPath
from typing import Literal

from gauntlet import events
from gauntlet._errors import GauntletError
from gauntlet._record.recorder import Recorder
from gauntlet._text import digest, display_path, read_text, write_text
from gauntlet._workspace.artifacts import Artifacts
from gauntlet._workspace.git import ENGINE, Git, Identity


class DocumentSync:
    def __init__(self, recorder: Recorder, artifacts: Artifacts) -> None:
        self._recorder = recorder
        self._run = recorder.run
        self._artifacts = artifacts

    def check(self) -> None:
        """Refuse to go on where the person and the run have each changed a document."""
        for name in self._artifacts.documents:
            if self._hand_edit(name) is not None and self._run_changed(name):
                raise GauntletError(self._conflict(name))

    def adopt(self) -> None:
        """Commit what the person supplied at the start, and what they have edited since."""
        for name in self._run.state.start.supplied:
            if name not in self._run.state.documents:
                text = read_text(self._artifacts.published_path(name))
                self._commit(name, text, "supplied", f"Author {name}")
        for name in self._artifacts.documents:
            if (edit := self._hand_edit(name)) is not None:
                self._commit(name, edit, "hand_edit", f"Edit {name} by hand")
                self._recorder.warn(f"your edit of {name} is now on the run's branch")

    def add(self, name: str, text: str, message: str, author: Identity) -> None:
        """Put `text` on the branch, in a commit of its own unless it is there already."""
        if not self._artifacts.is_document(name):
            self._recorder.record(events.DocumentAdded(name=name))
        write_text(self._artifacts.path(name), text)
        git, path = Git(self._run.worktree), self._artifacts.repo_path(name)
        if git("status", "--porcelain", "--ignored", "--untracked-files=all", "--", path):
            git.commit(message, author, [path])

    def publish(self) -> None:
        """Show the person the branch's documents, but never over an edit of theirs."""
        for name in self._artifacts.documents:
            ours, theirs = self._artifacts.read(name), self._theirs(name)
            history = self._history(name)
            if self._hand_edit(name) is not None:
                if self._run_changed(name):
                    self._recorder.warn(self._conflict(name))
                continue
            if theirs != ours:
                if theirs is not None:
                    self._set_aside(name, theirs, history)
                write_text(self._artifacts.published_path(name), ours)
            if history[-1:] != [digest(ours)]:
                self._recorder.record(
                    events.DocumentSynced(name=name, hash=digest(ours), source="run")
                )

    def _set_aside(self, name: str, theirs: str, history: list[str]) -> None:
        if not history:
            kept = self._run.folder / "replaced" / name
            write_text(kept, theirs)
            self._recorder.warn(f"the {name} from before this run is kept as {display_path(kept)}")
        elif digest(theirs) != history[-1]:
            self._recorder.warn(f"{name} had gone back to an older copy; the run's text stands")

    def _history(self, name: str) -> list[str]:
        return [synced.hash for synced in self._run.state.documents.get(name, [])]

    def _theirs(self, name: str) -> str | None:
        path = self._artifacts.published_path(name)
        return read_text(path) if path.is_file() else None

    def _hand_edit(self, name: str) -> str | None:
        """The person's text if it is new. An older copy, say from a stale editor, is no edit."""
        theirs, history = self._theirs(name), self._history(name)
        if theirs is None or not history or digest(theirs) in history:
            return None
        return None if theirs == self._artifacts.read(name) else theirs

    def _run_changed(self, name: str) -> bool:
        return digest(self._artifacts.read(name)) != self._history(name)[-1]

    def _conflict(self, name: str) -> str:
        return (
            f"{display_path(self._artifacts.published_path(name))} was edited while the run "
            f"changed it too; move your copy aside, run `gauntlet resume {self._run.slug}` to get "
            "the run's text, and edit that"
        )

    def _commit(
        self, name: str, text: str, source: Literal["supplied", "hand_edit"], summary: str
    ) -> None:
        label = PurePosixPath(name).stem.upper()
        message = f"{label}: {summary}\n\nTaken from the checkout, where it is {digest(text)}."
        self.add(name, text, message, Git(self._run.root).user() or ENGINE)
        self._recorder.record(events.DocumentSynced(name=name, hash=digest(text), source=source))
