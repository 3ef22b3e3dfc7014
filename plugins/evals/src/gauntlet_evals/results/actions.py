"""Groups recurring failures into suggested actions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import attrs

from gauntlet_evals.results.records import Trial
from gauntlet_evals.results.summary import Tally

_MAX_EXAMPLES = 3
_CAUSES = {
    "not_attempted": ("was not attempted", "Check that the task, a skill or the docs ask for it."),
    "incomplete": ("was left incomplete", "Describe the missing part where agents will read it."),
    "incorrect": ("was done wrongly", "Give agents a worked example, a test or a review."),
    "outdated_api": (
        "used an outdated API",
        "Make the current API the one that agents find first.",
    ),
    "misleading_docs": ("followed misleading docs", "Fix the pages that these trials read."),
    "tool_friction": ("was hindered by tools", "Look at the errors and denials in the traces."),
    "no_evidence": ("had no evidence", "Check that a diff or a trace can show the criterion."),
    "check_failed": ("failed its check", "Read the check's output in one of these trials."),
    "stopped": ("stopped early", "If a limit is too tight, raise it."),
    "error": ("could not run", "Fix the cause, and run the case again."),
    "unjudged": ("failed", "Fix the cause, and run `gauntlet eval judge --unjudged`."),
}


@attrs.frozen
class Action:
    """A recurring failure and the advice for it. `trials` are (cycle number, trial id) pairs."""

    criterion: str | None
    cause: str
    title: str
    advice: str
    examples: list[str]
    trials: list[tuple[int, str]]


def actions(tallies: list[Tally]) -> list[Action]:
    """The failures that happened more than once, most frequent first."""
    groups: defaultdict[tuple[str | None, str], list[tuple[int, str, str]]] = defaultdict(list)
    for tally in tallies:
        for trial in tally.trials:
            for criterion, cause, detail in _failures(trial):
                groups[criterion, cause].append((tally.cycle.number, trial.id, detail))
    found = []
    for (criterion, cause), members in groups.items():
        happened, advice = _CAUSES[cause]
        subject = criterion or ("Judging" if cause == "unjudged" else "The agent")
        examples = _most_common([detail for *_, detail in members])
        trials = [(cycle, trial) for cycle, trial, _ in members]
        found.append(Action(criterion, cause, f"{subject} {happened}", advice, examples, trials))
    return sorted((a for a in found if len(a.trials) > 1), key=lambda a: -len(a.trials))


def _failures(trial: Trial) -> Iterator[tuple[str | None, str, str]]:
    if trial.execution.status in ("stopped", "error"):
        yield None, trial.execution.status, trial.execution.detail
    if trial.judging and trial.judging.status == "failed":
        yield None, "unjudged", trial.judging.detail
    for ruling in trial.rulings:
        if not ruling.passed and not trial.review:
            yield ruling.criterion, ruling.cause or "no_evidence", ruling.missing or ""


def _most_common(texts: list[str]) -> list[str]:
    """The most common texts. Texts that differ only in their numbers count as the same."""
    patterns = [re.sub(r"\d+", "", text) for text in texts]
    example = dict(zip(patterns, texts, strict=True))
    return [example[pattern] for pattern, _ in Counter(patterns).most_common(_MAX_EXAMPLES)]
