"""Reports for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gauntlet import Usage, one_line
from gauntlet.formatting import (
    NO_VALUE,
    format_cost,
    format_duration,
    format_table,
    partly_judged_notice,
)
from gauntlet.spend import Spend

Json = Mapping[str, Any]

_SPEND_COLUMNS = ["Cost", "Input", "Cached", "Output", "Turns", "Time"]
_METRIC_COLUMNS = [
    "Findings/round",
    "Legitimate",
    "Fixes held",
    "Test loops",
    "Judge model",
    "Cost/phase",
]


def format_run(report: Json) -> str:
    totals = report["totals"]
    at_work = format_duration(totals["seconds"])
    waiting = format_duration(max(report["elapsed_s"] - totals["seconds"], 0))
    lines = [
        f"{report['slug']}: {report['run_status']} ({report['run_id']})",
        f"Cost: {_cost(totals)}. Time: {at_work} at work, and {waiting} waiting.",
    ]
    if scripted := report["scripted_agents"]:
        lines.append(
            one_line(f"Scripted agents, with no model behind them: {', '.join(scripted)}.")
        )
    if notice := partly_judged_notice(report["partly_judged_agents"]):
        lines.append(one_line(notice))
    for title, key in (("Step", "steps"), ("Profile", "profiles"), ("Activity", "activities")):
        lines += format_table(
            [[title, *_SPEND_COLUMNS], *([row["name"], *_spend(row)] for row in report[key])]
        )
    lines += _reviewers(report["reviewers"])
    if totals["unpriced_turns"] and not scripted:
        lines.append(
            "\nWhere an agent reports no cost, give its profile a `price` for later turns."
        )
    return "\n".join(lines)


def format_trend(report: Json) -> str:
    runs = report["runs"]
    rows = [
        [
            f"{run['slug']} (scripted)" if run["scripted_agents"] else run["slug"],
            run["started"][:10],
            run["run_status"],
            *_metrics(run),
            _cost(run["totals"]),
            str(run["rating"] or NO_VALUE),
        ]
        for run in runs
    ]
    if len(runs) > 1:
        rows.append(["All", "", "", *_metrics(report["overall"])])
    lines = [
        *format_table([["Run", "Started", "Status", *_METRIC_COLUMNS, "Cost", "Rating"], *rows]),
        *_reviewers(report["reviewers"]),
        *(f"\nLeft out: {one_line(problem)}" for problem in report["unreadable"]),
    ]
    return "\n".join(lines).lstrip("\n") or "There are no runs yet."


def _reviewers(rows: Sequence[Json]) -> Iterator[str]:
    counts = ("raised", "legitimate", "confirmed", "alone")
    cells = [
        [
            row["profile"],
            row["lens"] or NO_VALUE,
            *(str(row[key]) for key in counts),
            _cost(row),
            _unit_cost(row["cost_per_confirmed_usd"], row["confirmed"]),
        ]
        for row in rows
    ]
    return format_table(
        [["Reviewer", "Lens", *map(str.title, counts), "Cost", "Cost/confirmed"], *cells]
    )


def _spend(row: Json) -> list[str]:
    tokens = [f"{row['input_tokens']:,}", _percent(row["cache_share"]), f"{row['output_tokens']:,}"]
    agents = [_cost(row), *tokens, str(row["turns"])] if row["turns"] else [NO_VALUE] * 5
    return [*agents, format_duration(row["seconds"])]


def _metrics(row: Json) -> list[str]:
    per_round = row["findings_per_round"]
    return [
        NO_VALUE if per_round is None else f"{per_round:.1f}",
        _percent(row["legitimate_share"]),
        _percent(row["fix_survival"]),
        str(row["test_loops"]),
        _percent(row["judge_model_rate"]),
        _unit_cost(row["cost_per_phase_usd"], row["phases"]),
    ]


def _cost(row: Json) -> str:
    return Spend(Usage(cost_usd=row["cost_usd"]), unpriced=row["unpriced_turns"]).cost_text


def _unit_cost(cost: float | None, count: int) -> str:
    if not count:
        return NO_VALUE
    return "unknown" if cost is None else format_cost(cost)


def _percent(rate: float | None) -> str:
    return NO_VALUE if rate is None else f"{rate:.0%}"
