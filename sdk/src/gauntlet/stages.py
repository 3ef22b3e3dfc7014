"""Stages for `Driver.extend`, which test and review as the run's own pipeline does."""

from collections.abc import Sequence
from typing import Any

from gauntlet import Config, GauntletError, Git, Run, YamlNode, unstructure
from gauntlet.findings import ChangeRequest

__all__ = ["merge_stage", "revision_stage", "unused_stage_id"]

_Keys = dict[str, Any]

_KEYS_NOT_COPIED = ("foreach", "when", "on_fail", "review_base", "test_scope")
_DEFAULT_ROLES = {"reviewer": "reviewer", "triager": "triage", "fixer": "builder"}
_MERGE_INTENT = (
    "Other commits were merged into finished work, and this change fixes the result: it resolves "
    "the conflicts that git marked, or makes the tests pass again. Both sides must keep all that "
    "they did. Nothing else was asked for, so judge only the fix."
)
_REVISION_INTENT = (
    "Finished work was sent back with the requests that are on record below, and this change "
    "answers those that were accepted. Nothing else was asked for, so judge only the change."
)


def unused_stage_id(run: Run, name: str) -> str:
    """Return `name`, or else `name-2` and so on: an id that starts no id of the run's."""
    taken = {word for step in run.state.steps for word in (step.id, step.planned.stage)}
    number, candidate = 1, name
    while any(word == candidate or word.startswith(f"{candidate}-") for word in taken):
        number += 1
        candidate = f"{name}-{number}"
    return candidate


def merge_stage(
    run: Run, config: Config, commit: str, *, name: str = "sync", since: str | None = None
) -> dict[str, Any]:
    """Return a stage that merges a `commit` of the base branch, and tests and reviews any fix.

    With `since`, the commit is instead of another copy of the run's own branch, which was at
    `since` when the run last saw it.
    """
    name, steps = unused_stage_id(run, name), _steps_of(run)
    merge, tests, review = f"{name}-merge", _test_step(steps, config), _review_step(steps, config)
    builder = review.get("fixer") or ("builder" if "builder" in config.profiles else None)
    kind = {"type": "merge_branch", "since": since} if since else {"type": "merge_base"}
    stage: list[_Keys] = [{"id": merge, **kind, "commit": commit, "builder": builder}]
    if tests:
        on_fail = {"on_fail": {"route_to": merge, "max_retries": 2}} if builder else {}
        stage.append(tests | on_fail | {"id": f"{name}-tests", "when": "sync.has_code"})
    purpose = {"phase": "SYNC", "intent": _MERGE_INTENT, "intent_provenance": "Gauntlet"}
    check = review | purpose if review else {"type": "human_gate"}
    stage.append(check | {"id": f"{name}-review", "when": "sync.needs_review"})
    if tests and review.get("fixer"):
        on_fail = {"on_fail": {"route_to": f"{name}-review", "max_retries": 1}}
        stage.append(tests | on_fail | {"id": f"{name}-recheck", "when": "sync.needs_review"})
    return {"id": name, "steps": stage}


def revision_stage(
    run: Run,
    config: Config,
    requests: Sequence[ChangeRequest],
    *,
    name: str = "revise",
    budget_usd: float | None = None,
) -> dict[str, Any]:
    """Return a stage that fixes or declines `requests`, and reviews and tests the fix.

    Its agents may spend `budget_usd`. Raises `GauntletError` if there are none for that.
    """
    name, steps = unused_stage_id(run, name), _steps_of(run)
    review, tests = _review_step(steps, config), _test_step(steps, config)
    if not review.get("fixer"):
        roles = ", ".join(_DEFAULT_ROLES.values())
        raise GauntletError(f"no agents can revise the work; give the config the profiles {roles}")
    review |= {
        "id": f"{name}-review",
        "phase": "REVISE",
        "requests": unstructure(list(requests)),
        "review_base": Git(run.root)("rev-parse", f"refs/heads/{run.state.start.branch}"),
        "intent": _REVISION_INTENT,
        "intent_provenance": "Gauntlet",
    }
    if budget_usd:
        review["budget_usd"] = min(budget_usd, review.get("budget_usd") or budget_usd)
    stage = [review]
    if tests:
        back = {"route_to": review["id"], "max_retries": 2}
        stage.append(tests | {"id": f"{name}-tests", "on_fail": back})
    if experiments := next((step for step in steps if step["type"] == "experiments"), None):
        back = {"route_to": review["id"], "max_retries": 1}
        stage.append(_copy(experiments) | {"id": f"{name}-experiments", "on_fail": back})
    return {"id": name, "steps": stage}


def _steps_of(run: Run) -> list[_Keys]:
    """The steps of the run's pipeline, the last first."""
    stages = YamlNode.load(run.folder / "pipeline.yaml").value["stages"]
    return [step for stage in reversed(stages) for step in reversed(stage["steps"])]


def _test_step(steps: list[_Keys], config: Config) -> _Keys:
    for step in steps:
        if step["type"] == "shell" and "test_command" in step["run"]:
            return _copy(step)
    default = {"type": "shell", "run": "{{config.test_command}}", "timeout_s": 3600}
    return default if config.sets("test_command") else {}


def _review_step(steps: list[_Keys], config: Config) -> _Keys:
    """It is empty if there are no agents to review."""
    for step in steps:
        is_cycle = step["type"] in ("review_cycle", "adversarial_cycle")
        if is_cycle and step.get("mode") == "code_review":
            return _copy(step)
    if set(_DEFAULT_ROLES.values()) <= config.profiles.keys():
        return {"type": "review_cycle", "mode": "code_review", **_DEFAULT_ROLES}
    return {}


def _copy(step: _Keys) -> _Keys:
    return {key: value for key, value in step.items() if key not in _KEYS_NOT_COPIED}
