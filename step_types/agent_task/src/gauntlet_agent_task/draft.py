"""An agent task's `draft`: how to complete a document that the user has begun."""

from contextlib import suppress
from typing import Any

import attrs

from gauntlet import (
    GauntletError,
    Pipeline,
    Plugins,
    Project,
    Run,
    StepCheck,
    digest,
    read_text,
    suggest,
)

_HOOK = "gauntlet_draft_mergers"


@attrs.frozen(kw_only=True)
class Draft:
    """The agent replies only with additions, so that it cannot lose the user's text."""

    prompt: str
    merge: str

    def check(self, check: StepCheck, output: str | None) -> None:
        if output and output not in check.plugins.documents():
            raise GauntletError(f"{output} is not a document, so it can have no draft")
        check.asset(self.prompt)
        if self.merge not in (known := check.plugins.registry(_HOOK)):
            remedy = suggest(self.merge, known)
            raise GauntletError(f"no installed plugin has the merger {self.merge!r}; {remedy}")

    def merged(self, plugins: Plugins, text: str, additions: str) -> str:
        whole: str = plugins.registry(_HOOK)[self.merge](text, additions)
        return whole


def usable_drafts(project: Project, slug: str, pipeline: Pipeline) -> list[str]:
    """Return the documents that a task can complete, and that the user has begun."""
    steps: list[Any] = [step for stage in pipeline.stages for step in stage.steps]
    names = (step.output for step in steps if isinstance(getattr(step, "draft", None), Draft))
    return [name for name in names if _has_draft(project, slug, name)]


def _has_draft(project: Project, slug: str, name: str) -> bool:
    """What an earlier run left is a draft only if the user had a hand in it, and it is unbuilt."""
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
