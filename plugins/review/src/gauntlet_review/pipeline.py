"""Building the pipeline of one review from the `review` template."""

import json
from typing import Any

from gauntlet import GauntletError, Git, Project, YamlNode, printable
from gauntlet_review.intent import Intent
from gauntlet_review.target import Target

CYCLE_TYPES = ("review_cycle", "adversarial_cycle")


def build_pipeline(
    project: Project, target: Target, intent: Intent | None, *, rounds: int, fix: bool, test: bool
) -> str:
    # Checked as it is written first, so that an error names the user's file and not this copy.
    project.pipeline("review")
    pipeline = YamlNode.load(project.assets.path("pipelines/review.yaml")).value
    cycles = [
        step for s in pipeline["stages"] for step in s["steps"] if step["type"] in CYCLE_TYPES
    ]
    for cycle in cycles:
        cycle |= {"review_base": target.base, "max_rounds": rounds}
        if intent:
            cycle |= {"intent": printable(intent.text), "intent_provenance": intent.provenance}
        if not fix:
            cycle["fixer"] = None
    last_steps = pipeline["stages"][-1]["steps"]
    if test:
        *setup, tests = _test_steps(project)
        if fix and cycles and cycles[-1] in last_steps:
            tests["on_fail"] = {"route_to": cycles[-1]["id"], "max_retries": 1}
        last_steps += [*setup, tests]
    if fix:
        tip = target.branch and Git(project.root).resolve(f"refs/heads/{target.branch}")
        landing = {"type": "review_landing", "branch": target.branch, "tip": tip}
        last_steps.append({"id": "review-landing", **landing})
    return json.dumps(pipeline, indent=2, default=str)


def _test_steps(project: Project) -> list[dict[str, Any]]:
    """The config's tests, or else those that `init` would guess, after their set-up."""
    config = project.config
    given = YamlNode.load(config.path).value if config.path.exists() else None
    guessers = project.plugins.registry("gauntlet_test_guessers").values()
    guesses = filter(None, (guesser(project.root) for guesser in guessers))
    tests = {"id": "review-tests", "type": "shell"}
    if given and given.get("test_command"):
        return [tests | {"run": "{{config.test_command}}"}]
    if (guess := next(guesses, None)) is None:
        raise GauntletError(
            "no build file says how to run the tests; "
            "set test_command in .gauntlet/config.yaml, or drop --test"
        )
    setup, command = guess
    steps: list[dict[str, Any]] = [{**tests, "run": command, "sandbox": True}]
    if setup and not config.core.worktree.setup:
        steps.insert(0, {"id": "review-setup", "type": "shell", "run": setup, "sandbox": "setup"})
    return steps
