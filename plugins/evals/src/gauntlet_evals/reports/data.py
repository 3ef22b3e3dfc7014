"""Results as JSON. Fields are only ever added."""

from typing import Any

import attrs

from gauntlet_evals.reports.closing import closing_sentence
from gauntlet_evals.reports.formatting import verdict_of
from gauntlet_evals.results.actions import actions
from gauntlet_evals.results.comparison import Comparison
from gauntlet_evals.results.set_comparison import Contest, SetComparison
from gauntlet_evals.results.sets import SetSummary, SetTally
from gauntlet_evals.results.statistics import Share
from gauntlet_evals.results.summary import Summary, Tally
from gauntlet_evals.reviews.reports import reviewers_data

Json = dict[str, Any]

_SCHEMA_VERSION = 1
_LARGEST_K = 10
_STATUSES = ("completed", "stopped", "error", "pending")


def report(summary: Summary) -> Json:
    return {
        "schema_version": _SCHEMA_VERSION,
        "name": summary.name,
        "cycle": summary.cycle.number,
        "presets": list(map(_preset, summary.tallies)),
        "reviewers": reviewers_data([summary]),
        "cycles": [
            {
                "cycle": cycle.number,
                "started": cycle.head.started,
                "has_other_criteria": summary.has_other_criteria(cycle),
                "presets": [_preset(Tally(cycle, preset.id)) for preset in cycle.head.presets],
            }
            for cycle in summary.cycles
        ],
        "actions": [
            attrs.asdict(action) | {"trials": [{"cycle": c, "id": id_} for c, id_ in action.trials]}
            for action in actions(summary.tallies)
        ],
        "trials": [
            {
                "id": trial.id,
                "cycle": tally.cycle.number,
                "preset": trial.preset,
                "execution": trial.execution.status,
                "verdict": verdict_of(trial),
                "passed": trial.passed,
            }
            for tally in summary.tallies
            for trial in tally.trials
        ],
    }


def comparison(compared: Comparison) -> Json:
    return {
        "schema_version": _SCHEMA_VERSION,
        "a": _preset(compared.a),
        "b": _preset(compared.b),
        "settings": compared.settings,
        "has_all_settings": compared.has_all_settings,
        "measures": list(map(attrs.asdict, compared.contrasts)),
    }


def set_report(summary: SetSummary) -> Json:
    return {
        **contest(Contest.of(summary)),
        "set": summary.name,
        "unrun": summary.unrun,
        "reviewers": reviewers_data(summary.summaries),
        "cases": list(map(report, summary.summaries)),
    }


def contest(found: Contest) -> Json:
    return {
        "schema_version": _SCHEMA_VERSION,
        "presets": list(map(_set_preset, found.sides)),
        "comparisons": list(map(_set_comparison, found.comparisons)),
        "conclusion": closing_sentence(found),
    }


def _set_preset(tally: SetTally) -> Json:
    return {
        "id": tally.label,
        "cases": len(tally.rates),
        "judged": tally.passes.total,
        "passed": tally.passes.count,
        "pass_rate": tally.rate.value,
        "interval": tally.rate.interval,
        "execution": {status: tally.statuses[status] for status in _STATUSES},
        "unjudged": tally.unjudged,
        "run_cost_usd": tally.run_cost.usd,
        "pass_cost_usd": tally.pass_cost.usd,
        "cost_is_partial": tally.run_cost.partial,
        "mean_seconds": tally.mean_seconds,
        "mixed_settings": tally.mixed_settings,
        "scripted": tally.scripted,
    }


def _set_comparison(compared: SetComparison) -> Json:
    return {
        "a": compared.a.label,
        "b": compared.b.label,
        "settings": compared.settings,
        "has_all_settings": compared.has_all_settings,
        "pairs": compared.pairs,
        "unpaired": compared.unpaired,
        "finding": compared.finding,
        "difference": compared.gap.value,
        "interval": compared.gap.interval,
        "p_value": compared.gap.p_value,
        "significance": compared.significance,
        "needed": compared.needed,
    }


def _preset(tally: Tally) -> Json:
    passes, is_rated = tally.passes, tally.is_rated
    choices = [
        {"product": name, "count": share.count, "share": share.rate, "interval": share.interval}
        for name, share in tally.choices.items()
    ]
    return {
        "id": tally.preset,
        "cycle": tally.cycle.number,
        "planned": len(tally.trials),
        "runs": len(tally.ran),
        **_rate(passes),
        **({} if is_rated else {"judged": len(tally.findings), "passed": None}),
        "pass_k": {k: passes.all_of(k) for k in range(1, min(passes.total, _LARGEST_K) + 1)},
        "criteria": [{"id": id_, **_rate(share)} for id_, share in tally.by_criterion.items()],
        "preference": choices or None,
        "execution": {status: tally.statuses[status] for status in _STATUSES},
        "unjudged": tally.unjudged,
        "kept_verdicts": tally.kept_verdicts,
        "cost_usd": tally.cost.usd,
        "run_cost_usd": tally.run_cost.usd,
        "judging_cost_usd": tally.judging_cost.usd,
        "cost_is_partial": tally.cost.partial or tally.judging_cost.partial,
        "mean_seconds": tally.mean_seconds,
        "scripted": tally.scripted,
        "commit": tally.conditions.commit,
    }


def _rate(share: Share) -> Json:
    return {
        "judged": share.total,
        "passed": share.count,
        "pass_rate": share.rate,
        "interval": share.interval,
    }
