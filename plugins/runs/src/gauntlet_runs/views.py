"""`manifest.json` and `RUN.md`: the journal, as scripts and people like to read it."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator

from gauntlet import Config, Project, Run, StepState, events, unstructure, write_text
from gauntlet_runs.status_json import Json, current_step, response_json, step_json
from gauntlet_runs.story import story
from gauntlet_runs.wording import duration, inert, run_spend, scripted_notice, step_name

_MILESTONES = (events.DriveStarted, events.DriveEnded, events.RunEnded, events.RunClosed)
_FRESH_S = 1
# For scripts that were written against gauntlet-spec.
_ALWAYS_NULL = ("suspensions", "recoveries", "intent", "pr")


def refresh(run: Run, event: events.Event, config: Config) -> None:
    """Writing them costs time for each step, so a burst of quick steps shares one writing."""
    manifest = run.folder / "manifest.json"
    if isinstance(event, events.RunStarted):
        _record_config(run, config)
    if isinstance(event, events.StepStarted | events.TurnStarted):
        due = not manifest.exists() or time.time() - manifest.stat().st_mtime > _FRESH_S
    else:
        due = isinstance(event, _MILESTONES)
    if due:
        write_text(manifest, json.dumps(manifest_of(run), indent=2) + "\n")
        write_text(run.folder / "RUN.md", "\n".join(report_of(run)) + "\n")


def _record_config(run: Run, config: Config) -> None:
    """A profile's other keys, such as `env` or a server's `args`, may hold a secret in any form."""
    agents = {
        name: {key: profile[key] for key in ("adapter", "model", "effort") if key in profile}
        for name, profile in config.core.agents.items()
    }
    text = json.dumps(config.values | {"agents": agents}, indent=2, ensure_ascii=False, default=str)
    write_text(run.folder / "config.yaml", Project(run.root, config.plugins).redacted(text))


def manifest_of(run: Run) -> Json:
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


def report_of(run: Run) -> Iterator[str]:
    state, start = run.state, run.state.start
    yield f"# {inert(run.slug)}: {run.status}\n"
    yield (
        f"Run `{run.id}` of the pipeline {inert(start.pipeline)}, on `{start.branch}` from "
        f"`{start.base_branch}`. Spent: {run_spend(run)}.\n"
    )
    if notice := scripted_notice(run):
        yield f"**{inert(notice)}**\n"
    yield "| Step | Status | Time | Outcome |\n|---|---|---|---|"
    for step in state.steps:
        name = inert(step_name(step))
        linked = f"[{name}](steps/{step.key})" if step.attempts else name
        took = duration(step.duration_s) if step.duration_s else ""
        yield f"| {linked} | {step.status} | {took} | {inert(step.note)} |"
    if state.warnings:
        yield "\n## Notes\n"
        yield from (f"- {inert(warning)}" for warning in dict.fromkeys(state.warnings))
    # It takes the whole journal to tell, so it waits for a stop.
    if state.driver is None:
        yield from story(run)
