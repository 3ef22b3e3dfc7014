"""The command, and the stage that it adds to a run."""

from typing import Any

import click

from gauntlet import Config, Driver, GauntletError, Git, Project, Run, YamlNode, pass_project
from gauntlet.commands import drive_run, no_judge_option, seen_option, slug_argument

StepKeys = dict[str, Any]

_KEYS_NOT_COPIED = ("foreach", "when", "on_fail", "review_base", "test_scope")
_INTENT = (
    "The base branch was merged into finished work, and this change fixes the result: it resolves "
    "the conflicts that git marked, or makes the tests pass again. Both sides must keep all that "
    "they did. Nothing else was asked for, so judge only the fix."
)


@click.command()
@slug_argument()
@seen_option
@no_judge_option
@pass_project
def sync(project: Project, slug: str, seen: str | None, no_judge: bool) -> None:
    """Merge the base branch into a run that is done or has stopped, and continue the run.

    A conflict, or a test that the merge breaks, goes to the builder and then through review.
    """
    run, git = project.run(slug), Git(project.root)
    start = run.state.start
    base = git.resolve(f"refs/heads/{start.base_branch}")
    if base is None:
        raise GauntletError(f"the base branch {start.base_branch} is gone; recreate it")
    if base == run.state.bases[-1] and run.allows("extend"):
        click.echo(f"{start.branch} already has all of {start.base_branch}.")
        return
    stage = _stage(run, project.config, base)
    drive_run(
        Driver(project, slug, judged=not no_judge, seen=seen), lambda each: each.extend(stage)
    )


def _stage(run: Run, config: Config, base: str) -> StepKeys:
    """Build the sync stage, with the test and review steps of the run's own pipeline."""
    stages = YamlNode.load(run.folder / "pipeline.yaml").value["stages"]
    run_steps = [step for stage in reversed(stages) for step in reversed(stage["steps"])]
    earlier = sum(step.planned.type == "merge_base" for step in run.state.steps)
    name = f"sync-{earlier + 1}" if earlier else "sync"
    merge, tests, review = (
        f"{name}-merge",
        _test_step(run_steps, config),
        _review_step(run_steps, config),
    )
    builder = review.get("fixer") or ("builder" if "builder" in config.profiles else None)
    steps = [{"id": merge, "type": "merge_base", "commit": base, "builder": builder}]
    if tests:
        on_fail = {"on_fail": {"route_to": merge, "max_retries": 2}} if builder else {}
        steps.append(tests | on_fail | {"id": f"{name}-tests", "when": "sync.has_code"})
    steps.append(review | {"id": f"{name}-review", "when": "sync.needs_review"})
    if tests and review.get("fixer"):
        on_fail = {"on_fail": {"route_to": f"{name}-review", "max_retries": 1}}
        steps.append(tests | on_fail | {"id": f"{name}-recheck", "when": "sync.needs_review"})
    return {"id": name, "steps": steps}


def _test_step(run_steps: list[StepKeys], config: Config) -> StepKeys:
    for step in run_steps:
        if step["type"] == "shell" and "test_command" in step["run"]:
            return _copy_step(step)
    default = {"type": "shell", "run": "{{config.test_command}}", "timeout_s": 3600}
    return default if config.sets("test_command") else {}


def _review_step(run_steps: list[StepKeys], config: Config) -> StepKeys:
    """If there are no agents to review, use a human gate."""
    cycles = [
        s for s in run_steps if s["type"] == "review_cycle" and s.get("mode") == "code_review"
    ]
    roles = {"reviewer": "reviewer", "triager": "triage", "fixer": "builder"}
    if not cycles and not set(roles.values()) <= config.profiles.keys():
        return {"type": "human_gate"}
    default = {"type": "review_cycle", "mode": "code_review", **roles}
    purpose = {"phase": "SYNC", "intent": _INTENT, "intent_provenance": "Gauntlet"}
    return (_copy_step(cycles[0]) if cycles else default) | purpose


def _copy_step(step: StepKeys) -> StepKeys:
    return {key: value for key, value in step.items() if key not in _KEYS_NOT_COPIED}
