"""The `human_gate` step, and the summary that it shows."""

import json
from collections.abc import Iterator
from itertools import takewhile
from typing import Literal

import attrs

from gauntlet import (
    Done,
    Evidence,
    GauntletError,
    Step,
    StepCheck,
    StepContext,
    StepState,
    digest,
    one_line,
    read_text,
    write_text,
)
from gauntlet.findings import fallback_notices
from gauntlet.formatting import partly_judged_notice, sandbox_notice
from gauntlet.gates import Cautions, write_cautions
from gauntlet_human_gate.automatic import latest_evidence, reasons_not_to_pass


@attrs.frozen(kw_only=True)
class HumanGate(Step):
    show: list[str] = attrs.Factory(list)
    policy: Literal["always", "auto_when_clean"] = "always"
    preflight: str | None = None

    def check(self, check: StepCheck) -> None:
        for name in self.show:
            check.needs(name)
        if self.preflight:
            check.preflight("preflight", self.preflight)

    def objections(self, ctx: StepContext) -> list[str]:
        try:
            return ctx.preconditions(self.preflight) if self.preflight else []
        except GauntletError as error:
            return [str(error)]

    def execute(self, ctx: StepContext) -> Done:
        shown = [name for name in self.show if ctx.artifacts.exists(name)]
        documents = list(filter(ctx.artifacts.is_document, shown))
        unmet, unchecked = self.objections(ctx), _unchecked_changes(ctx)
        recent = _steps_since_last_gate(ctx)
        warnings = list(dict.fromkeys(warning for step in recent for warning in step.warnings))
        remarks = [*unchecked, *(f"Unmet: {problem}" for problem in unmet)]
        remarks += (f"Warning: {warning}" for warning in warnings)
        fallbacks = fallback_notices(ctx.run, [*recent, *ctx.run.state.leading_to(ctx.state)])
        remarks += fallbacks
        reasons: list[str] = []
        # Once a person has been asked, only a person can pass the gate.
        if self.policy == "auto_when_clean" and not ctx.state.memory.approval:
            reasons = [*reasons_not_to_pass(ctx, documents), *unmet]
            if warnings:
                reasons.append("there is a warning about the work")
            if not reasons:
                return _approve_automatically(ctx, fallbacks)
            remarks += ["It was not passed automatically:", *(f"  {why}" for why in reasons)]
        if not ctx.state.memory.approval:
            cautions = Cautions(
                unchecked=unchecked,
                unmet=unmet,
                not_automatic=reasons,
                warnings=warnings,
                fallbacks=fallbacks,
            )
            write_cautions(ctx.folder, cautions)
        subject = " and ".join(documents) or ctx.state.label or "the work so far"
        message = f"{subject} awaits your approval"
        if _unchanged_since_rejection(ctx, shown):
            message = f"nothing has changed since you rejected {subject}; your notes are not met"
        approval = ctx.approval(message, [*_summary(ctx, shown), *remarks], documents)
        notes = f": {one_line(approval.text)}" if approval.text else ""
        return Done(f"approved by {approval.user}{notes}", unchecked)


def _approve_automatically(ctx: StepContext, fallbacks: list[str]) -> Done:
    details = [f"{step.title}: {step.note}" for step in latest_evidence(ctx).values()]
    details += fallbacks
    note = f"approved automatically, on fresh and clean evidence for {ctx.git.head()[:10]}"
    state = ctx.run.state
    confinement = "ran confined" if any(state.sandboxes.values()) else "was not confined"
    if any(state.sandboxes.values()) and (state.unconfined or not all(state.sandboxes.values())):
        confinement = "ran partly confined"
    return Done(f"{note}; the work {confinement}", details, Evidence("automatic approval"))


def _unchanged_since_rejection(ctx: StepContext, shown: list[str]) -> bool:
    """A rejection clears the step's memory, so a hash of what it showed is kept in its folder."""
    decisions = ctx.run.state.decisions
    rejections = sum(d.step == ctx.state.key and d.kind == "reject" for d in decisions)
    tree = ctx.git.content(ctx.git.revision())
    content = json.dumps([tree, *map(ctx.artifacts.read, shown)])
    fingerprint = digest(content)
    write_text(ctx.folder / f"shown-{rejections + 1}.sha256", fingerprint)
    rejected = ctx.folder / f"shown-{rejections}.sha256"
    return rejected.exists() and read_text(rejected) == fingerprint


def _steps_since_last_gate(ctx: StepContext) -> list[StepState]:
    steps: list[StepState] = []
    for step in takewhile(lambda step: step.key != ctx.state.key, ctx.run.state.steps):
        is_passed_gate = step.planned.type == ctx.state.planned.type and step.status == "done"
        steps = [] if is_passed_gate else [*steps, step]
    return steps


def _unchecked_changes(ctx: StepContext) -> list[str]:
    """Return a diff stat of what changed in the worktree while the run waited here."""
    *earlier, gate = ctx.run.state.leading_to(ctx.state)
    ran = [step for step in earlier if step.attempts]
    ends = [end for step in ran if (end := step.attempts[-1].end)]
    checked = ends[-1] if ends else gate.attempts[0].start
    # After an amendment, the gate is reached again from further on in the run.
    if gate.first_attempt_of_pass:
        checked = gate.attempts[gate.first_attempt_of_pass].start
    since = max((step.attempts[-1].started for step in ran), default=gate.attempts[0].started)
    lines: list[str] = []
    # A stage that was added since, for example by `sync`, has checked its own changes.
    for step in takewhile(lambda step: step is not gate, ctx.run.state.steps):
        if step.planned not in ctx.run.state.start.steps and step.attempts:
            first, last = step.attempts[0], step.attempts[-1]
            if last.end and first.started > since:
                lines += ctx.changes(checked.treeish, first.start.treeish).stat.splitlines()
                checked = last.end
    lines += ctx.changes(checked.treeish).stat.splitlines()
    title = "Changed since the steps above ran, and so neither tested nor reviewed:"
    return [title, *lines] if lines else []


def _summary(ctx: StepContext, shown: list[str]) -> Iterator[str]:
    for step in ctx.run.state.leading_to(ctx.state)[:-1]:
        if step.status == "done":
            yield f"{step.title}: {step.note}"
            yield from (f"  {line}" for line in step.details)
    if changes := ctx.changes(ctx.base_commit):
        yield f"Changes (git diff {changes.base[:10]} {changes.head[:10]}):"
        yield from (f" {line}" for line in changes.stat.splitlines())
    yield sandbox_notice(ctx.run)
    if notice := partly_judged_notice(ctx.run.partly_judged()):
        yield notice
    for name in shown:
        yield f"Read: {ctx.run.relative(ctx.artifacts.published_path(name))}"
