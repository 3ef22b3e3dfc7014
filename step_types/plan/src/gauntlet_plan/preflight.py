"""Checking a plan's preconditions. A variable is only ever tested for being set."""

import os
from collections.abc import Iterable

from gauntlet import Precondition, StepContext, one_line
from gauntlet_plan.plan import Plan, PlanPrecondition


def check_all_phases(ctx: StepContext) -> list[Precondition]:
    plan = Plan.of(ctx.artifacts, "plan.md")
    return _check([*plan.preconditions, *(n for p in plan.phases for n in p.preconditions)], ctx)


def check_current_phase(ctx: StepContext) -> list[Precondition]:
    plan = Plan.of(ctx.artifacts, "plan.md")
    own = (n for phase in plan.phases if phase.id == ctx.state.label for n in phase.preconditions)
    return _check([*plan.preconditions, *own], ctx)


def _check(needs: Iterable[PlanPrecondition], ctx: StepContext) -> list[Precondition]:
    checked = []
    for need in dict.fromkeys(needs):
        why = f" ({need.description})" if need.description else ""
        if need.env:
            what, met = f"the variable {need.env}{why}", bool(os.environ.get(need.env, "").strip())
            problem = f"{what} is not set"
        else:
            what, met = f"{need.path}{why}", (ctx.run.worktree / (need.path or "")).exists()
            problem = f"{what} is missing in {ctx.run.relative(ctx.run.worktree)}"
        checked.append(Precondition(one_line(what), None if met else one_line(problem)))
    return checked
