"""Telling the user's draft of a document from a copy that an earlier run left behind."""

from contextlib import suppress

from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.text import digest, read_text
from gauntlet._drive.project import Project
from gauntlet._record.run import Run


def has_draft(project: Project, slug: str, name: str) -> bool:
    """Return whether the checkout has a text of the document that a new run should start from.

    What an earlier run left is one only if the user had a hand in it, and it has not been built.
    """
    path = project.slug_folder(slug) / name
    if not path.is_file() or not (text := read_text(path)).strip():
        return False
    for folder in project.run_folders(slug):
        # A run that cannot be opened says nothing about the text.
        with suppress(GauntletError):
            run = Run(project.root, folder)
            history = run.state.documents.get(name, [])
            if history and history[-1].hash == digest(text):
                return run.status != "done" and any(each.source != "run" for each in history)
    return True
