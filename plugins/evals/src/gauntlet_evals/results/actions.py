"""Failures that recur, grouped into things to do."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import attrs

from gauntlet_evals.results.records import Trial
from gauntlet_evals.results.summary import Tally

_EXAMPLES = 3
_CAUSES = {
    "not_attempted": ("was not attempted", "Check that the task, a skill or the docs ask for it."),
    "incomplete": ("was left incomplete", "Spell the missing part out where agents will read it."),
    "incorrect": ("was done wrongly", "Give agents a worked example, a test or a review."),
    "outdated_api": ("met an outdated API", "Make the current API the one that agents find first."),
    "misleading_docs": ("met misleading docs", "Mend the pages that these trials read."),
    "tool_friction": ("was hindered by tools", "Look at the errors and denials in the traces."),
    "no_evidence": ("had no evidence", "Check that a diff or a trace can show the criterion."),
    "check_failed": ("failed its check", "Read the check's output in one of these trials."),
    "stopped": ("stopped short", "If a limit is too tight, raise it."),
    "error": ("could not run", "Mend the cause, and run the case again."),
    "unjudged": ("failed", "Mend the cause, and run `gauntlet eval judge --unjudged`."),
}


@attrs.frozen
class Action:
    """`trials` are pairs of a cycle's number and a trial's id."""

    criterion: str | None
    cause: str
    title: str
    advice: str
    examples: list[str]
    trials: list[tuple[int, str]]


def actions(tallies: list[Tally]) -> list[Action]:
    """What went wrong in the same way more than once, the most frequent first."""
    groups: defaultdict[tuple[str | None, str], list[tuple[int, str, str]]] = defaultdict(list)
    for tally in tallies:
        for trial in tally.trials:
            for criterion, cause, words in _failures(trial):
                groups[criterion, cause].append((tally.cycle.number, trial.id, words))
    found = []
    for (criterion, cause), members in groups.items():
        happened, advice = _CAUSES[cause]
        subject = criterion or ("Judging" if cause == "unjudged" else "The agent")
        examples = _commonest([words for *_, words in members])
        trials = [(cycle, trial) for cycle, trial, _ in members]
        found.append(Action(criterion, cause, f"{subject} {happened}", advice, examples, trials))
    return sorted((a for a in found if len(a.trials) > 1), key=lambda a: -len(a.trials))


def _failures(trial: Trial) -> Iterator[tuple[str | None, str, str]]:
    if trial.execution.status in ("stopped", "error"):
        yield None, trial.execution.status, trial.execution.detail
    if trial.judging and trial.judging.status == "failed":
        yield None, "unjudged", trial.judging.detail
    for ruling in trial.findings.rulings if trial.findings else ():
        if not ruling.passed:
            yield ruling.criterion, ruling.cause or "no_evidence", ruling.missing or ""


def _commonest(texts: list[str]) -> list[str]:
    """Texts that differ only in their numbers, such as a time, count as one."""
    gists = [re.sub(r"\d+", "", text) for text in texts]
    example = dict(zip(gists, texts, strict=True))
    return [example[gist] for gist, _ in Counter(gists).most_common(_EXAMPLES)]
