"""The stage in which a finished phase takes in the others, and is checked together with them."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from gauntlet import Run, StepContext, YamlNode
from gauntlet.gates import ClauseEvidence, read_clauses
from gauntlet.stages import merge_stage

STAGE = "join"

_Keys = dict[str, Any]


def joining_stage(ctx: StepContext, child: Run, phase: Mapping[str, Any]) -> _Keys:
    """It runs in the child, so that a conflict or a failure goes to the phase's own builder."""
    stage = merge_stage(child, ctx.config, ctx.git.head(), name=STAGE)
    steps, name = stage["steps"], stage["id"]
    tests = next((step["run"] for step in steps if step["type"] == "shell"), None)
    checks = _commands_that_check(child, phase, tests)
    if tests is None and not checks:
        ctx.warn(f"no command tests {phase['id']} with the other phases; set test_command")
    if clauses := _check_of_clauses(ctx, child):
        checks["clauses"] = clauses
    review = next(step for step in steps if step["id"] == f"{name}-review")
    to_builder = {"route_to": steps[0]["id"], "max_retries": 2 if steps[0]["builder"] else 0}
    to_review = {"route_to": review["id"], "max_retries": 1}
    for what, check in checks.items():
        steps.insert(steps.index(review), check | {"id": f"{name}-{what}", "on_fail": to_builder})
        again = {"id": f"{name}-{what}-recheck", "when": review["when"], "on_fail": to_review}
        steps.append(check | again)
    return stage


def remarks_on_joining(child: Run) -> Iterator[str]:
    """Yield what a person should know of the merge: its conflicts, and the review of its fix."""
    for step in child.state.steps:
        if step.planned.stage.startswith(STAGE) and step.status == "done":
            if step.evidence and step.evidence.kind == "review":
                yield f"the fix of its merge was reviewed: {step.note}"
            yield from step.details


def _commands_that_check(
    child: Run, phase: Mapping[str, Any], tests: str | None
) -> dict[str, _Keys]:
    """The phase's commands that can send work back, or all of them if no `tests` are known."""
    ran = {step.id for step in child.state.steps if step.status == "done"}
    item = json.dumps({key: phase[key] for key in phase if key != "section"}, default=str)
    checks = {}
    for step in _steps_of_type(child, "shell"):
        if step["id"] in ran and step["run"] != tests and (step.get("on_fail") or tests is None):
            keys: _Keys = {key: step[key] for key in ("run", "sandbox", "timeout_s") if key in step}
            checks[step["run"]] = {"type": "shell", "item": item, **keys}
    return {f"check-{number}": check for number, check in enumerate(checks.values(), 1)}


def _steps_of_type(run: Run, kind: str) -> Iterator[_Keys]:
    stages = YamlNode.load(run.folder / "pipeline.yaml").value["stages"]
    return (step for stage in stages for step in stage["steps"] if step["type"] == kind)


def _check_of_clauses(ctx: StepContext, child: Run) -> _Keys | None:
    cited, earlier = {}, []
    for label, clause in (*_clauses(ctx.run), *_clauses(child)):
        if clause.tests:
            cited[clause.id] = clause.tests
            joined = ctx.run.state.joined.get(label)
            if joined and ctx.git.contains(child.state.start.base_commit, joined.commit or ""):
                earlier.append(clause.id)
    if not cited:
        return None
    gate = next(_steps_of_type(child, "acceptance_gate"), {})
    keys: _Keys = {key: gate[key] for key in ("command", "timeout_s") if key in gate}
    return {"type": "cited_tests", "cited": cited, "earlier": sorted(set(earlier)), **keys}


def _clauses(run: Run) -> Iterator[tuple[str, ClauseEvidence]]:
    for step in run.state.steps:
        if step.label and step.status == "done":
            for clause in read_clauses(run.step_folder(step.key)) or []:
                yield step.label, clause
