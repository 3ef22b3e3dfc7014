"""Finding what a change is meant to do, and the source of that text."""

import re
from contextlib import suppress
from pathlib import Path

import attrs

from gauntlet import GauntletError, Project, read_text
from gauntlet.discussions import Reference, read_issue
from gauntlet_review.target import Target

_TICKET = re.compile(
    r"(?i:\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +)(#\d+|https?://\S+\d)|\b([A-Z]{2,10}-\d+)\b"
)


@attrs.frozen
class Intent:
    text: str
    provenance: str


def find_intent(
    project: Project, target: Target, *, issue: str | None, file: Path | None, message: str | None
) -> Intent | None:
    """The first of: an issue, a file, a message, and what the pull request names or says."""
    if issue:
        return _from_tracker(project, issue)
    if file or message is not None:
        text = read_text(file) if file else message or ""
        if not text.strip():
            raise GauntletError("the intent is empty; say what the change is for, or --code-only")
        return Intent(text, "author-session-summary")
    if target.description is None:
        return None
    if ticket := _TICKET.search(target.description):
        # Text such as UTF-8 looks like a ticket, too.
        with suppress(GauntletError):
            return _from_tracker(project, ticket[1] or ticket[2])
    return Intent(target.description, "the pull request's own description")


def _from_tracker(project: Project, reference: str) -> Intent:
    if intent := _from_forge(project, reference):
        return intent
    trackers = project.plugins.registry("gauntlet_issue_trackers")
    for name, tracker in trackers.items():
        if (text := tracker(reference, project)) is not None:
            return Intent(text, f"the issue {reference} in {name}")
    raise GauntletError(
        f"no tracker ({', '.join(trackers)}) knows {reference!r}; give a number, a key or a URL"
    )


def _from_forge(project: Project, text: str) -> Intent | None:
    """Return None if the repository's forge cannot be asked, as a tracker may still know it."""
    reference = Reference.parse(text)
    if reference is None:
        return None
    try:
        forge, _ = reference.locate(project)
    except GauntletError:
        return None
    issue, _ = read_issue(forge, reference)
    return Intent(f"{issue.title}\n\n{issue.body}", f"the issue {issue.url}")
