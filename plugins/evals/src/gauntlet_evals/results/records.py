"""The stored form of a cycle and its trials. Later formats may only add keys with defaults."""

import json
from typing import Literal

import attrs

from gauntlet import digest
from gauntlet.grading import Citation, CriterionResult
from gauntlet_evals.case import Case, Preset
from gauntlet_evals.reviews.records import ReviewScore

FORMAT = 1


@attrs.frozen(kw_only=True)
class Spend:
    """Cost, tokens and time.

    `cost_usd` is None if unknown. `unpriced` means that it omits an agent that has no price.
    """

    cost_usd: float | None = None
    unpriced: bool = False
    tokens: int = 0
    seconds: float = 0
    scripted: bool = False


@attrs.frozen(kw_only=True)
class Execution:
    """How the agent's run ended. This is separate from the verdict.

    A run that `stopped`, such as on a timeout or failing tests, is judged as it is. `error` means
    that the agent could not run. A `pending` run can be resumed. `tree` is the resulting git tree.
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
class Verdicts:
    rulings: list[CriterionResult] = attrs.Factory(list)
    choice: Choice | None = None
    review: ReviewScore | None = None


@attrs.frozen(kw_only=True)
class Judging:
    """One attempt to judge a trial.

    `basis` is a hash of the judging conditions, and `round` counts the attempts.
    """

    status: Literal["judged", "failed", "pending"]
    basis: str
    round: int
    detail: str = ""
    findings: Verdicts = Verdicts()
    spend: Spend = Spend()


@attrs.frozen(kw_only=True)
class Trial:
    """`rejudging` is a later attempt that gave no verdict, so that `judging` still stands."""

    preset: str
    number: int
    execution: Execution = Execution(status="pending")
    judging: Judging | None = None
    rejudging: Judging | None = None

    @property
    def id(self) -> str:
        return f"{self.preset}-{self.number}"

    @property
    def findings(self) -> Verdicts | None:
        return self.judging.findings if self.judging and self.judging.status == "judged" else None

    @property
    def passed(self) -> bool | None:
        """None until it is judged, and for a control or a case that only records a preference."""
        return all(ruling.passed for ruling in self.rulings) if self.rulings else None

    @property
    def spends(self) -> list[Spend]:
        if self.judging:
            return [self.execution.spend, self.judging.spend]
        return [self.execution.spend]

    @property
    def scripted(self) -> bool:
        return any(spend.scripted for spend in self.spends)

    @property
    def rulings(self) -> list[CriterionResult]:
        return self.findings.rulings if self.findings else []

    @property
    def choice(self) -> Choice | None:
        return self.findings.choice if self.findings else None

    @property
    def review(self) -> ReviewScore | None:
        return self.findings.review if self.findings else None

    @property
    def is_pending(self) -> bool:
        unjudged = self.judging is None or self.judging.status == "pending"
        return self.execution.status == "pending" or (self.execution.can_be_judged and unjudged)


@attrs.frozen(kw_only=True)
class Conditions:
    """A preset's starting commit and bundle, and its settings for running and for judging.

    `profiles` has the agent profiles' other settings. It is None if they were not recorded.
    """

    commit: str
    source: str
    run: dict[str, str]
    judged: dict[str, str]
    profiles: dict[str, str] | None = None

    @property
    def basis(self) -> str:
        return digest(json.dumps(self.judged, sort_keys=True))[-12:]


@attrs.frozen(kw_only=True)
class CycleHead:
    """The content of `cycle.json`. `conditions` has an entry for each preset in the cycle."""

    format: int
    uid: str
    started: str
    case: Case
    conditions: dict[str, Conditions]

    @property
    def presets(self) -> list[Preset]:
        return [preset for preset in self.case.presets if preset.id in self.conditions]
