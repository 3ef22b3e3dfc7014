"""What the profiles' fallbacks mean for the independence of a run's reviews."""

from collections.abc import Iterator

from gauntlet import Run, StepState, events
from gauntlet.findings._files import read_ledgers


def fallback_notices(run: Run, leading_to: StepState | None = None) -> list[str]:
    """Return sentences on the turns that fallbacks took, and on reviews by the builder's model.

    With `leading_to`, only the steps that led to that step count.
    """
    if not run.state.fallbacks:
        return []
    steps = run.state.leading_to(leading_to) if leading_to else run.state.steps
    keys = {step.key for step in steps}
    turns = [
        event
        for event in run.history()
        if isinstance(event, events.TurnEnded) and event.step in keys and _did_work(event)
    ]
    stand_ins = (
        f"{turn.fallback} ({_model(turn)}) stood in for {turn.profile}."
        for turn in turns
        if turn.fallback
    )
    return list(dict.fromkeys([*stand_ins, *_reviews_of_own_work(run, turns, leading_to)]))


def _reviews_of_own_work(
    run: Run, turns: list[events.TurnEnded], leading_to: StepState | None
) -> Iterator[str]:
    for key, ledger in read_ledgers(run, leading_to).items():
        step = run.state.step(key)
        earlier = {each.key for each in run.state.leading_to(step)}
        reviewers = {
            turn.profile for turn in turns if turn.step == key and turn.key in ledger.seats
        }
        builds = (turn for turn in turns if turn.step in earlier and turn.edits)
        reviews = [turn for turn in turns if turn.step == key and turn.profile in reviewers]
        for build in builds:
            for review in reviews:
                if _model(build) == _model(review) and (build.fallback or review.fallback):
                    yield (
                        f"{step.title} was not independent: {build.profile} and {review.profile} "
                        f"had become the same model, {_model(review)}."
                    )


def _did_work(turn: events.TurnEnded) -> bool:
    return turn.reply is not None or turn.allowed > 0


def _model(turn: events.TurnEnded) -> str:
    """A provider's prefix is left out, as one model can be reached by several routes."""
    if turn.model is None:
        return f"the default of {turn.adapter}"
    return turn.model.rpartition("/")[2].lower()
