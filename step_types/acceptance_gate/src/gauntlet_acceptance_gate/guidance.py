"""Prompt sections for a phase's agents: how to write the map, and what was deferred to them."""

import json

from gauntlet import StepContext, fenced
from gauntlet_acceptance_gate.clauses import MAP_FILE

DEFERRALS = "deferrals.json"


def guidance_for(ctx: StepContext) -> str | None:
    sections, stage = [], ctx.state.planned.stage
    gated = any(s.type == "acceptance_gate" and s.stage == stage for s in ctx.run.state.start.steps)
    if gated and ctx.state.planned.type == "agent_task":
        path = (ctx.artifacts.agents_folder / MAP_FILE).relative_to(ctx.git.path)
        instructions = ctx.assets.read("prompts/acceptance-map.md").strip()
        sections.append(f"{instructions}\n\nThe map's path is `{path}`.")
    deferred_here = [
        f"From {phase}: {text}"
        for phase, deferrals in stored_deferrals(ctx).items()
        for text, target in deferrals.items()
        if target == ctx.state.label
    ]
    if deferred_here:
        title = "Earlier phases deferred this to the current one, which must deliver it"
        sections.append(fenced(title, "\n".join(deferred_here)))
    return "\n\n".join(sections) or None


def stored_deferrals(ctx: StepContext) -> dict[str, dict[str, str]]:
    """For each phase, the target of each text that it deferred."""
    stored: dict[str, dict[str, str]]
    stored = json.loads(ctx.artifacts.read(DEFERRALS)) if ctx.artifacts.exists(DEFERRALS) else {}
    return stored
