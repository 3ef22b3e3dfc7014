"""What was waived, deferred or not checked."""

import re
from collections.abc import Iterator

from gauntlet import StepState
from gauntlet.findings import LedgerEntry, fallback_notices, severity_rank
from gauntlet.formatting import plural, step_name
from gauntlet.status._pull_request.changes import titled_lists
from gauntlet.status._pull_request.evidence import check_name, confinement, was_confined
from gauntlet.status._pull_request.markup import Section, code, listed, sentence, text
from gauntlet.status._pull_request.work import Work, last_commit

CAVEATS = "Waived, deferred or not checked"

# A review's doubts about its own course, on which its ledger has the last word.
_TOLD_BY_LEDGER = re.compile(r"\brounds$|\bopen questions$")


def caveats(work: Work) -> Section:
    lines = [*_missing_checks(work), *_findings(work), *_doubts(work)]
    if not was_confined(work):
        lines.append(confinement(work))
    lines += (f"**Warning:** {sentence(each)}" for step in work.done for each in step.warnings)
    lines += (f"**Fallback:** {text(each)}" for each in fallback_notices(work.run))
    if not lines:
        return Section(CAVEATS, ["Nothing."])
    return Section(CAVEATS, items=list(dict.fromkeys(lines)))


def _missing_checks(work: Work) -> Iterator[str]:
    if names := [code(step_name(step)) for step in work.unfinished]:
        yield f"**The run is not finished.** Still to come: {listed(names)}."
    tests, reviews = work.checks_of("tests"), work.checks_of("review")
    if not tests:
        yield "**Not tested:** no step has passed the project's test command."
    elif (end := tests[-1].attempts[-1].end) and (paths := work.branch.changed_since(end.treeish)):
        yield f"**Changed since the tests last ran:** {listed(list(map(code, paths)))}."
    if not reviews:
        yield "**Not reviewed:** no agent has reviewed the code."
    elif commits := work.branch.commits(after=map(last_commit, reviews)):
        yield f"**Committed since the last review:** {listed([sha for sha, _ in commits])}."
    # The details of a gate that a person passed are a heading, the changed files and their sum.
    for step in work.of_type("human_gate"):
        if step.evidence is None and step.details:
            names = [code(line.rpartition("|")[0]) for line in step.details if "|" in line]
            gate = code(step_name(step))
            yield f"**Edited at the gate** {gate}, after the checks before it: {listed(names)}."


def _findings(work: Work) -> Iterator[str]:
    worst_first = sorted(work.findings, key=lambda pair: severity_rank(pair[1].finding.severity))
    yield from filter(None, (_finding(entry) for _, entry in worst_first))
    for ledger in work.ledgers.values():
        yield from (f"**Open question:** {sentence(question)}" for question in ledger.questions)
        if files := [f"{code(path)} ({text(why)})" for path, why in ledger.left_out.items()]:
            yield f"**{plural(len(files), 'file')} left out of review:** {listed(files)}."


def _finding(entry: LedgerEntry) -> str | None:
    """Return a line, unless it was fixed, or was a small matter that needed no fix."""
    finding = entry.finding
    is_small = finding.severity not in ("blocking", "major")
    if entry.status == "fixed" and entry.after and entry.after.environment_broken:
        title, reason = "Fix not checked", "its reproduction could not run after the fix"
    elif entry.status == "fixed" or (entry.status in ("declined", "noted") and is_small):
        return None
    else:
        title, reason = entry.status.capitalize(), _reason(entry)
    place = f", {code(finding.location)}" if finding.location else ""
    line = f"**{title}** ({finding.severity}{place}): {sentence(finding.claim)}"
    return f"{line} Reason: {sentence(reason, 200)}" if reason else line


def _reason(entry: LedgerEntry) -> str | None:
    if entry.status in ("declined", "deferred") and entry.triage:
        return entry.triage.reasoning
    if entry.status == "open" and entry.confirmation:
        return entry.confirmation.notes
    return entry.dismissal


def _doubts(work: Work) -> Iterator[str]:
    for step in work.checks:
        if doubts := [text(doubt) for doubt in _standing_doubts(work, step)]:
            name = "Review" if step.key in work.ledgers else check_name(step)
            yield f"**{name}:** {listed(doubts, '; ')}"
        yield from titled_lists(work, step, work.highlights(step).unchecked)
    for step in work.checks_of("tests"):
        said = step.evidence.doubts if step.evidence else []
        if details := " ".join(line for line in step.details if line not in said):
            yield f"**Tests:** {text(details, 600)}"


def _standing_doubts(work: Work, step: StepState) -> list[str]:
    doubts = step.evidence.doubts if step.evidence else []
    if (ledger := work.ledgers.get(step.key)) is None:
        return doubts
    return [
        doubt
        for doubt in doubts
        if not _TOLD_BY_LEDGER.search(doubt) and ledger.entries.keys().isdisjoint(doubt.split())
    ]
