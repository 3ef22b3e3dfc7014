"""The pipeline of a review trial: a preset's review cycles, with no fixing."""

import json
import tempfile
from pathlib import Path
from typing import Any

from gauntlet import GauntletError, Pipeline, Project, YamlNode, printable
from gauntlet_evals.case import Preset
from gauntlet_evals.reviews.patches import BASE

REVIEWER = "reviewer"

_Keys = dict[str, Any]

_DEFAULT_PIPELINE = "review"
_CYCLE_TYPES = ("review_cycle", "adversarial_cycle")
# These keys of a cycle refer to the steps and documents around it.
_CONTEXT_KEYS = ("review_against", "on_fail", "when", "foreach")


def review_pipeline(project: Project, preset: Preset, node: YamlNode, task: str) -> Pipeline:
    """Build and check the pipeline. `node` is the preset's, and `task` the change's message."""
    reviewers = _reviewers(project, preset, node)
    with node["pipeline"].blaming():
        name = preset.pipeline or _DEFAULT_PIPELINE
        path = project.assets.own_path(f"pipelines/{name}.yml")
        path = path if path.is_file() else project.assets.path(f"pipelines/{name}.yaml")
    written = YamlNode.load(path)
    pipeline = written.value
    cycles = [step for step in _steps(written) if _reviews_code(step)]
    if not cycles:
        raise node["pipeline"].error(f"{name} has no review_cycle with `mode: code_review`")
    if not preset.pipeline:
        pipeline = _alone(pipeline, [cycles[0] | {"verifier": None}])
    elif _builds(pipeline):
        pipeline = _alone(pipeline, cycles)
    for step in (step for stage in pipeline["stages"] for step in stage["steps"]):
        if _reviews_code(step):
            step |= {"review_base": BASE, "fixer": None, "reviewer_mutation": "revert"}
            step |= {"intent": printable(task), "intent_provenance": "its commit message"}
            step |= {"reviewer": None, "reviewers": reviewers} if reviewers else {}
        elif step.get("type") == "experiments":
            step["base"] = BASE
    return _checked(project, pipeline, node, name)


def _reviewers(project: Project, preset: Preset, node: YamlNode) -> list[str]:
    """The profiles that replace the pipeline's own reviewers, if any."""
    if preset.panel and (preset.agent or preset.model or preset.skills or preset.mcp_servers):
        raise node["panel"].error("takes no agent, model, skills or servers; set them in profiles")
    for index, name in enumerate(preset.panel):
        with node["panel"][index].blaming():
            project.config.profile(name)
    if preset.panel or (preset.pipeline and not preset.agent):
        return preset.panel
    with node["agent"].blaming():
        project.config.profile(preset.agent or REVIEWER)
    return [preset.agent or REVIEWER]


def _steps(pipeline: YamlNode) -> list[_Keys]:
    stages = pipeline["stages"].read(list[_Keys])
    lists = (pipeline["stages"][index]["steps"] for index in range(len(stages)))
    return [step for steps in lists for step in steps.read(list[_Keys])]


def _reviews_code(step: _Keys) -> bool:
    return step.get("type") in _CYCLE_TYPES and step.get("mode") == "code_review"


def _builds(pipeline: _Keys) -> bool:
    """Whether the pipeline makes the work that it reviews, from documents or with an agent."""
    steps = (step for stage in pipeline["stages"] for step in stage["steps"])
    return bool(pipeline.get("approved")) or any(
        step.get("type") == "agent_task" or step.get("artifact") for step in steps
    )


def _alone(pipeline: _Keys, cycles: list[_Keys]) -> _Keys:
    steps = [{k: v for k, v in cycle.items() if k not in _CONTEXT_KEYS} for cycle in cycles]
    stages = [{"id": "review", "steps": steps}]
    return {"name": "review", "vars": pipeline.get("vars") or {}, "stages": stages}


def _checked(project: Project, pipeline: _Keys, node: YamlNode, name: str) -> Pipeline:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pipeline.yaml")
        path.write_text(json.dumps(pipeline, indent=1, default=str))
        try:
            return project.pipeline(path)
        except GauntletError as error:
            # The message begins with a place in this copy, which the user cannot open.
            problem = str(error).rpartition(path.name)[2].lstrip(":0123456789 ")
            raise node.error(f"cannot review with the pipeline {name}: {problem}") from None
