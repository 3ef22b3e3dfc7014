"""Building the phases of a plan side by side, each in a child run."""

from collections.abc import Mapping
from typing import Any

import attrs
from attrs.validators import ge, le

import gauntlet

PHASES = "plan.phases"


@attrs.frozen(kw_only=True)
class ParallelSettings:
    parallel_phases: int = attrs.field(default=1, validator=[ge(1), le(16)])


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return ParallelSettings


@gauntlet.hookimpl
def gauntlet_step_types() -> dict[str, str]:
    return {"side_by_side": "gauntlet_parallel.step:SideBySide"}


@gauntlet.hookimpl
def gauntlet_stage_before(
    stage: Mapping[str, Any], config: gauntlet.Config
) -> dict[str, Any] | None:
    if stage.get("foreach") != PHASES or config.get(ParallelSettings).parallel_phases == 1:
        return None
    name = f"{stage['id']}-side-by-side"
    step = {"id": name, "type": "side_by_side", "stage": stage["id"]}
    return {"id": name, "when": stage.get("when"), "steps": [step]}


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_status_fields() -> dict[str, str]:
    return {"phases": "gauntlet_parallel.status:status_fields"}
