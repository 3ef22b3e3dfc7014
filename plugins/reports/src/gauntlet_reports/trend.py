"""Measures of how well runs go, for one run or for several together."""

from collections import Counter
from typing import Any

import attrs

from gauntlet_reports.spend import Account, Spend, share
from gauntlet_runs.audit import decisions_in
from gauntlet_runs.findings import findings_of, ledger_of


@attrs.frozen
class Measures:
    counts: Counter[str] = attrs.Factory(Counter)
    in_phases: Spend = attrs.Factory(Spend)

    @classmethod
    def of(cls, account: Account) -> "Measures":
        run, (in_phases, phases) = account.run, account.in_phases
        ledgers = filter(None, (ledger_of(run, step) for step in run.state.steps))
        counts = Counter(rounds=sum(each["rounds"] for each in ledgers))
        counts.update(phases=phases, test_loops=account.routes)
        for each in findings_of(run):
            counts.update(
                findings=1,
                triaged=int(each.ruling is not None),
                legitimate=int(each.ruling == "legitimate"),
                fixes=each.fixes_checked,
                confirmed=int(each.is_confirmed),
            )
        for row in decisions_in(run.folder):
            if row["step_id"] is not None:
                by_model = row["source"] == "llm" and not row["cached"]
                counts.update(tool_calls=1, model_calls=int(by_model))
        return cls(counts, in_phases)

    def __add__(self, other: "Measures") -> "Measures":
        return Measures(self.counts + other.counts, self.in_phases + other.in_phases)

    def as_json(self) -> dict[str, Any]:
        counts = self.counts
        return {
            **{key: counts[key] for key in ("rounds", "findings", "fixes", "phases", "tool_calls")},
            "findings_per_round": share(counts["findings"], counts["rounds"]),
            "legitimate_share": share(counts["legitimate"], counts["triaged"]),
            "fix_survival": share(counts["confirmed"], counts["fixes"]),
            "test_loops": counts["test_loops"],
            "judge_model_rate": share(counts["model_calls"], counts["tool_calls"]),
            "cost_per_phase_usd": self.in_phases.each(counts["phases"]),
        }
