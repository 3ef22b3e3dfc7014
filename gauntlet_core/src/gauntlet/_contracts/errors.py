"""The ways in which a command refuses and a step stops."""

import errno
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, get_args

# Every command loads this module, and `--help` needs no attrs class.
if TYPE_CHECKING:
    from gauntlet._contracts.findings import Finding

ParkReason = Literal[
    "waiting", "usage_limit", "usage_window", "artifact_invalid", "provider_unavailable"
]
HaltReason = Literal["timeout", "budget", "judge_deny", "adapter_error", "precondition"]
StopStatus = Literal["parked", "halted", "failed", "interrupted"]


class GauntletError(Exception):
    """A problem that a person can mend. The message is one line and names the remedy."""


def describe_error(error: Exception) -> str:
    """A system error without its number, and any other as it is."""
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    place = f"{error.filename}: " if error.filename else ""
    return place + error.strerror + ("; free some space" if error.errno == errno.ENOSPC else "")


class Stop(Exception):
    """Base of `Park`, `Halt` and `Fail`. Every stop can be resumed.

    `details` are further lines for the person; `evidence` is a file worth opening.
    """

    status: ClassVar[StopStatus]
    reason: str | None = None

    def __init__(
        self, message: str, *, details: Iterable[str] = (), evidence: Path | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.details = tuple(details.splitlines() if isinstance(details, str) else details)
        self.evidence = evidence


class Park(Stop):
    """The step waits until it is resumed. Its durable calls are kept.

    The reason `waiting` is for anything that has no reason of its own. To wait for a decision, use
    the step context's `ask` or `approval`.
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
        self.reason = _one_of(ParkReason, reason)
        self.until = until


class Halt(Stop):
    """The step could not run, which is neither a pass nor a failure. Its durable calls are kept.

    The reason is `timeout`, `budget`, `judge_deny`, `adapter_error` or else `precondition`.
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
        self.reason = _one_of(HaltReason, reason)


class Fail(Stop):
    """The step ran and the answer is no. `on_fail` applies, and a retry starts the step afresh.

    The message, `details` and `findings` reach the step that the failure is routed to. The next
    review cycle that runs also takes the `findings` up, as if a reviewer had raised them.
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
        self.reason = _one_of(HaltReason, reason)
        self.findings = list(findings)


def _one_of(reasons: object, reason: str) -> str:
    """Scripts read it as an enum, and a message is easily given in its place."""
    if reason not in get_args(reasons):
        raise ValueError(f"{reason!r} is no reason to stop; use {', '.join(get_args(reasons))}")
    return reason
