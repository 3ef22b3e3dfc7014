"""The title and body of a run's pull request."""

import re
from collections.abc import Iterator
from itertools import groupby

import attrs

from gauntlet import Git, Run, StepState, one_line, read_text
from gauntlet.formatting import escape_markdown, format_run_usage, sandbox_notice, scripted_notice
from gauntlet.status._markdown import decisions_markdown


@attrs.frozen
class PullRequestText:
    """The `title` of a pull request as plain text, and its `body` as Markdown."""

    title: str
    body: str


def describe_pull_request(run: Run) -> PullRequestText:
    """Return the text of a run's pull request, which is also its `PR.md`. No model is called."""
    return PullRequestText(one_line(_title(run), 200), "\n".join(_draft(run)) + "\n")


def _draft(run: Run) -> Iterator[str]:
    state, start, git = run.state, run.state.start, Git(run.worktree)
    span = f"{state.bases[-1]}..HEAD"
    size = git("diff", "--shortstat", span).strip() or "no changes"
    yield f"Merges `{start.branch}` into `{start.base_branch}`: {size}.\n"
    if notice := scripted_notice(run):
        yield f"**{escape_markdown(notice)}**\n"
    yield f"{escape_markdown(sandbox_notice(run))}\n"
    yield from (f"- `{start.folder}/{name}`" for name in state.documents)
    yield "\n## Commits\n"
    log = git("log", "--reverse", "--no-show-signature", "--format=%h %s (%an)", span)
    yield from (f"- {escape_markdown(line)}" for line in log.splitlines())
    yield "\n## How it was built and checked"
    for title, steps in groupby(state.steps, _stage_title):
        yield f"\n### {escape_markdown(title)}\n"
        for step in steps:
            skipped = "skipped, as " if step.status == "skipped" else ""
            yield f"- **{escape_markdown(step.id)}**: {skipped}{escape_markdown(step.note)}"
            yield from (f"  - {escape_markdown(line)}" for line in step.details)
    if decisions := decisions_markdown(run):
        yield decisions
    denied = sum(step.denied for step in state.steps)
    judged = denied + sum(step.allowed for step in state.steps)
    usage = format_run_usage(run)
    yield f"\nRun `{run.id}`: {usage}; the judge denied {denied} of {judged} tool calls."


def _stage_title(step: StepState) -> str:
    return step.planned.stage if step.label is None else f"{step.planned.stage}: {step.label}"


def _title(run: Run) -> str:
    prd = run.worktree / run.state.start.folder / "prd.md"
    is_in_tree = prd.is_file() and prd.resolve().is_relative_to(run.worktree.resolve())
    heading = re.search(r"(?m)^# +(?:PRD: *)?(.+)", read_text(prd) if is_in_tree else "")
    return heading[1] if heading else run.slug
