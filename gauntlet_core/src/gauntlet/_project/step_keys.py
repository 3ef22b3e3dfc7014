"""The part of a step that a pipeline file gives. `Step` adds the part that runs."""

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

import attrs
from attrs.validators import ge, gt, optional

from gauntlet._contracts.adapter import Effort
from gauntlet._contracts.data import DataError
from gauntlet._project.step_check import StepCheck


def validate_identifier(_: object, field: "attrs.Attribute[str]", value: str) -> None:
    if not re.fullmatch(r"\w[\w-]{0,63}", value):
        problem = f"{value!r} must be up to 64 letters, digits, '-' and '_'"
        raise DataError(problem, (field.name,))


@attrs.frozen(kw_only=True)
class OnFail:
    route_to: str
    max_retries: int = attrs.field(default=0, validator=ge(0))


@attrs.frozen(kw_only=True)
class StepKeys:
    """The keys that every step has, and what is known of it when its pipeline is loaded."""

    takes_response: ClassVar[bool] = False
    takes_rejection: ClassVar[bool] = False
    ignored_keys: ClassVar[Mapping[str, str]] = {}

    id: str = attrs.field(validator=validate_identifier)
    type: str
    when: str | None = None
    foreach: str | None = None
    on_fail: OnFail | None = None
    timeout_s: float | None = attrs.field(default=None, validator=optional(gt(0)))
    budget_usd: float | None = attrs.field(default=None, validator=optional(gt(0)))
    agent_silent_timeout_s: float | None = attrs.field(default=None, validator=optional(gt(0)))
    max_turns: int | None = attrs.field(default=None, validator=optional(gt(0)))
    effort: Effort | None = None

    @property
    def rechecks(self) -> Sequence[str]:
        """Documents for which the step runs again if the user edits one later in its stage."""
        return ()

    @property
    def reviews(self) -> Sequence[str]:
        """Documents for which the step runs again if the user amends one after its approval."""
        return ()

    def check(self, check: StepCheck) -> None:
        """Declare the agents, assets and artifacts that the step uses, and validate its keys.

        This is called when the pipeline is loaded. Raise `check.error(...)` for a bad key.
        """
