"""The stored form of a cycle and its trials. Later formats may only add keys with defaults."""

import json
from typing import Literal

import attrs

from gauntlet import digest
from gauntlet.grading import Citation, CriterionResult
from gauntlet_evals.case import Case, Preset

FORMAT = 1


@attrs.frozen(kw_only=True)
class Spend:
    """`cost_usd` is None if unknown. If `unpriced`, it leaves out an agent that has no price."""

    cost_usd: float | None = None
    unpriced: bool = False
    tokens: int = 0
    seconds: float = 0
    scripted: bool = False


@attrs.frozen(kw_only=True)
class Execution:
    """How the agent's run ended, which is no verdict.

    A run that `stopped`, on a time-out or on failing tests, is judged as it stands. One that met an
    `error` never had its chance, and one that is `pending` can be resumed. `tree` is the git tree
    that it left.
    """

    status: Literal["completed", "stopped", "error", "pending"]
    detail: str = ""
    spend: Spend = Spend()
    tree: str | None = None
    workspace: str | None = None

    @property
    def can_be_judged(self) -> bool:
        return self.status in ("completed", "stopped")


@attrs.frozen(kw_only=True)
class Choice:
    """The product that the agent chose, or None for neither."""

    citations: list[Citation]
    reasoning: str
    product: str | None


@attrs.frozen(kw_only=True)
class Findings:
    rulings: list[CriterionResult] = attrs.Factory(list)
    choice: Choice | None = None


@attrs.frozen(kw_only=True)
class Judging:
    """`basis` names the terms on which it was done, and `round` counts the trial's judgings."""

    status: Literal["judged", "failed", "pending"]
    basis: str
    round: int
    detail: str = ""
    findings: Findings = Findings()
    spend: Spend = Spend()


@attrs.frozen(kw_only=True)
class Trial:
    preset: str
    number: int
    execution: Execution = Execution(status="pending")
    judging: Judging | None = None

    @property
    def id(self) -> str:
        return f"{self.preset}-{self.number}"

    @property
    def findings(self) -> Findings | None:
        return self.judging.findings if self.judging and self.judging.status == "judged" else None

    @property
    def passed(self) -> bool | None:
        """None until it is judged, and for a case that only records a preference."""
        rulings = self.findings.rulings if self.findings else []
        return all(ruling.passed for ruling in rulings) if rulings else None

    @property
    def is_pending(self) -> bool:
        unjudged = self.judging is None or self.judging.status == "pending"
        return self.execution.status == "pending" or (self.execution.can_be_judged and unjudged)


@attrs.frozen(kw_only=True)
class Conditions:
    """What a preset's trials started from, and what they were `run` and `judged` with."""

    commit: str
    source: str
    run: dict[str, str]
    judged: dict[str, str]

    @property
    def basis(self) -> str:
        return digest(json.dumps(self.judged, sort_keys=True))[-12:]


@attrs.frozen(kw_only=True)
class CycleHead:
    """`conditions` has the presets that take part."""

    format: int
    uid: str
    started: str
    case: Case
    conditions: dict[str, Conditions]

    @property
    def presets(self) -> list[Preset]:
        return [preset for preset in self.case.presets if preset.id in self.conditions]
