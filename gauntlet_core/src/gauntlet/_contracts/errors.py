"""The errors of commands, and the ways in which a step stops."""

import errno
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

# Every command loads this module, and `--help` needs no attrs class.
if TYPE_CHECKING:
    from gauntlet._contracts.findings import Finding

ParkReason = Literal[
    "waiting", "usage_limit", "usage_window", "artifact_invalid", "provider_unavailable"
]
HaltReason = Literal["timeout", "budget", "judge_deny", "adapter_error", "precondition"]
StopStatus = Literal["parked", "halted", "failed", "interrupted"]


class GauntletError(Exception):
    """An error that the user can fix. Its message is one line, and says how."""


def describe_error(error: Exception) -> str:
    """Return an error's message. A system error loses its number."""
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    place = f"{error.filename}: " if error.filename else ""
    return place + error.strerror + ("; free some space" if error.errno == errno.ENOSPC else "")


class Stop(Exception):
    """Base class of `Park`, `Halt` and `Fail`. A run can be resumed after any of them.

    `message` is one line for the user, `details` are further lines, and `evidence` is a file that
    explains more.
    """

    status: StopStatus
    reason: str | None = None

    def __init__(
        self, message: str, *, details: Iterable[str] = (), evidence: Path | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.details = tuple(details.splitlines() if isinstance(details, str) else details)
        self.evidence = evidence


class Park(Stop):
    """Raise this to make the run wait until it is resumed. The step keeps its durable calls.

    Use the reason `waiting` if no other applies. `until` is when the wait should be over. To wait
    for a person's decision, use `StepContext.ask` or `StepContext.approval` instead.
    """

    status = "parked"

    def __init__(
        self,
        reason: ParkReason,
        message: str,
        *,
        details: Iterable[str] = (),
        until: datetime | None = None,
    ) -> None:
        super().__init__(message, details=details)
        self.reason: str = _one_of(ParkReason, reason)
        self.until = until


class Halt(Stop):
    """Raise this when a step could not run, which is neither a pass nor a failure.

    The step keeps its durable calls. Use the reason `precondition` if no other applies.
    """

    status = "halted"

    def __init__(
        self,
        reason: HaltReason,
        message: str,
        *,
        details: Iterable[str] = (),
        evidence: Path | None = None,
    ) -> None:
        super().__init__(message, details=details, evidence=evidence)
        self.reason: str = _one_of(HaltReason, reason)


class Fail(Stop):
    """Raise this when a step ran and the work is not good enough.

    The step's `on_fail` applies, and a retry starts it from scratch. The message, `details` and
    `findings` reach the step that the failure is routed to. The next review cycle that runs also
    takes the `findings` up, as if a reviewer had raised them.
    """

    status = "failed"

    def __init__(
        self,
        message: str,
        *,
        reason: HaltReason = "adapter_error",
        details: Iterable[str] = (),
        evidence: Path | None = None,
        findings: Iterable["Finding"] = (),
    ) -> None:
        super().__init__(message, details=details, evidence=evidence)
        self.reason: str = _one_of(HaltReason, reason)
        self.findings: list[Finding] = list(findings)


def _one_of(reasons: object, reason: str) -> str:
    """Reject an unknown reason, such as a message that was passed in its place."""
    if reason not in get_args(reasons):
        raise ValueError(f"{reason!r} is no reason to stop; use {', '.join(get_args(reasons))}")
    return reason
