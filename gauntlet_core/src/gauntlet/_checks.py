"""What `gauntlet doctor` is told."""

from typing import Literal, Self

import attrs


@attrs.frozen
class Check:
    """One thing that was looked at. A `blocker` would stop a run, and a `warning` would not."""

    status: Literal["ok", "warning", "blocker"]
    subject: str
    finding: str
    remedy: str | None = None

    @classmethod
    def blocked_by(cls, subject: str, problem: object) -> Self:
        """From a message in Gauntlet's usual form: the problem, a semicolon, and its remedy."""
        finding, _, remedy = str(problem).rpartition("; ")
        return cls("blocker", subject, finding or remedy, remedy if finding else "mend that")
