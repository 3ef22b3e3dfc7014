"""The stage in which a finished phase takes in the others, and is checked together with them."""

from collections.abc import Iterator
from typing import Any

from gauntlet import Run, StepContext, YamlNode
from gauntlet.gates import ClauseEvidence, read_clauses
from gauntlet.stages import merge_stage

STAGE = "join"


def joining_stage(ctx: StepContext, child: Run) -> dict[str, Any]:
    """It runs in the child, so that a conflict or a failure goes to the phase's own builder."""
    stage = merge_stage(child, ctx.config, ctx.git.head(), name=STAGE)
    if check := _check_of_clauses(ctx, child):
        steps, name = stage["steps"], stage["id"]
        review = next(step for step in steps if step["id"] == f"{name}-review")
        on_fail = {"route_to": steps[0]["id"], "max_retries": 2 if steps[0]["builder"] else 0}
        steps.insert(steps.index(review), check | {"id": f"{name}-clauses", "on_fail": on_fail})
        again = {"id": f"{name}-clauses-recheck", "when": review["when"]}
        steps.append(check | again | {"on_fail": {"route_to": review["id"], "max_retries": 1}})
    return stage


def remarks_on_joining(child: Run) -> Iterator[str]:
    """Yield what a person should know of the merge: its conflicts, and the review of its fix."""
    for step in child.state.steps:
        if step.planned.stage.startswith(STAGE) and step.status == "done":
            if step.evidence and step.evidence.kind == "review":
                yield f"the fix of its merge was reviewed: {step.note}"
            yield from step.details


def _check_of_clauses(ctx: StepContext, child: Run) -> dict[str, Any] | None:
    cited, earlier = {}, []
    for label, clause in (*_clauses(ctx.run), *_clauses(child)):
        if clause.tests:
            cited[clause.id] = clause.tests
            joined = ctx.run.state.joined.get(label)
            if joined and ctx.git.contains(child.state.start.base_commit, joined.commit or ""):
                earlier.append(clause.id)
    if not cited:
        return None
    stages = YamlNode.load(child.folder / "pipeline.yaml").value["stages"]
    gates = (s for stage in stages for s in stage["steps"] if s["type"] == "acceptance_gate")
    keys = {key: value for key, value in next(gates, {}).items() if key in ("command", "timeout_s")}
    return {"type": "cited_tests", "cited": cited, "earlier": sorted(set(earlier)), **keys}


def _clauses(run: Run) -> Iterator[tuple[str, ClauseEvidence]]:
    for step in run.state.steps:
        if step.label and step.status == "done":
            for clause in read_clauses(run.step_folder(step.key)) or []:
                yield step.label, clause
