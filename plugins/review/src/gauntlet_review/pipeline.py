"""Building the pipeline of one review from the `review` template."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gauntlet import Git, Project, YamlNode, printable, unstructure
from gauntlet_review.request import VARIABLE, Request
from gauntlet_review.roles import can_fix
from gauntlet_review.target import Target

CYCLE_TYPES = ("review_cycle", "adversarial_cycle")
EXPERIMENTS = "experiments"
_TEST_COMMAND = "{{config.test_command}}"


def build_pipeline(
    project: Project, target: Target, request: Request, since: str, ledgers: Mapping[str, Path]
) -> str:
    """The cycles review what is new `since` a commit, and start from the `ledgers`, by step."""
    if can_fix(project):
        # Checked as it is written first, so that an error names the user's file and not this copy.
        project.pipeline("review")
    pipeline = YamlNode.load(project.assets.path("pipelines/review.yaml")).value
    pipeline["vars"] = (pipeline.get("vars") or {}) | {VARIABLE: unstructure(request)}
    cycles = [
        step for s in pipeline["stages"] for step in s["steps"] if step["type"] in CYCLE_TYPES
    ]
    for cycle in cycles:
        cycle |= {"review_base": since, "branch_base": target.base, "max_rounds": request.rounds}
        if target.paths:
            cycle["review_paths"] = target.paths
        if cycle["id"] in ledgers:
            cycle["starts_from"] = str(ledgers[cycle["id"]])
        if intent := request.intent:
            cycle |= {"intent": printable(intent.text), "intent_provenance": intent.provenance}
        if not request.fix:
            cycle["fixer"] = None
    last_steps = pipeline["stages"][-1]["steps"]
    if request.test:
        tests: dict[str, Any] = {"id": "review-tests", "type": "shell", "run": _TEST_COMMAND}
        if request.fix and cycles and cycles[-1] in last_steps:
            tests["on_fail"] = {"route_to": cycles[-1]["id"], "max_retries": 1}
        last_steps.append(tests)
    if request.prove:
        # The reviewers get the leads of the first. The report has what is true after the fixes.
        experiments = {"type": EXPERIMENTS, "base": target.base, "shared": True, "timeout_s": 3600}
        last_steps.insert(0, {"id": "review-experiments", **experiments})
        last_steps.append({"id": "review-experiments-recheck", **experiments})
    if request.fix:
        tip = target.branch and Git(project.root).resolve(f"refs/heads/{target.branch}")
        landing = {"type": "review_landing", "branch": target.branch, "tip": tip}
        last_steps.append({"id": "review-landing", **landing})
    return json.dumps(pipeline, indent=2, default=str)
