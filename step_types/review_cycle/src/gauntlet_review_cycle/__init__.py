"""The `review_cycle` step: review, triage, fix and confirm, in bounded rounds."""

from pathlib import Path
from typing import Literal

import attrs

import gauntlet

Convergence = Literal["blocking", "strict"]
MutationPolicy = Literal["commit", "revert", "halt"]


@attrs.frozen(kw_only=True)
class ReviewSettings:
    cycle_convergence: Convergence = "blocking"
    reviewer_mutation: MutationPolicy = "commit"
    triage_concurrency: int = attrs.field(default=4, validator=attrs.validators.ge(1))


@gauntlet.hookimpl
def gauntlet_step_types() -> dict[str, str]:
    step = "gauntlet_review_cycle.step:ReviewCycle"
    return {"review_cycle": step, "adversarial_cycle": step}


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return ReviewSettings


@gauntlet.hookimpl
def gauntlet_assets() -> Path:
    return Path(__file__).with_name("assets")
