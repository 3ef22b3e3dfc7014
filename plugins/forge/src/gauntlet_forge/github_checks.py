"""The results of CI on GitHub, which has both check runs and the older statuses."""

import re
from typing import Any, Literal

from gauntlet.forges import CheckResult
from gauntlet_forge.client import Client

_State = Literal["pending", "passed", "failed"]
_ACTIONS = "github-actions"
_READ_ACTIONS = "the permission `actions: read`"
# Any other conclusion or status is a failure.
_STATES: dict[str | None, _State] = {
    None: "pending",
    "pending": "pending",
    "action_required": "pending",
    "success": "passed",
    "neutral": "passed",
    "skipped": "passed",
}
_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)


def check_runs(api: Client, repo: str, commit: str) -> list[CheckResult]:
    path, needs = f"{repo}/commits/{commit}/check-runs", "the permission `checks: read`"
    runs = sorted(api.pages(path, needs=needs, key="check_runs"), key=lambda run: run["id"])
    has_jobs = any(_app(run) == _ACTIONS for run in runs)
    workflows = _workflows(api, repo, commit) if has_jobs else {}
    # A job with the name of an earlier one replaces it, unless it is from another workflow.
    latest = {}
    for run in runs:
        workflow, event = workflows.get((run["check_suite"] or {}).get("id"), ("", ""))
        latest[_app(run), workflow, event, run["name"]] = workflow, run
    failing = {workflow for workflow, run in latest.values() if run["conclusion"] == "failure"}
    return [
        CheckResult(
            name=run["name"],
            state=_state(run["conclusion"], has_other_cause=bool(workflow) and workflow in failing),
            summary=_summary(run),
            id=str(run["id"]) if _app(run) == _ACTIONS else None,
            workflow=workflow,
        )
        for workflow, run in latest.values()
    ]


def statuses(api: Client, repo: str, commit: str) -> list[CheckResult]:
    path, needs = f"{repo}/commits/{commit}/status", "the permission `statuses: read`"
    return [
        CheckResult(
            name=each["context"],
            state=_STATES.get(each["state"], "failed"),
            summary=each["description"] or "",
        )
        for each in api.pages(path, needs=needs, key="statuses")
    ]


def job_log(api: Client, repo: str, job: str) -> str:
    return _TIMESTAMP.sub("", api.tail(f"{repo}/actions/jobs/{job}/logs", needs=_READ_ACTIONS))


def _workflows(api: Client, repo: str, commit: str) -> dict[int | None, tuple[str, str]]:
    """Return the workflow's file for each check suite, with the event that has started it."""
    path = f"{repo}/actions/runs"
    runs = api.pages(path, needs=_READ_ACTIONS, key="workflow_runs", head_sha=commit)
    return {run["check_suite_id"]: (run["path"].partition("@")[0], run["event"]) for run in runs}


def _state(conclusion: str | None, *, has_other_cause: bool) -> _State:
    """When one job of a matrix fails, GitHub cancels the others, which then have no result."""
    if conclusion == "cancelled" and has_other_cause:
        return "pending"
    return _STATES.get(conclusion, "failed")


def _app(run: Any) -> str | None:
    return run["app"]["slug"] if run["app"] else None


def _summary(run: Any) -> str:
    ending = {"cancelled": "It was cancelled.", "timed_out": "It timed out."}.get(run["conclusion"])
    return "\n".join(filter(None, [ending, run["output"]["title"], run["output"]["summary"]]))
