"""What changed, and where a reviewer should look first."""

import re
from collections.abc import Iterator

from gauntlet import StepState
from gauntlet.findings import LedgerEntry
from gauntlet.formatting import plural
from gauntlet.status._pull_request.branch import FileChange
from gauntlet.status._pull_request.markup import Section, code, listed, sentence, text
from gauntlet.status._pull_request.work import Work, last_commit

CHANGES = "What changed"
LEADS = "Where to look first"

_NOT_SOURCE = re.compile(
    r"(^|/)(tests?|specs?|__tests__|testdata|fixtures|docs?|vendor)/|(^|/)(test_|conftest\.)"
    r"|([._](test|spec)|Tests?|-lock)\.\w+$|\.(md|rst|lock|sum|snap)$"
)
_LARGEST_FILES = 3


def what_changed(work: Work) -> Section:
    """The phases, and the commits that came after them. With no phases, all commits."""
    goals = {s.label: goal for s in work.done if s.label and (goal := work.highlights(s).goal)}
    items = [f"**{text(label)}** {sentence(goal)}" for label, goal in goals.items()]
    ends = [last_commit(step) for step in work.done if step.label in goals]
    commits = work.branch.commits(after=ends)
    items += (f"{sha} {text(subject)}" for sha, subject in commits)
    items += (
        f"Fixed in {code(step.planned.stage)}: {sentence(entry.finding.claim, 200)}"
        for step, entry in _fixed(work)
        if work.is_added(step)
    )
    return Section(CHANGES, [_size(work)], items)


def where_to_look(work: Work) -> Section:
    return Section(LEADS, items=list(dict.fromkeys(_leads(work))))


def titled_lists(work: Work, step: StepState, lists: dict[str, list[str]]) -> Iterator[str]:
    """Yield a line for each list. One that later work may have outdated names its commit."""
    is_latest = step.evidence is None or step is work.checks_of(step.evidence.kind)[-1]
    commit = last_commit(step)
    when = f" (as of {commit[:7]})" if commit and not is_latest else ""
    for title, lines in lists.items():
        yield f"**{text(title)}{when}:** {listed([text(line, 200) for line in lines], '; ')}"


def _size(work: Work) -> str:
    start, files = work.run.state.start, work.branch.files
    merges = f"Merges {code(start.branch)} into {code(start.base_branch)}"
    documents = ", besides the run's documents" if work.run.state.documents else ""
    if not files:
        return f"{merges}: no changes{documents}."
    return f"{merges}: {plural(len(files), 'file')}, {_lines(*files)}{documents}."


def _lines(*files: FileChange) -> str:
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    return f"+{added:,} \N{MINUS SIGN}{removed:,}"


def _leads(work: Work) -> Iterator[str]:
    for step in work.checks:
        yield from titled_lists(work, step, work.highlights(step).leads)
    for step in work.of_type("merge_base"):
        yield from map(sentence, step.details)
    for step, entry in _fixed(work):
        if entry.finding.severity == "blocking" and not work.is_added(step):
            place = f" at {code(entry.finding.location)}" if entry.finding.location else ""
            yield f"**A blocker that was fixed**{place}: {sentence(entry.finding.claim)}"
    sources = [each for each in work.branch.files if not _NOT_SOURCE.search(each.path)]
    largest = sorted(sources, key=lambda each: -each.lines)[:_LARGEST_FILES]
    if names := [f"{code(each.path)} ({_lines(each)})" for each in largest if each.lines]:
        yield f"**Most changed source:** {listed(names)}"


def _fixed(work: Work) -> Iterator[tuple[StepState, LedgerEntry]]:
    """The findings about the code that were fixed. A step that failed and was retried is none."""
    for step, entry in work.findings:
        is_about_code = not step.planned.reviews and not entry.id.startswith("FAILURE-")
        if entry.status == "fixed" and is_about_code:
            yield step, entry
