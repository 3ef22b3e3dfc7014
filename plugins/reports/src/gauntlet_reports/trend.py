"""Metrics of how well runs go, for one run or for several together."""

from collections import Counter
from typing import Any

import attrs

from gauntlet import events
from gauntlet.audit import read_audit
from gauntlet.findings import read_findings, read_ledgers
from gauntlet.spend import RunSpend, Spend
from gauntlet_reports.figures import cost_per, ratio


@attrs.frozen
class Metrics:
    counts: Counter[str] = attrs.Factory(Counter)
    in_phases: Spend = attrs.Factory(Spend)

    @classmethod
    def of(cls, run_spend: RunSpend) -> "Metrics":
        run, (in_phases, phases) = run_spend.run, _in_phases(run_spend)
        counts = Counter(rounds=sum(ledger.rounds for ledger in read_ledgers(run).values()))
        history = (event for each in (run, *run.children().values()) for event in each.history())
        counts.update(phases=phases, test_loops=sum(isinstance(e, events.Routed) for e in history))
        for each in read_findings(run):
            counts.update(
                findings=1,
                triaged=int(each.verdict is not None),
                legitimate=int(each.verdict == "legitimate"),
                fixes=len(each.entry.fixed_in) if each.entry.confirmation else 0,
                confirmed=int(each.entry.status == "fixed"),
            )
        for row in read_audit(run.folder):
            if row.step_id is not None:
                by_model = row.source == "llm" and not row.cached
                counts.update(tool_calls=1, model_calls=int(by_model))
        return cls(counts, in_phases)

    def __add__(self, other: "Metrics") -> "Metrics":
        return Metrics(self.counts + other.counts, self.in_phases + other.in_phases)

    def as_json(self) -> dict[str, Any]:
        counts = self.counts
        return {
            **{key: counts[key] for key in ("rounds", "findings", "fixes", "phases", "tool_calls")},
            "findings_per_round": ratio(counts["findings"], counts["rounds"]),
            "legitimate_share": ratio(counts["legitimate"], counts["triaged"]),
            "fix_survival": ratio(counts["confirmed"], counts["fixes"]),
            "test_loops": counts["test_loops"],
            "judge_model_rate": ratio(counts["model_calls"], counts["tool_calls"]),
            "cost_per_phase_usd": cost_per(self.in_phases, counts["phases"]),
        }


def _in_phases(run_spend: RunSpend) -> tuple[Spend, int]:
    """The spend of the steps in loops, and the number of phases that have started."""
    looped = {s.key: s.label for _, s in run_spend.run.all_steps() if s.label and s.attempts}
    spent = (turn.spend for turn in run_spend.turns if turn.step in looped)
    return sum(spent, Spend()), len(set(looped.values()))
