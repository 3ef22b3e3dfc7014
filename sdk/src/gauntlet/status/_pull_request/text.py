"""The title and body of a run's pull request."""

import attrs

from gauntlet import Run
from gauntlet.forges import inert
from gauntlet.formatting import agents_notice
from gauntlet.status._pull_request.caveats import caveats
from gauntlet.status._pull_request.changes import what_changed, where_to_look
from gauntlet.status._pull_request.evidence import evidence
from gauntlet.status._pull_request.log import folded_log
from gauntlet.status._pull_request.markup import Section, text
from gauntlet.status._pull_request.purpose import Purpose
from gauntlet.status._pull_request.template import fill
from gauntlet.status._pull_request.template_file import read_template
from gauntlet.status._pull_request.work import Work

# GitHub takes 65,536 characters, and whoever posts the text adds a few lines.
_MAX_BODY_CHARS = 59_000


@attrs.frozen
class PullRequestText:
    """The `title` of a pull request as plain text, and its `body` as Markdown."""

    title: str
    body: str


def describe_pull_request(run: Run) -> PullRequestText:
    """Return the text of a run's pull request, which is also its `PR.md`. No model is called.

    The run need not be done. The same work gives the same text, whose body is under 60,000
    characters, mentions no one and closes no issue. Raises `GauntletError` for a damaged record.
    """
    work, start = Work(run), run.state.start
    purpose = Purpose(work.branch.read(work.branch.head, f"{start.folder}/prd.md"))
    sections = [purpose.section(), what_changed(work), evidence(work), caveats(work)]
    sections.append(where_to_look(work))
    template = read_template(work.branch, run.state.bases[-1])
    summary = _summary(run, template, sections)
    log = folded_log(work, _MAX_BODY_CHARS - len(summary))
    return PullRequestText(inert(purpose.title or run.slug), f"{summary}\n\n{log}".rstrip() + "\n")


def _summary(run: Run, template: str, sections: list[Section]) -> str:
    """Return all but the log. If even that is too long, the longest lists are cut."""
    notice = agents_notice(run)
    top = f"**{text(notice, 1000)}**\n\n" if notice else ""
    most_items = max(len(section.items) for section in sections)
    while True:
        rendered = {section.title: section.render(most_items) for section in sections if section}
        summary = inert(top + fill(template, rendered))
        if len(summary) <= _MAX_BODY_CHARS or most_items == 0:
            return summary
        most_items = most_items * 3 // 4
