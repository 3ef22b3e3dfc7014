"""The object in a run's `manifest.json`."""

from collections import defaultdict

from gauntlet import Run, StepState, unstructure
from gauntlet.status._json import Json, current_step, response_json, step_json

# For scripts that were written against gauntlet-spec.
_ALWAYS_NULL = ("suspensions", "recoveries", "intent", "pr")


def manifest_json(run: Run) -> Json:
    """Return the current content of a run's `manifest.json`: its steps, commits and usage."""
    state, start, current = run.state, run.state.start, current_step(run)
    responses = defaultdict(list)
    for decision in state.decisions:
        if decision.kind != "approve":
            responses[decision.step].append(response_json(decision))
    return {
        "run_id": run.id,
        "slug": run.slug,
        "branch": start.branch,
        "base_branch": start.base_branch,
        "pipeline": {
            "name": start.pipeline,
            "version": start.pipeline_version,
            "hash": start.pipeline_hash,
        },
        "prompt_hashes": start.asset_hashes,
        "status": run.status,
        "current_step": current and current.key,
        "warnings": state.warnings,
        "steps": [_step_record(s) | {"human_responses": responses[s.key]} for s in state.steps],
        "auto_approvals": [
            {"step_id": step.key, "note": step.note, "evidence": step.details}
            for step in state.steps
            if step.evidence and step.evidence.kind == "automatic approval"
        ],
        "commits": [
            {
                "step_id": commit.step,
                "phase": commit.phase,
                "sha": commit.sha,
                "base_sha": commit.base,
            }
            for commit in state.commits
        ],
        "totals": unstructure(state.totals),
        "agent_usage": unstructure(state.usage),
        "scripted_agents": sorted(state.scripted),
        "ratified_artifacts": state.approved,
        "auto_approval_disabled": any(decision.kind == "reject" for decision in state.decisions),
        "worktree_mode": "dedicated",
    } | dict.fromkeys(_ALWAYS_NULL)


def _step_record(step: StepState) -> Json:
    ended = step.attempts[-1].ended if step.attempts else None
    return step_json(step) | {
        "started": step.attempts[0].started.isoformat() if step.attempts else None,
        "ended": ended and ended.isoformat(),
        "attempts": step.routes,
        "base_sha": step.attempts[0].start.commit if step.attempts else None,
        "usage": unstructure(step.usage),
        "judge_tool_calls_allowed": step.allowed,
        "judge_tool_calls_denied": step.denied,
    }
