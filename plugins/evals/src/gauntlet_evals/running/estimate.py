"""For `eval run --estimate`: the agent calls that a cycle would make, and their likely cost."""

from collections.abc import Iterator
from statistics import fmean

import attrs

from gauntlet import Project
from gauntlet.formatting import format_table, plural
from gauntlet_evals.case import Case, load_case
from gauntlet_evals.reports import formatting as fmt
from gauntlet_evals.results.records import Trial
from gauntlet_evals.results.store import Results
from gauntlet_evals.results.summary import Cost, Summary
from gauntlet_evals.running.planning import Planner, chosen_presets, is_due, pipeline_of
from gauntlet_evals.running.selection import Selection

_NOT_COUNTED = "Retries, and the models that check an agent's tool calls, are not counted."
_VARIES = (
    "For a pipeline or a review, take this as a lower bound: each role counts once, but phases, "
    "rounds and findings add calls. A role that is not needed, such as triage, makes none."
)


@attrs.define
class _Row:
    """The work of one preset on a case or a set. `past_costs` are of its latest judged trials."""

    trials: int = 0
    agent_calls: int = 0
    judge_calls: int = 0
    varies: bool = False
    past_costs: list[Cost] = attrs.Factory(list)

    @property
    def cost(self) -> Cost:
        known = [cost.usd for cost in self.past_costs if cost.usd is not None]
        partial = not known or any(cost.partial for cost in self.past_costs)
        return Cost(fmean(known) * self.trials if known else None, partial, self.trials)


@attrs.frozen
class CallEstimate:
    """`rows` are by name and preset. `resumed` names the cases whose cycle would be continued."""

    rows: dict[tuple[str, str], _Row]
    resumed: list[str]

    @property
    def table(self) -> list[list[str]]:
        heading = ["Name", "Preset", "Trials", "Agent calls", "Judge calls"]
        rows = (
            [*key, *map(str, (row.trials, row.agent_calls, row.judge_calls)), fmt.dollars(row.cost)]
            for key, row in self.rows.items()
        )
        return [[*heading, "Cost, going by past trials"], *rows]

    @property
    def caveats(self) -> list[str]:
        return [_NOT_COUNTED, _VARIES] if self._varies else [_NOT_COUNTED]

    @property
    def total(self) -> str:
        trials = plural(sum(row.trials for row in self.rows.values()), "trial")
        calls = plural(sum(row.agent_calls + row.judge_calls for row in self.rows.values()), "call")
        if self._varies:
            return f"Plan for at least {calls} to agents and judges, in {trials}."
        return f"This would make about {calls} to agents and judges, in {trials}."

    @property
    def _varies(self) -> bool:
        return any(row.varies for row in self.rows.values())

    def lines(self) -> Iterator[str]:
        yield from format_table(self.table)
        yield from ("", *self.caveats, f"Nothing was run. {self.total}")


def estimate(project: Project, selection: Selection, *, new_cycle: bool, due: bool) -> CallEstimate:
    resumed = []
    rows: dict[tuple[str, str], _Row] = {}
    for name, wanted in selection.cases.items():
        file, results = load_case(project, name), Results(project, name)
        if due and not is_due(file, results):
            continue
        remaining = Planner(project, file, results, local=False).remaining(wanted)
        if remaining and not new_cycle:
            resumed.append(name)
        history = Summary.of(results).history if results.numbers else {}
        subject = file.case.set if file.case.set and file.case.set in selection.sets else name
        for preset in chosen_presets(file.case.presets, wanted):
            trials = [Trial(preset=preset.id, number=n + 1) for n in range(preset.runs)]
            if remaining and not new_cycle:
                trials = [trial for trial in remaining if trial.preset == preset.id]
            row = rows.setdefault((subject, preset.id), _Row())
            to_run = sum(trial.execution.status == "pending" for trial in trials)
            row.trials += len(trials)
            pipeline = pipeline_of(project, file, preset)
            row.agent_calls += to_run * (len(pipeline.requirements.agents) if pipeline else 1)
            row.judge_calls += len(trials) * _judge_calls(file.case)
            row.varies |= pipeline is not None
            past = (trial for tally in history.get(preset.id, [])[-1:] for trial in tally.trials)
            row.past_costs += [Cost.of(trial.spends) for trial in past if trial.findings]
    return CallEstimate(rows, resumed)


def _judge_calls(case: Case) -> int:
    if case.review:
        return 1 if case.review.bug else 0
    return sum(1 for each in case.criteria if each.rubric) + (1 if case.preference else 0)
