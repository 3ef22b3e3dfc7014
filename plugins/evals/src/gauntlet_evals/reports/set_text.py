"""The results of a set, for a terminal."""

from collections.abc import Iterator

from gauntlet.formatting import format_table, plural
from gauntlet_evals.reports import formatting as fmt
from gauntlet_evals.reports.closing import closing_sentence
from gauntlet_evals.results.set_comparison import Contest, SetComparison
from gauntlet_evals.results.sets import SetSummary, SetTally
from gauntlet_evals.results.summary import Summary
from gauntlet_evals.reviews.reports import reviewers_text


def report(summary: SetSummary) -> Iterator[str]:
    yield f"{summary.name}: a set of {plural(len(summary.summaries) + len(summary.unrun), 'case')}"
    if summary.scripted:
        yield fmt.SCRIPTED
    yield from format_table(case_rows(summary))
    yield from format_table(preset_rows(summary))
    yield from reviewers_text(summary.summaries)
    yield from format_table(gap_rows(summary))
    yield from (f"\n{warning}" for warning in warnings(summary))
    yield f"\n{closing_sentence(Contest.of(summary))}"


def case_rows(summary: SetSummary) -> list[list[str]]:
    rows = [["Case", "Cycle", *(preset.label for preset in summary.presets)]]
    for case in summary.summaries:
        tallies = (preset.tallies.get(case.name) for preset in summary.presets)
        cells = (fmt.fraction(tally.passes) if tally else fmt.NO_VALUE for tally in tallies)
        rows.append([case.name, str(case.cycle.number), *cells, case_remarks(case)])
    return rows


def case_remarks(case: Summary) -> str:
    return "; ".join(
        f"{case.label(tally)}: {fmt.remarks(tally) or 'an older cycle'}"
        for tally in case.tallies
        if fmt.remarks(tally) or tally.cycle is not case.cycle
    )


def preset_rows(summary: SetSummary) -> list[list[str]]:
    heading = ["Preset", "Cases", "Pass rate", "95% interval", "Cost/run", "Cost/pass", "Time/run"]
    rows = (
        [
            preset.label,
            str(len(preset.rates)),
            fmt.percent(preset.rate.value),
            fmt.interval(preset.rate),
            fmt.dollars(preset.run_cost),
            fmt.dollars(preset.pass_cost),
            fmt.seconds(preset.mean_seconds),
            fmt.remarks(preset),
        ]
        for preset in summary.presets
    )
    return [heading, *rows]


def gap_rows(summary: SetSummary) -> list[list[str]]:
    rows = (
        [f"{each.b.label} minus {each.a.label}", str(len(each.pairs)), _gap(each), _finding(each)]
        for each in Contest.of(summary).comparisons
    )
    return [["Paired by case", "Cases", "Gap (95% interval)"], *rows]


def warnings(summary: SetSummary) -> Iterator[str]:
    if summary.unrun:
        yield f"Not run: {fmt.some(summary.unrun)}."
    for preset in summary.presets:
        older = (each.name for each in summary.summaries if _is_older(each, preset))
        if names := fmt.some(list(older)):
            yield f"{preset.label} has results from an older cycle in: {names}."
        if mixed := preset.mixed_settings:
            yield f"{preset.label} was not set the same way in all cases: {fmt.some(mixed)}."


def _is_older(case: Summary, preset: SetTally) -> bool:
    return case.name in preset.tallies and preset.tallies[case.name].cycle is not case.cycle


def contest(found: Contest) -> Iterator[str]:
    for each in found.comparisons:
        yield from ("", *_comparison(each))
    yield f"\n{closing_sentence(found)}"


def title(compared: SetComparison) -> str:
    cases = plural(len(compared.pairs), "case")
    return f"{compared.a.label} against {compared.b.label}, paired over {cases}"


def _comparison(compared: SetComparison) -> Iterator[str]:
    yield title(compared)
    if compared.a.scripted or compared.b.scripted:
        yield fmt.SCRIPTED
    yield from format_table(setting_rows(compared))
    yield f"\n{fmt.settings_remark(compared)}"
    yield from format_table(differing_case_rows(compared))
    yield from format_table(outcome_rows(compared))
    yield from omissions(compared)


def setting_rows(compared: SetComparison) -> list[list[str]]:
    rows = (
        [key, *(fmt.differing(*values[0]) if len(values) == 1 else ["varies by case"] * 2)]
        for key, values in compared.settings.items()
    )
    return [["Set differently", compared.a.label, compared.b.label], *rows]


def differing_case_rows(compared: SetComparison) -> list[list[str]]:
    rows = (
        [name, *map(fmt.percent, rates)]
        for name, rates in compared.pairs.items()
        if rates[0] != rates[1]
    )
    return [["Cases that differ", compared.a.label, compared.b.label], *rows]


def outcome_rows(compared: SetComparison) -> list[list[str]]:
    rates = (fmt.percent(rate.value) for rate in compared.rates)
    return [
        ["Outcome", compared.a.label, compared.b.label, "Gap (95% interval)"],
        ["pass rate", *rates, _gap(compared), _finding(compared)],
        ["cost of a run", *(fmt.dollars(side.run_cost) for side in compared.sides)],
        ["time of a run", *(fmt.seconds(side.mean_seconds) for side in compared.sides)],
    ]


def omissions(compared: SetComparison) -> Iterator[str]:
    for side in (compared.a, compared.b):
        if remarks := fmt.remarks(side):
            yield f"{side.label}: {remarks}"
    cases = ((name, compared.by_case[name]) for name in compared.pairs)
    if changed := [name for name, each in cases if each.a.standard != each.b.standard]:
        yield f"The criteria differ, so only the shared ones count, in: {fmt.some(changed)}."
    if compared.unpaired:
        yield f"Left out, as both sides were not judged alike: {fmt.some(compared.unpaired)}."


def _gap(compared: SetComparison) -> str:
    return fmt.points(compared.gap.value, compared.gap.interval)


def _finding(compared: SetComparison) -> str:
    match compared.finding:
        case "higher" | "lower":
            return f"{compared.b.label} is {compared.finding}"
        case "close":
            return "within 10 points of each other"
        case "too_few":
            return "too few cases to tell"
    return "no case was judged on both sides"
