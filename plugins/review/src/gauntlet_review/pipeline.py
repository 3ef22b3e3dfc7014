"""Filling in the `review` pipeline for one review."""

import json
from typing import Any

from gauntlet import Project, YamlNode
from gauntlet_review.intent import Intent
from gauntlet_review.target import Target

CYCLES = ("review_cycle", "adversarial_cycle")


def filled_in(
    project: Project, target: Target, intent: Intent | None, *, rounds: int, fix: bool, test: bool
) -> str:
    # Checked as it is written first, so that an error names the user's file and not this copy.
    project.pipeline("review")
    pipeline = YamlNode.load(project.assets.path("pipelines/review.yaml")).value
    for step in (step for stage in pipeline["stages"] for step in stage["steps"]):
        if step["type"] in CYCLES:
            step |= {"review_base": target.base, "max_rounds": rounds}
            if intent:
                step |= {"intent": intent.text, "intent_provenance": intent.provenance}
            if not fix:
                step["fixer"] = None
    closing: list[dict[str, Any]] = []
    if test:
        closing.append({"id": "review-tests", "type": "shell", "run": "{{config.test_command}}"})
    if fix:
        closing.append({"id": "review-landing", "type": "review_landing", "branch": target.branch})
    if closing:
        pipeline["stages"].append({"id": "review-closing", "steps": closing})
    return json.dumps(pipeline, indent=2, ensure_ascii=False, default=str)
