"""The text of the PRD and the plan that `new --from` writes."""

import json
import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from gauntlet import display_path, fenced, one_line
from gauntlet.plans import OutsidePlan
from gauntlet_project.importing.phases import Phase

_BLOCK_TAG = re.compile("gauntlet-phases", re.IGNORECASE)
_STUB_MARKER = re.compile(r"<!--\s*(?=GAUNTLET-PRD-STUB)", re.IGNORECASE)
_DEEPEST_HEADING = 6


def prd_text(plan: OutsidePlan, phases: list[Phase]) -> str:
    parts = [
        f"# PRD: {one_line(plan.title)}",
        "This was taken from an existing plan. The work is to carry out what is left of it.",
        *_left_out(plan),
    ]
    if plan.needs_requirements and phases:
        where = "Each is spelled out by the phase of the same number in `plan.md`, in this folder."
        parts += ["## Requirements", where, "\n".join(map(_as_requirement, phases))]
        if plan.prd.strip():
            parts += ["## Background", "The requirements above are what is left to do of this."]
            parts.append(_nested(plan.prd, below=2))
    else:
        parts.append(_nested(plan.prd or plan.notes, below=1))
    return _STUB_MARKER.sub("<!-- quoted: ", _joined(parts))


def plan_text(plan: OutsidePlan, phases: list[Phase]) -> str:
    if not phases:
        whole = plan.notes if _is_closed(plan.notes) else fenced("The plan", plan.notes)
        return _joined([whole, *_other_files(plan)])
    parts = [f"# Plan: {one_line(plan.title)}", *_left_out(plan)]
    # A builder is shown only its own section, so each one says this.
    legend = "A ticked task is already done."
    if plan.notes.strip():
        legend += ' Read "Notes for every phase", further down, too.'
    for phase in phases:
        parts += [f"## {phase.id}: {phase.title}", legend, _nested(phase.text, below=2)]
    if plan.notes.strip():
        parts += ["## Notes for every phase", _nested(plan.notes, below=2)]
    parts += _other_files(plan)
    block = "\n".join(line for phase in phases for line in _as_yaml(phase))
    return _joined([*parts, "## Phases", f"```gauntlet-phases\n{block}\n```"])


def _joined(parts: list[str]) -> str:
    return "\n\n".join(part.strip("\n") for part in parts if part.strip()) + "\n"


def _left_out(plan: OutsidePlan) -> Iterator[str]:
    if lines := [f"- {one_line(g.title)} ({g.left_out})" for g in plan.groups if g.left_out]:
        yield "## Not in scope"
        yield "These parts need no work now, and a requirement that only they serve needs no phase."
        yield "\n".join(lines)


def _other_files(plan: OutsidePlan) -> Iterator[str]:
    if plan.unread:
        yield "## Other files of the original plan"
        yield "\n".join(f"- `{one_line(display_path(path))}`" for path in plan.unread)


def _as_requirement(phase: Phase) -> str:
    goal = "" if phase.goal == phase.title else f": {phase.goal}"
    return f"- {phase.frs[0]}: {phase.title}{goal}"


def _as_yaml(phase: Phase) -> Iterator[str]:
    yield f"- id: {phase.id}"
    yield f"  title: {json.dumps(phase.title, ensure_ascii=False)}"
    yield f"  goal: {json.dumps(phase.goal, ensure_ascii=False)}"
    if phase.frs:
        yield f"  frs: {json.dumps(phase.frs)}"
    if phase.depends_on is not None:
        yield f"  depends_on: [{', '.join(phase.depends_on)}]"


def _nested(text: str, *, below: int) -> str:
    """Return `text` so that it stays inside a section whose heading has the rank `below`."""
    text = re.sub(r"\r\n?", "\n", text)
    if not _is_closed(text):
        return "#" * (below - 1) + fenced("As it was written", text)
    lines, tokens = text.split("\n"), _parser().parse(text)
    ranks = [int(token.tag[1:]) for token in tokens if token.type == "heading_open"]
    shift = max(below + 1 - min(ranks, default=_DEEPEST_HEADING), 0)
    for index, token in reversed(list(enumerate(tokens))):
        start, end = token.map or (0, 0)
        if token.type == "fence":
            lines[start] = _BLOCK_TAG.sub("yaml", lines[start])
        elif token.type == "heading_open":
            hashes = "#" * min(int(token.tag[1:]) + shift, _DEEPEST_HEADING)
            if token.markup.startswith("#"):
                lines[start] = lines[start].replace(token.markup, hashes, 1)
            elif token.level == 0:
                lines[start:end] = [f"{hashes} {' '.join(tokens[index + 1].content.split())}"]
            else:
                del lines[end - 1]
    return "\n".join(lines)


def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark").disable("inline")


def _is_closed(text: str) -> bool:
    """An open fence or comment would swallow all that is written after the text."""
    return _parser().parse(f"{text}\n\n# End")[-1].type == "heading_close"
