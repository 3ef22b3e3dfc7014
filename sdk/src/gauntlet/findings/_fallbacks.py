"""What the profiles' fallbacks mean for the independence of a run's reviews."""

import re
from collections.abc import Iterable, Iterator
from itertools import combinations, product, takewhile

from gauntlet import Run, StepState, events
from gauntlet.findings._files import read_ledgers

Turns = list[events.TurnEnded]

_SNAPSHOT = re.compile(r"[-@:](?:\d{4}-?\d\d-?\d\d|latest)$")


def fallback_notices(run: Run, steps: Iterable[StepState] | None = None) -> list[str]:
    """Return sentences on the turns that fallbacks took, and on reviews by the builder's model.

    If `steps` are given, only their turns and reviews count.
    """
    if not run.state.fallbacks:
        return []
    keys = {step.key for step in (run.state.steps if steps is None else steps)}
    turns = _turns_with_work(run)
    notices = [
        f"{turn.fallback} ({_model(turn)}) stood in for {turn.profile}."
        for turn in turns
        if turn.fallback and turn.step in keys
    ]
    notices += _lost_independence(run, turns, keys)
    # The review of a phase's merge stays in that phase's own record.
    for label, child in run.joined_children().items():
        if run.state.joined[label].step in keys:
            merge = {s.key for s in child.state.steps if s.planned not in child.state.start.steps}
            lost = _lost_independence(child, _turns_with_work(child), merge)
            notices += (f"{label}: {sentence}" for sentence in lost)
    return list(dict.fromkeys(notices))


def _turns_with_work(run: Run) -> Turns:
    ended = (turn for turn in run.state.turns if isinstance(turn, events.TurnEnded))
    return [
        turn for turn in ended if turn.reply is not None or turn.allowed or turn.usage.output_tokens
    ]


def _lost_independence(run: Run, turns: Turns, keys: set[str]) -> Iterator[str]:
    for key, ledger in read_ledgers(run).items():
        if key not in keys:
            continue
        step, own = run.state.step(key), [turn for turn in turns if turn.step == key]
        # The verifier runs the work, and may well have the builder's model.
        panel = [turn for turn in own if ledger.seats.get(turn.key) not in (None, "verifier")]
        checks = tuple(f"{call}/" for call in ledger.confirmations)
        reviews = [*panel, *(turn for turn in own if f"{turn.key}/".startswith(checks))]
        for pair in _became_one(product(_authors(run, step, turns), reviews)):
            yield f"{step.title} was not independent: {pair}."
        seats = combinations(sorted(panel, key=lambda turn: turn.profile), 2)
        for pair in _became_one((one, two) for one, two in seats if one.profile != two.profile):
            yield f"{step.title} had fewer opinions than reviewers: {pair}."


def _authors(run: Run, review: StepState, turns: Turns) -> Turns:
    """Return the turns whose work the `review` reads, with those that made its fixes."""
    stage = run.state.leading_to(review)
    keys = {step.key for step in stage}
    edits = [turn for turn in turns if turn.edits and turn.step in keys]
    if review.planned.reviews:
        # A document may be written as a reply, with no edit.
        tasks = {step.key for step in stage if step.planned.type == "agent_task"}
        return edits + [turn for turn in turns if turn.step in tasks]
    if review.planned in run.state.start.steps and all(turn.step == review.key for turn in edits):
        # Nothing was built in its own stage, so it reads the work of earlier ones.
        earlier = {step.key for step in takewhile(lambda step: step is not review, run.state.steps)}
        return edits + [turn for turn in turns if turn.edits and turn.step in earlier]
    return edits


def _became_one(pairs: Iterable[tuple[events.TurnEnded, events.TurnEnded]]) -> Iterator[str]:
    for one, other in pairs:
        if not (one.fallback or other.fallback):
            continue
        both = f"{one.profile} and {other.profile}"
        short, long = sorted((_model(one), _model(other)), key=len)
        if short == long:
            yield f"{both} had become the same model, {short}"
        elif one.model and other.model and _may_stand_for(short, long):
            yield f"{both} had probably become the same model, as {short} and {long}"


def _may_stand_for(alias: str, name: str) -> bool:
    """Whether `alias` is one word of `name`, such as `opus`, or `name` without its date."""
    return alias in re.findall("[a-z]+", name) or alias == _SNAPSHOT.sub("", name)


def _model(turn: events.TurnEnded) -> str:
    """A provider's prefix is left out, as one model can be reached by several routes."""
    if turn.model is None:
        return f"the default of {turn.adapter}"
    return turn.model.rpartition("/")[2].lower()
