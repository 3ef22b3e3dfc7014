"""`PR.md`: a draft of the pull request. Opening it is left to a person."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from gauntlet import Git, Run, StepState, read_text, write_text
from gauntlet_runs.story import turning_points
from gauntlet_runs.wording import inert, run_spend, scripted_notice


@contextmanager
def drafting(run: Run) -> Iterator[None]:
    """The draft is written before the run counts as done, so that no done run lacks one."""
    yield
    if run.state.stop is None:
        text = "\n".join(_draft(run)) + "\n"
        # From the link to a record, `../PR.md` leads to the first of these.
        for file in dict.fromkeys((run.folder.with_name("PR.md"), draft_file(run))):
            write_text(file, text)


def draft_file(run: Run) -> Path:
    """With the run's documents, unless the run leaves nothing in the checkout, as a review does."""
    published = run.published("PR.md")
    return published if published.parent.is_dir() else run.folder.with_name(published.name)


def _draft(run: Run) -> Iterator[str]:
    state, start, git = run.state, run.state.start, Git(run.worktree)
    span = f"{state.bases[-1]}..HEAD"
    yield f"# {inert(_title(run))}\n"
    size = git("diff", "--shortstat", span).strip() or "no changes"
    yield f"Merges `{start.branch}` into `{start.base_branch}`: {size}.\n"
    if notice := scripted_notice(run):
        yield f"**{inert(notice)}**\n"
    yield from (f"- `{start.folder}/{name}`" for name in state.documents)
    yield "\n## Commits\n"
    log = git("log", "--reverse", "--no-show-signature", "--format=%h %s (%an)", span)
    yield from (f"- {inert(line)}" for line in log.splitlines())
    yield "\n## How it was built and checked"
    for title, steps in groupby(state.steps, _part):
        yield f"\n### {inert(title)}\n"
        for step in steps:
            skipped = "skipped, as " if step.status == "skipped" else ""
            yield f"- **{inert(step.id)}**: {skipped}{inert(step.note)}"
            yield from (f"  - {inert(line)}" for line in step.details)
    yield from turning_points(run)
    denied = sum(step.denied for step in state.steps)
    judged = denied + sum(step.allowed for step in state.steps)
    yield f"\nRun `{run.id}`: {run_spend(run)}; the judge denied {denied} of {judged} tool calls."


def _part(step: StepState) -> str:
    return step.planned.stage if step.label is None else f"{step.planned.stage}: {step.label}"


def _title(run: Run) -> str:
    prd = run.worktree / run.state.start.folder / "prd.md"
    heading = re.search(r"(?m)^# +(?:PRD: *)?(.+)", read_text(prd) if prd.is_file() else "")
    return heading[1] if heading else run.slug
