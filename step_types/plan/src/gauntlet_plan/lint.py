"""The `phase_lint` step and the `plan_phases` validator: checks of a parsed plan."""

from collections.abc import Iterator
from typing import Literal

import attrs

from gauntlet import Done, GauntletError, Park, Step, StepCheck, StepContext, read_text, write_text
from gauntlet.formatting import plural
from gauntlet_plan import PlanSettings
from gauntlet_plan.graph import drawn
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
        remarks = list(_oversized_phases(plan, ctx.config.get(PlanSettings).max_frs_per_phase))
        if self.size_lint == "park":
            defects += remarks
        if defects:
            raise Park("artifact_invalid", defects[0], details=defects[1:])
        for remark in remarks:
            ctx.warn(remark)
        graph = drawn(plan.graph, {phase.id: phase.title for phase in plan.phases})
        details = [*graph, *_changed_after_building(plan, ctx)]
        return Done(plural(len(plan.phases), "phase"), details)


def _changed_after_building(plan: Plan, ctx: StepContext) -> Iterator[str]:
    """Name the finished phases whose clauses an amendment has changed. They are not built again."""
    steps = ctx.run.state.steps
    built = {s.label for s in steps} - {s.label for s in steps if not s.finished}
    for phase in plan.phases:
        record, clauses = ctx.folder / f"{phase.id}.clauses", repr(phase.acceptance)
        if phase.id not in built:
            write_text(record, clauses)
        elif record.exists() and read_text(record) != clauses:
            yield f"{phase.id} was built before its clauses changed, and was not checked again"


def validate_plan(text: str, origin: str) -> None:
    """Apply the checks of `phase_lint`, and also require `frs` in each phase."""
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
    yield from plan.faults_of_order()


def _oversized_phases(plan: Plan, limit: int) -> Iterator[str]:
    for phase in plan.phases:
        scope = phase.frs or set(REQUIREMENT.findall(plan.sections.get(phase.id, "")))
        if len(scope) > limit:
            yield plan.nodes[phase.id].describe(
                f"{phase.id} covers {len(scope)} requirements; split it, or raise "
                f"max_frs_per_phase from {limit}"
            )
