"""The stage in which a finished phase takes in the others, and is checked together with them."""

from collections.abc import Iterator, Mapping
from typing import Any

from gauntlet import Run, StepContext
from gauntlet.gates import ClauseEvidence, read_clauses
from gauntlet.stages import merge_stage
from gauntlet_parallel.commands import Keys, repeats, steps_of_type

STAGE = "join"

_Phases = Mapping[str, Mapping[str, Any]]


def joining_stage(ctx: StepContext, child: Run, label: str, phases: _Phases) -> Keys:
    """It runs in the child, so that a conflict or a failure goes to the phase's own builder."""
    stage = merge_stage(child, ctx.config, ctx.git.head(), name=STAGE)
    steps, name = stage["steps"], stage["id"]
    tests = next((step["run"] for step in steps if step["type"] == "shell"), None)
    tip = ctx.git("rev-parse", f"refs/heads/{child.state.start.branch}")
    incoming = _joined_since(ctx, tip)
    repeated = list(repeats(child, child.state.start.steps[0].stage, phases[label], tip))
    repeated += _commands_of(ctx, child, incoming, phases)
    commands = (each for each in _distinct(repeated) if each["run"] != tests)
    checks = {f"check-{number}": check for number, check in enumerate(commands, 1)}
    if tests is None and not checks:
        ctx.warn(f"no command tests {label} with the other phases; set test_command")
    if clauses := _check_of_clauses(ctx, child, tip, incoming):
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


def _joined_since(ctx: StepContext, tip: str) -> list[str]:
    """The labels of the phases that a merge into `tip` takes in."""
    joined = ctx.run.state.joined.items()
    return [label for label, end in joined if not ctx.git.contains(tip, end.commit or "")]


def _commands_of(
    ctx: StepContext, child: Run, labels: list[str], phases: _Phases
) -> Iterator[Keys]:
    stage = child.state.start.steps[0].stage
    for label in labels:
        if label in phases and (commit := ctx.run.state.joined[label].commit):
            yield from repeats(ctx.run, stage, phases[label], commit)


def _distinct(found: list[Keys]) -> list[Keys]:
    distinct: dict[tuple[str, str], Keys] = {}
    for step in found:
        item = step["item"] if "GAUNTLET_ITEM" in step["run"] else ""
        distinct.setdefault((step["run"], item), step)
    return list(distinct.values())


def _check_of_clauses(ctx: StepContext, child: Run, tip: str, incoming: list[str]) -> Keys | None:
    theirs, own = list(_clauses(ctx.run)), [clause for _, clause in _clauses(child)]
    cited = {
        each.id: each.tests for each in (*(clause for _, clause in theirs), *own) if each.tests
    }
    if not cited:
        return None
    shared = [clause for label, clause in theirs if label not in incoming]
    sides = {
        tip: sorted({clause.id for clause in (*shared, *own)}),
        ctx.git.head(): sorted({clause.id for _, clause in theirs}),
    }
    gate = next(steps_of_type(child, "acceptance_gate"), {})
    keys: Keys = {key: gate[key] for key in ("command", "timeout_s") if key in gate}
    return {"type": "cited_tests", "cited": cited, "sides": sides, **keys}


def _clauses(run: Run) -> Iterator[tuple[str, ClauseEvidence]]:
    for step in run.state.steps:
        if step.label and step.status == "done":
            for clause in read_clauses(run.step_folder(step.key)) or []:
                yield step.label, clause
