"""What a step type is: the keys that it takes, a check at load, and straight-line code."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from gauntlet._contracts.results import Done
from gauntlet._drive.step_context import StepContext
from gauntlet._project.step_keys import StepKeys
from gauntlet._workspace.scratch import ScratchTree


@attrs.frozen(kw_only=True)
class Step(StepKeys):
    """Base of all step types. Its fields, and those that a subclass adds, are the step's keys.

    A step that reads `StepContext.feedback` says so with two class attributes. `takes_response`:
    after a failure or halt, `resume --response` may restart it. `takes_rejection`: a rejected
    gate later in its stage comes back to it. `ignored_keys` load with a notice giving the reason.
    """

    def objections(self, ctx: StepContext) -> Sequence[str]:  # noqa: ARG002
        """Why `approve` must refuse for now. `--skip-preflight` overrules them."""
        return ()

    def retest(self, ctx: StepContext, inside: ScratchTree) -> Done | None:  # noqa: ARG002
        """Run the step's tests on a trial merge, and raise `Fail` if they fail.

        A step that runs no tests returns None. Durable calls are not to be made here.
        """
        return None

    def execute(self, ctx: StepContext) -> Done:
        """Do the work, or raise `Park`, `Halt` or `Fail`.

        After any stop or crash this runs again from the top, and the context's durable calls
        return what they returned before.
        """
        raise NotImplementedError
