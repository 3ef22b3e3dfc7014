"""A gate, with a briefing of what led up to it."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import ClassVar, Literal

import attrs

from gauntlet import Done, Step, StepCheck, StepContext, one_line, read_text, write_text


@attrs.frozen(kw_only=True)
class HumanGate(Step):
    ignored_keys: ClassVar[Mapping[str, str]] = {
        "preflight": "`phase_lint` warns of unmet preconditions, and approving is up to you"
    }

    show: list[str] = attrs.Factory(list)
    policy: Literal["always", "auto_when_clean"] = "always"

    def check(self, check: StepCheck) -> None:
        for name in self.show:
            check.needs(name)
        if self.policy != "always":
            check.notice("policy", "has no effect: every gate waits for a person")

    def execute(self, ctx: StepContext) -> Done:
        shown = [name for name in self.show if ctx.artifacts.exists(name)]
        documents = list(filter(ctx.artifacts.is_document, shown))
        subject = " and ".join(documents) or ctx.state.label or "the work so far"
        message = f"{subject} awaits your approval"
        if _unchanged_since_rejection(ctx, shown):
            message = f"nothing has changed since you rejected {subject}; your notes are not met"
        unchecked = _unchecked_changes(ctx)
        approval = ctx.approval(message, [*_briefing(ctx, shown), *unchecked], documents)
        notes = f": {one_line(approval.text)}" if approval.text else ""
        return Done(f"approved by {approval.user}{notes}", unchecked)


def _unchanged_since_rejection(ctx: StepContext, shown: list[str]) -> bool:
    """A rejection starts the step afresh, so what it showed each time is noted in its folder."""
    decisions = ctx.run.state.decisions
    rejections = sum(d.step == ctx.state.key and d.kind == "reject" for d in decisions)
    tree = ctx.git.revision().tree or ctx.git("rev-parse", "HEAD^{tree}")
    content = json.dumps([tree, *map(ctx.artifacts.read, shown)])
    fingerprint = hashlib.sha256(content.encode()).hexdigest()
    write_text(ctx.folder / f"shown-{rejections + 1}.sha256", fingerprint)
    rejected = ctx.folder / f"shown-{rejections}.sha256"
    return rejected.exists() and read_text(rejected) == fingerprint


def _unchecked_changes(ctx: StepContext) -> list[str]:
    """What someone has changed in the worktree while the run waited here."""
    ends = [s.attempts[-1].end for s in ctx.run.state.leading_to(ctx.state)[:-1] if s.attempts]
    checked = (ends[-1] if ends else None) or ctx.state.attempts[0].start
    changes = ctx.changes(checked.tree or checked.commit)
    title = "Changed since the steps above ran, and so neither tested nor reviewed:"
    return [title, *changes.stat.splitlines()] if changes else []


def _briefing(ctx: StepContext, shown: list[str]) -> Iterator[str]:
    for step in ctx.run.state.leading_to(ctx.state)[:-1]:
        if step.status == "done":
            yield f"{step.title}: {step.note}"
            yield from (f"  {line}" for line in step.details)
    if changes := ctx.changes(ctx.base_commit):
        yield f"Changes (git diff {changes.base[:10]} {changes.head[:10]}):"
        yield from (f" {line}" for line in changes.stat.splitlines())
    for name in shown:
        yield f"Read: {ctx.artifacts.published_path(name).relative_to(ctx.run.root)}"
