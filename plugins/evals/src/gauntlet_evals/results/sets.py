"""The results of a set of cases, added up by preset. Each case counts once."""

from collections import Counter
from functools import cached_property
from statistics import fmean

import attrs

from gauntlet import GauntletError, Project
from gauntlet_evals.case import cases_in_set
from gauntlet_evals.results.across_cases import Mean
from gauntlet_evals.results.records import Trial
from gauntlet_evals.results.statistics import Share
from gauntlet_evals.results.store import Results
from gauntlet_evals.results.summary import Cost, Summary, Tally

# The settings that make a preset what it is. The others, such as the task, belong to a case.
_PRESET_SETTINGS = ("agent", "pipeline", "skill", "MCP server")


@attrs.frozen(slots=False, eq=False)
class SetTally:
    """The results of one preset, by the name of the case."""

    label: str
    tallies: dict[str, Tally]

    @cached_property
    def rates(self) -> dict[str, float]:
        """The pass rate of each case that has one."""
        rates = ((name, tally.passes.rate) for name, tally in self.tallies.items())
        return {name: rate for name, rate in rates if rate is not None}

    @property
    def rate(self) -> Mean:
        return Mean(list(self.rates.values()))

    @property
    def passes(self) -> Share:
        shares = [tally.passes for tally in self.tallies.values()]
        return Share(sum(each.count for each in shares), sum(each.total for each in shares))

    @property
    def run_cost(self) -> Cost:
        costs = [tally.run_cost for tally in self.tallies.values() if tally.worked]
        known = [cost.usd for cost in costs if cost.usd is not None]
        return Cost(fmean(known) if known else None, any(cost.partial for cost in costs), 1)

    @property
    def pass_cost(self) -> Cost:
        """The cost of a run, divided by the pass rate. It has no amount if nothing passed."""
        cost, rate = self.only(list(self.rates)).run_cost, self.rate.value
        return attrs.evolve(cost, usd=cost.usd / rate if cost.usd is not None and rate else None)

    @property
    def mean_seconds(self) -> float | None:
        means = (tally.mean_seconds for tally in self.tallies.values())
        known = [each for each in means if each is not None]
        return fmean(known) if known else None

    @property
    def trials(self) -> list[Trial]:
        return [trial for tally in self.tallies.values() for trial in tally.trials]

    @property
    def statuses(self) -> Counter[str]:
        return Counter(trial.execution.status for trial in self.trials)

    @property
    def unjudged(self) -> int:
        return sum(tally.unjudged for tally in self.tallies.values())

    @property
    def kept_verdicts(self) -> int:
        return sum(tally.kept_verdicts for tally in self.tallies.values())

    @property
    def is_rated(self) -> bool:
        return any(tally.is_rated for tally in self.tallies.values())

    @property
    def scripted(self) -> bool:
        return any(tally.scripted for tally in self.tallies.values())

    @property
    def mixed_settings(self) -> list[str]:
        """The preset's settings that were not the same in all cases."""
        settings = list(map(_preset_settings, self.tallies.values()))
        keys = dict.fromkeys(key for each in settings for key in each)
        return [key for key in keys if len({each.get(key) for each in settings}) > 1]

    def only(self, cases: list[str]) -> "SetTally":
        return SetTally(self.label, {name: self.tallies[name] for name in cases})


@attrs.frozen(slots=False)
class SetSummary:
    """`summaries` are of the set's cases that have results, and `unrun` names the others."""

    name: str
    summaries: list[Summary]
    unrun: list[str]

    @classmethod
    def of(cls, project: Project, name: str, cycle: int | None = None) -> "SetSummary":
        summaries, unrun = [], []
        for results in (Results(project, case) for case in cases_in_set(project, name)):
            if results.has(cycle):
                summaries.append(Summary.of(results, cycle))
            else:
                unrun.append(results.name)
        if not summaries:
            missing = f"cycle {cycle}" if cycle else "results"
            raise GauntletError(f"{name!r} has no {missing}; run `gauntlet eval run {name}`")
        return cls(name, summaries, unrun)

    @cached_property
    def presets(self) -> list[SetTally]:
        """The latest results of each preset."""
        found: dict[str, dict[str, Tally]] = {}
        for summary in self.summaries:
            for tally in summary.tallies:
                found.setdefault(tally.preset, {})[summary.name] = tally
        return [SetTally(preset, tallies) for preset, tallies in found.items()]

    @property
    def scripted(self) -> bool:
        return any(preset.scripted for preset in self.presets)


def _preset_settings(tally: Tally) -> dict[str, str]:
    settings = tally.conditions.run | (tally.conditions.profiles or {})
    if tally.cycle.head.case.review:
        # The pipeline of a review contains the case's task, so only its name can be compared.
        settings["pipeline"] = settings["pipeline"].partition(" ")[0]
    return {key: value for key, value in settings.items() if key.startswith(_PRESET_SETTINGS)}
