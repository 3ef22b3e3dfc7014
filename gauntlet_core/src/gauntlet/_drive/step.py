"""What a step type is: the keys that it takes, a check at load, and straight-line code."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

import attrs
from attrs.validators import ge, gt, optional

from gauntlet._agents.adapter import Effort
from gauntlet._contracts import ContractError

if TYPE_CHECKING:
    from gauntlet._drive.context import StepContext
    from gauntlet._load.check import StepCheck
    from gauntlet._workspace.scratch import Copy


def an_identifier(_: object, field: attrs.Attribute[str], value: str) -> None:
    if not re.fullmatch(r"\w[\w-]{0,63}", value):
        problem = f"{value!r} must be up to 64 letters, digits, '-' and '_'"
        raise ContractError(problem, (field.name,))


@attrs.frozen(kw_only=True)
class OnFail:
    route_to: str
    max_retries: int = attrs.field(default=0, validator=ge(0))


@attrs.frozen
class Evidence:
    """What a step has shown about the worktree as it left it, for a gate to rely on.

    `kind` is such as `tests`, `acceptance` or `review`. `doubts` are reasons for a person to look.
    """

    kind: str
    doubts: list[str] = attrs.Factory(list)


@attrs.frozen
class Done:
    """A step's result: one line, and further lines for the gate and the PR draft."""

    note: str
    details: Sequence[str] = ()
    evidence: Evidence | None = None


@attrs.frozen
class Precondition:
    """Something that must hold before work goes on. `problem` is None if it does."""

    description: str
    problem: str | None


@attrs.frozen(kw_only=True)
class Step:
    """Base of all step types. Its fields, and those that a subclass adds, are the step's keys.

    A step that reads `StepContext.feedback` says so with two class attributes. `takes_response`:
    after a failure or halt, `resume --response` may restart it. `takes_rejection`: a rejected
    gate later in its stage comes back to it. `ignored_keys` load with a notice giving the reason.
    """

    takes_response: ClassVar[bool] = False
    takes_rejection: ClassVar[bool] = False
    ignored_keys: ClassVar[Mapping[str, str]] = {}

    id: str = attrs.field(validator=an_identifier)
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
        """Documents for which the step runs again if a person edits one later in its stage."""
        return ()

    @property
    def reviews(self) -> Sequence[str]:
        """Documents for which the step runs again if a person amends one after its approval."""
        return ()

    def objections(self, ctx: StepContext) -> Sequence[str]:  # noqa: ARG002
        """Why `approve` must refuse for now. `--skip-preflight` overrules them."""
        return ()

    def retest(self, ctx: StepContext, inside: Copy) -> Done | None:  # noqa: ARG002
        """Run the step's tests on a trial merge, and raise `Fail` if they fail.

        A step that runs no tests returns None. Durable calls are not to be made here.
        """
        return None

    def check(self, check: StepCheck) -> None:
        """Declare the agents, assets and artifacts that the step uses, and refuse bad options."""

    def execute(self, ctx: StepContext) -> Done:
        """Do the work, or raise `Park`, `Halt` or `Fail`.

        After any stop or crash this runs again from the top, and the context's durable calls
        return what they returned before.
        """
        raise NotImplementedError
