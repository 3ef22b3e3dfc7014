"""The `review_cycle` step: review, triage, fix and confirm, in bounded rounds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal

import attrs

import gauntlet

Convergence = Literal["blocking", "strict"]
MutationPolicy = Literal["commit", "revert", "halt"]

PART_KB = 256


def _validate_glob(_: object, field: "attrs.Attribute[Any]", glob: str) -> None:
    if not gauntlet.is_inside(glob):
        raise ValueError(f"{field.name!r} needs a glob such as src/**, and {glob!r} is none")


@attrs.frozen(kw_only=True)
class Instruction:
    path: str = attrs.field(validator=_validate_glob)
    text: str


@attrs.frozen(kw_only=True)
class ReviewRules:
    ignored_keys: ClassVar[Mapping[str, str]] = {"state_dir": "reviews are kept under git's folder"}

    exclude: list[str] = attrs.field(
        factory=list, validator=attrs.validators.deep_iterable(_validate_glob)
    )
    instructions: list[Instruction] = attrs.Factory(list)


@attrs.frozen(kw_only=True)
class ReviewSettings:
    review: ReviewRules = ReviewRules()
    cycle_convergence: Convergence = "blocking"
    reviewer_mutation: MutationPolicy = "commit"
    review_part_kb: int = attrs.field(default=PART_KB, validator=attrs.validators.ge(8))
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
