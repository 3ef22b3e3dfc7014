"""The named files that steps pass to each other."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.text import is_inside, link_out_of, read_text, write_text
from gauntlet._record.redaction import Redactor
from gauntlet._record.run import Run


class Artifacts:
    """The files that a run's steps pass to each other, by name.

    A document is an artifact that is committed on the run's branch and copied to the user's
    checkout. Any other artifact is in the run's record. A name that leaves the folder raises
    `GauntletError`.
    """

    def __init__(self, run: Run, redactor: Redactor, documents: Sequence[str]) -> None:
        self._run = run
        self._redactor = redactor
        self._declared = documents

    @property
    def folder(self) -> Path:
        """Where the artifacts that are not documents are kept."""
        return self._run.folder / "artifacts"

    @property
    def agents_folder(self) -> Path:
        """A folder on the branch, beside the documents, in which agents may leave files."""
        return self._run.worktree / self._run.state.start.folder / "artifacts"

    @property
    def documents(self) -> list[str]:
        """The names of the documents that the run has so far."""
        known = dict.fromkeys([*self._declared, *self._run.state.documents])
        return [name for name in known if self.exists(name)]

    def is_document(self, name: str) -> bool:
        """Return whether the artifact is a document."""
        return name in self._declared or name in self._run.state.documents

    def path(self, name: str) -> Path:
        """Return the path at which the run keeps the artifact."""
        if self.is_document(name):
            return self._run.worktree / self.repo_path(name)
        return self.folder / _checked(name)

    def published_path(self, name: str) -> Path:
        """Return the path at which the user reads and edits the artifact."""
        return self._run.published(_checked(name)) if self.is_document(name) else self.path(name)

    def repo_path(self, name: str) -> str:
        """Return a document's path from the top of the repository."""
        return str(PurePosixPath(self._run.state.start.folder, _checked(name)))

    def exists(self, name: str) -> bool:
        """Return whether the artifact has been written."""
        return self.path(name).is_file() and not self._link_out(name)

    def read(self, name: str) -> str:
        """Return the artifact's text. Raises `GauntletError` if it has not been written."""
        if not self.exists(name):
            raise GauntletError(f"the run has no {name}; the step that writes it has not run")
        return read_text(self.path(name))

    def write(self, name: str, text: str) -> None:
        """Store `text` as the artifact, with secrets redacted. A document is not committed."""
        if link := self._link_out(name):
            link.unlink()
        write_text(self.path(name), self._redactor.text(text))

    def _link_out(self, name: str) -> Path | None:
        is_document = self.is_document(name)
        return link_out_of(self._run.worktree, self.repo_path(name)) if is_document else None


def _checked(name: str) -> str:
    if not is_inside(name):
        raise GauntletError(f"{name!r} is no artifact name; use one like notes.md")
    return name
