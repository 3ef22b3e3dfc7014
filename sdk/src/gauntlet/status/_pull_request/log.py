"""The folded log of a run's steps."""

import re
from collections.abc import Iterator
from itertools import groupby

from gauntlet import StepState
from gauntlet.forges import inert
from gauntlet.formatting import step_name
from gauntlet.status._pull_request.markup import code, code_block, folded, listed, text
from gauntlet.status._pull_request.work import Work

_SUMMARY = "How it was built and checked"
_CUT = "\nThe rest does not fit here. The run's `RUN.md` has all of it."
_DECISIONS = {"reject": "Rejected", "respond": "Answered", "accept_artifacts": "Accepted as it was"}
_MOST_DETAILS = 100
_DETAIL_CHARS = 1000


def folded_log(work: Work, room: int) -> str:
    """Return as much of the log as fits in `room` characters, which may be nothing."""
    kept: list[str] = []
    room -= len(folded(_SUMMARY, _CUT))
    for entry in map(inert, _entries(work)):
        room -= len(entry) + 1
        if room < 0:
            return folded(_SUMMARY, "\n".join([*kept, _CUT])) if kept else ""
        kept.append(entry)
    return folded(_SUMMARY, "\n".join(kept))


def _entries(work: Work) -> Iterator[str]:
    run = work.run
    documents = listed(list(map(code, run.document_paths)))
    source = f", from {documents}" if documents else ""
    yield f"Gauntlet ran the pipeline {code(run.state.start.pipeline)}{source}."
    denied = sum(step.denied for step in work.done)
    if judged := denied + sum(step.allowed for step in work.done):
        yield f"Its judge denied {denied} of the agents' {judged} tool calls."
    for title, steps in groupby(work.done, _stage_title):
        yield f"\n**{text(title)}**\n"
        yield from (_step(work, step) for step in steps)
    told = {step.key for step in [*work.done, *work.unfinished]}
    decisions = [each for each in run.state.decisions if each.kind in _DECISIONS]
    if decisions := [each for each in decisions if each.step in told]:
        yield "\n**What people decided**\n"
    for each in decisions:
        where = code(step_name(run.state.step(each.step)))
        words = f": {text(each.text, 1000)}" if each.text else ""
        yield f"- {_DECISIONS[each.kind]} at {where} by {text(each.user)}{words}"


def _stage_title(step: StepState) -> str:
    return step.planned.stage if step.label is None else f"{step.planned.stage}: {step.label}"


def _step(work: Work, step: StepState) -> str:
    line = f"- {code(step.id)}: {text(_without_test_command(work, step.note), 1000)}"
    if not step.details or _is_repeated(work, step):
        return line
    details = [detail[:_DETAIL_CHARS] for detail in step.details[:_MOST_DETAILS]]
    if len(step.details) > _MOST_DETAILS:
        details.append(f"and {len(step.details) - _MOST_DETAILS} more lines")
    return f"{line}\n{code_block(details)}"


def _is_repeated(work: Work, step: StepState) -> bool:
    """Whether an earlier step has the same details, or they only repeat other steps' notes."""
    first = next(each for each in work.done if each.details == step.details)
    is_approval = step.evidence is not None and step.evidence.kind == "automatic approval"
    return first is not step or is_approval


def _without_test_command(work: Work, note: str) -> str:
    """The evidence names the command, and once is enough."""
    for step in work.checks_of("tests"):
        if command := re.match(r"`.+`", step.note):
            return note.replace(command[0], "the test command")
    return note
