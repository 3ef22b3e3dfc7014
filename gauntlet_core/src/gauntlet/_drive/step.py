"""The base class of step types."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from gauntlet._contracts.results import Done
from gauntlet._drive.step_context import StepContext
from gauntlet._project.step_keys import StepKeys
from gauntlet._workspace.scratch import ScratchTree


@attrs.frozen(kw_only=True)
class Step(StepKeys):
    """Base class of step types. Its fields, and those that a subclass adds, are the step's keys.

    A step that reads `StepContext.feedback` says so with two class attributes. With
    `takes_response`, `resume --response` may restart it after a failure or a halt. With
    `takes_rejection`, a rejection at a later gate of its stage comes back to it. `ignored_keys`
    maps each key that is accepted but has no effect to the reason why.
    """

    def objections(self, ctx: StepContext) -> Sequence[str]:  # noqa: ARG002
        """Return reasons why `approve` must refuse for now. `--skip-preflight` overrides them."""
        return ()

    def retest(self, ctx: StepContext, inside: ScratchTree) -> Done | None:  # noqa: ARG002
        """Run the step's tests on the trial merge in `inside`, and return the result.

        Return None if the step runs no tests. Raise `Fail` if they fail. Make no durable calls
        here.
        """
        return None

    def execute(self, ctx: StepContext) -> Done:
        """Do the work and return `Done`, or raise `Park`, `Halt` or `Fail`.

        After any stop or crash this runs again from the top, and the durable calls of `ctx` return
        what they returned before.
        """
        raise NotImplementedError
