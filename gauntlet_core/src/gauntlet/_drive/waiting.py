"""The stops by which a step waits for the user."""

from collections.abc import Iterable

from gauntlet import events
from gauntlet._contracts.errors import Stop


class AwaitResponse(Stop):
    status, reason = "parked", "response"

    def __init__(self, key: str, question: str, details: Iterable[str]) -> None:
        super().__init__(question, details=details)
        self.key = key


class AwaitApproval(Stop):
    status, reason = "parked", "gate"

    def __init__(self, message: str, details: Iterable[str], documents: Iterable[str]) -> None:
        super().__init__(message, details=details)
        self.documents = list(documents)


class AwaitChild(Stop):
    """It stops the run as `stopped` has stopped the child with this `label`."""

    def __init__(self, label: str, stopped: events.Stopped, details: Iterable[str]) -> None:
        is_named = stopped.message.startswith(f"{label} ")
        super().__init__(
            stopped.message if is_named else f"{label}: {stopped.message}", details=details
        )
        self.label, self.until = label, stopped.until
        self.status, self.reason = stopped.status, stopped.reason
