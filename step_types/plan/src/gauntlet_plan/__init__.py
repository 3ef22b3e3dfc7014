"""The plan's `gauntlet-phases` block: `plan.phases`, the `plan_phases` validator, `phase_lint`."""

from pathlib import Path

import attrs

import gauntlet


@attrs.frozen(kw_only=True)
class PlanSettings:
    max_frs_per_phase: int = attrs.field(default=3, validator=attrs.validators.ge(1))


@gauntlet.hookimpl
def gauntlet_step_types() -> dict[str, str]:
    return {"phase_lint": "gauntlet_plan.lint:PhaseLint"}


@gauntlet.hookimpl
def gauntlet_variables() -> dict[str, str]:
    return {"plan.phases": "gauntlet_plan.plan:PHASES"}


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return PlanSettings


@gauntlet.hookimpl
def gauntlet_preflights() -> dict[str, str]:
    return {
        "plan_preconditions": "gauntlet_plan.preflight:check_all_phases",
        "plan": "gauntlet_plan.preflight:check_current_phase",
    }


@gauntlet.hookimpl
def gauntlet_assets() -> Path:
    return Path(__file__).with_name("assets")


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_validators() -> dict[str, str]:
    return {"plan_phases": "gauntlet_plan.lint:validate_plan"}


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_draft_mergers() -> dict[str, str]:
    return {"plan_phases": "gauntlet_plan.completion:complete_plan"}
