"""`auto_when_clean`: whether the evidence is complete and current enough to pass a gate."""

from collections.abc import Iterator

from gauntlet import StepContext, StepState

_REQUIRED_EVIDENCE = ("tests", "acceptance", "review")


def reasons_not_to_pass(ctx: StepContext, documents: list[str]) -> Iterator[str]:
    if documents:
        yield "only a person approves a document"
    if any(decision.kind == "reject" for decision in ctx.run.state.decisions):
        yield "you have rejected work in this run"
    latest, content = latest_evidence(ctx), ctx.git.content(ctx.git.revision())
    yield from (
        f"no step has given evidence of {kind}" for kind in _REQUIRED_EVIDENCE if kind not in latest
    )
    for step in latest.values():
        end = step.attempts[-1].end
        if end is None or ctx.git.content(end) != content:
            yield f"the files have changed since {step.title} ran"
    # A later run of a check replaces an earlier one, but every review counts.
    for step in ctx.run.state.leading_to(ctx.state)[:-1]:
        evidence = step.evidence if step.status == "done" else None
        if evidence and (evidence.kind == "review" or step is latest[evidence.kind]):
            yield from (f"{step.title}: {doubt}" for doubt in evidence.doubts)


def latest_evidence(ctx: StepContext) -> dict[str, StepState]:
    """Return, for each kind of evidence, the last step before the gate that gave it."""
    steps = ctx.run.state.leading_to(ctx.state)[:-1]
    return {step.evidence.kind: step for step in steps if step.evidence and step.status == "done"}
