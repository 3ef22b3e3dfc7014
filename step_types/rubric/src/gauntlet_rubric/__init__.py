"""The `rubric` step type: work judged by criteria, on evidence that code checks."""

from pathlib import Path

import attrs
from attrs.validators import ge

import gauntlet


@attrs.frozen(kw_only=True)
class Limits:
    part_chars: int = attrs.field(default=200_000, validator=ge(4000))
    max_parts: int = attrs.field(default=25, validator=ge(1))


@attrs.frozen(kw_only=True)
class RubricSettings:
    rubric: Limits = Limits()


@gauntlet.hookimpl
def gauntlet_step_types() -> dict[str, str]:
    return {"rubric": "gauntlet_rubric.step:Rubric"}


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return RubricSettings


@gauntlet.hookimpl
def gauntlet_assets() -> Path:
    return Path(__file__).with_name("assets")
