"""What a plan needs, beyond parsing, before anything is built from it."""

from collections.abc import Iterator
from typing import Literal

import attrs

from gauntlet import Done, GauntletError, Park, Step, StepCheck, StepContext, read_text, write_text
from gauntlet_plan import PlanSettings
from gauntlet_plan.plan import REQUIREMENT, Plan


@attrs.frozen(kw_only=True)
class PhaseLint(Step):
    artifact: str = "plan.md"
    size_lint: Literal["warn", "park"] = "warn"

    @property
    def rechecks(self) -> list[str]:
        return [self.artifact]

    def check(self, check: StepCheck) -> None:
        check.needs(self.artifact)

    def execute(self, ctx: StepContext) -> Done:
        try:
            plan = Plan.of(ctx.artifacts, self.artifact)
        except GauntletError as error:
            raise Park("artifact_invalid", str(error)) from None
        defects = list(_defects(plan))
        remarks = list(_oversized(plan, ctx.config.get(PlanSettings).max_frs_per_phase))
        if self.size_lint == "park":
            defects += remarks
        if defects:
            raise Park("artifact_invalid", defects[0], details=defects[1:])
        for remark in remarks:
            ctx.warn(remark)
        count = f"{len(plan.phases)} phase{'s' * (len(plan.phases) > 1)}"
        titles = [f"{phase.id}: {phase.title}" for phase in plan.phases]
        return Done(count, [*titles, *_changed_after_building(plan, ctx)])


def _changed_after_building(plan: Plan, ctx: StepContext) -> Iterator[str]:
    """An amendment redoes no finished phase, so say which ones it no longer describes."""
    steps = ctx.run.state.steps
    built = {s.label for s in steps} - {s.label for s in steps if not s.finished}
    for phase in plan.phases:
        as_built, clauses = ctx.folder / f"{phase.id}.clauses", repr(phase.acceptance)
        if phase.id not in built:
            write_text(as_built, clauses)
        elif as_built.exists() and read_text(as_built) != clauses:
            yield f"{phase.id} was built before its clauses changed, and was not checked again"


def validate_plan(text: str, origin: str) -> None:
    """Hold a plan's author to all that `phase_lint` asks, and to declaring each phase's scope."""
    plan = Plan.parse(text, origin)
    defects = [
        *_defects(plan),
        *(
            plan.nodes[phase.id].describe(f"{phase.id} has no `frs`; list its requirements")
            for phase in plan.phases
            if not phase.frs
        ),
    ]
    if defects:
        raise GauntletError("\n".join(defects))


def _defects(plan: Plan) -> Iterator[str]:
    for phase in plan.phases:
        describe = plan.nodes[phase.id].describe
        if not phase.acceptance:
            yield describe(f"{phase.id} has no `acceptance`; add a list of {{id, clause}}")
        if phase.id not in plan.sections:
            yield describe(f"{phase.id} has no section; add a heading that starts with {phase.id}")


def _oversized(plan: Plan, limit: int) -> Iterator[str]:
    for phase in plan.phases:
        scope = phase.frs or set(REQUIREMENT.findall(plan.sections.get(phase.id, "")))
        if len(scope) > limit:
            yield plan.nodes[phase.id].describe(
                f"{phase.id} covers {len(scope)} requirements; split it, or raise "
                f"max_frs_per_phase from {limit}"
            )
