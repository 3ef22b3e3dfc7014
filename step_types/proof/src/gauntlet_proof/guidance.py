"""Prompt sections: the rules for a builder, and leads for a reviewer."""

from gauntlet import StepContext, fenced
from gauntlet_proof import STEP_TYPE
from gauntlet_proof.proof import Proof
from gauntlet_proof.wording import leads, plain_lines

_REVIEWS = ("review_cycle", "adversarial_cycle")


def guidance_for(ctx: StepContext) -> str | None:
    own = ctx.state.planned
    if not any((s.type, s.stage) == (STEP_TYPE, own.stage) for s in ctx.run.state.start.steps):
        return None
    if own.type == "agent_task":
        return ctx.assets.read("prompts/experiments-rules.md").strip()
    earlier = ctx.run.state.leading_to(ctx.state)
    done = [step for step in earlier if step.planned.type == STEP_TYPE and step.status == "done"]
    if own.type not in _REVIEWS or not done:
        return None
    found = "\n".join(plain_lines(leads(Proof.load(ctx.run.step_folder(done[-1].key)))))
    introduction = ctx.assets.read("prompts/experiments-leads.md").strip()
    return f"{introduction}\n\n{fenced('The leads', found)}" if found else None
