"""What a person's decisions mean for later steps, and why a step is done again."""

from gauntlet import events
from gauntlet._contracts.text import fenced
from gauntlet._record.run import Run
from gauntlet._record.step_state import Feedback

_FEEDBACK_TITLES = {
    "failure": "The step `{}` failed after the last attempt, with this output",
    "rejection": "{} rejected the work, with these notes",
    "response": "{} restarted this step, with these instructions",
}


def instructions(run: Run, feedback: Feedback | None) -> list[str]:
    binding = [
        fenced(f"A binding decision by {each.user}, on this question: {each.asked}", each.text)
        for each in _decisions(run)
        if each.question
    ]
    own = list[str]()
    while feedback:
        title = _FEEDBACK_TITLES[feedback.kind].format(feedback.source)
        own.insert(0, fenced(title, feedback.text))
        feedback = feedback.earlier
    return binding + own


def waived_problems(run: Run) -> set[str]:
    """The unmet preconditions despite which a person has approved a gate."""
    whole = run.parent() or run
    # A problem may name the worktree, and each child has its own.
    theirs, own = whole.relative(whole.worktree), run.relative(run.worktree)
    problems = [problem for decision in _decisions(run) for problem in decision.waived]
    return {*problems, *(problem.replace(theirs, own) for problem in problems)}


def _decisions(run: Run) -> list[events.Decided]:
    """A decision in one child binds the others that are under way too."""
    whole = run.parent() or run
    family = (whole, *whole.children().values())
    unique = {(each.at, each.id): each for member in family for each in member.state.decisions}
    return sorted(unique.values(), key=lambda decision: decision.at)
