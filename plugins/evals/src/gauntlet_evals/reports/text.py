"""Results for a terminal."""

from collections.abc import Iterator, Sequence

from gauntlet import display_path, one_line, printable
from gauntlet.formatting import format_table
from gauntlet.grading import Citation, GradedWork
from gauntlet_evals.reports import formatting as fmt
from gauntlet_evals.results.actions import actions
from gauntlet_evals.results.comparison import Comparison
from gauntlet_evals.results.records import Trial
from gauntlet_evals.results.statistics import Share
from gauntlet_evals.results.store import Cycle
from gauntlet_evals.results.summary import Summary, chose
from gauntlet_evals.reviews.reports import findings_text, reviewers_text

_SHOWN_CYCLES = 10


def report(summary: Summary) -> Iterator[str]:
    tallies = summary.tallies
    names = list(map(summary.label, tallies))
    yield f"{summary.name}, cycle {summary.cycle.number}: {one_line(summary.case.task, 100)}"
    if summary.scripted:
        yield fmt.SCRIPTED
    yield from format_table(list(_presets(summary)))
    yield from reviewers_text([summary])
    criteria = [
        [each.id, *(_share(tally.by_criterion[each.id]) for tally in tallies)]
        for each in summary.case.criteria
    ]
    yield from format_table([["Criterion", *names], *criteria])
    choices = [[name, *(_share(chose(t, name)) for t in tallies)] for name in summary.products]
    if summary.case.preference:
        yield f"\n{one_line(summary.case.preference.question)}"
    yield from format_table([["Chose", *names], *choices])
    if len(summary.cycles) > 1 and summary.case.graded:
        yield from format_table(list(_over_cycles(summary)))
    for action in actions(tallies):
        trials = [trial for _, trial in action.trials]
        yield f"\n{action.title} in {len(trials)} trials. {action.advice}"
        yield from (f"  - {one_line(example)}" for example in action.examples)
        yield f"  {fmt.some(trials)}"
        cycle, first = action.trials[0]
        option = "" if cycle == summary.cycle.number else f" --cycle {cycle}"
        yield f"  gauntlet eval show {summary.name} {first}{option}"


def overview(summaries: Sequence[Summary]) -> Iterator[str]:
    rows = [
        [
            fmt.mark_scripted(summary.name, tally),
            str(summary.cycle.number),
            summary.label(tally),
            _share(tally.passes),
            fmt.interval(tally.passes),
            ", ".join(f"{name} {share.count}" for name, share in tally.choices.items()),
            fmt.remarks(tally),
        ]
        for summary in summaries
        for tally in summary.tallies
    ]
    yield from format_table([["Case", "Cycle", "Preset", "Passed", "95% interval", "Chose"], *rows])


def comparison(compared: Comparison) -> Iterator[str]:
    yield " against ".join(compared.labels)
    if compared.a.scripted or compared.b.scripted:
        yield fmt.SCRIPTED
    yield from format_table(setting_rows(compared))
    for remark in filter(None, (fmt.settings_remark(compared), fmt.criteria_remark(compared))):
        yield f"\n{remark}"
    yield from format_table(outcome_rows(compared))
    yield from omissions(compared)


def setting_rows(compared: Comparison) -> list[list[str]]:
    rows = ([key, *fmt.differing(*sides)] for key, sides in compared.settings.items())
    return [["Set differently", *compared.labels], *rows]


def outcome_rows(compared: Comparison) -> list[list[str]]:
    sides = (compared.a, compared.b)
    measures = (
        [c.measure, _share(c.a), _share(c.b), fmt.gap(c), fmt.conclusion(compared, c)]
        for c in compared.contrasts
    )
    return [
        ["Outcome", *compared.labels, "Gap (95% interval)"],
        *measures,
        ["cost of a run", *(fmt.dollars(side.run_cost) for side in sides)],
        ["time of a run", *(fmt.seconds(side.mean_seconds) for side in sides)],
    ]


def omissions(compared: Comparison) -> Iterator[str]:
    for label, side in zip(compared.labels, (compared.a, compared.b), strict=True):
        if remarks := fmt.remarks(side):
            yield f"{label}: {remarks}"


def trial_details(cycle: Cycle, trial: Trial, evidence: GradedWork) -> Iterator[str]:
    yield f"{trial.id} of cycle {cycle.number}: {fmt.verdict_of(trial)}"
    yield f"Execution: {trial.execution.status}. {one_line(fmt.outcome_of(trial), 1000)}".strip()
    if trial.scripted:
        yield fmt.SCRIPTED
    for ruling in trial.rulings:
        yield f"\n{ruling.criterion} {'passed' if ruling.passed else 'failed'}"
        yield from _reasons(ruling.reasoning, ruling.citations)
        if ruling.output is not None:
            yield from (f"  | {line}" for line in printable(ruling.output).splitlines())
        elif ruling.missing:
            yield f"  Missing: {one_line(ruling.missing, 2000)}"
        yield from (f"  Also noticed: {one_line(each, 2000)}" for each in ruling.observations)
    if trial.review:
        yield from findings_text(trial.review)
    if choice := trial.choice:
        yield f"\nChose {choice.product or 'neither'}"
        yield from _reasons(choice.reasoning, choice.citations)
    visits = [[event.id, url] for event in evidence.trace for url in event.web]
    yield from format_table([["Event", "Web"], *visits])
    yield f"\nDiff, trace and transcripts: {display_path(cycle.trial_folder(trial))}"
    if trial.execution.workspace:
        yield f"Workspace (kept until the next cycle): {trial.execution.workspace}"


def _reasons(reasoning: str, citations: list[Citation]) -> Iterator[str]:
    yield f"  {one_line(reasoning, 2000)}"
    yield from (f"  > {one_line(c.ref)}: {one_line(c.quote)}" for c in citations)


def _presets(summary: Summary) -> Iterator[list[str]]:
    k, rated = summary.k, bool(summary.case.graded)
    rates = ["Passed", "95% interval", f"pass^{k}"] if rated else ["Judged"]
    yield ["Preset", *rates, "Cost/run", "Time/run", "Judging cost"]
    for tally in summary.tallies:
        passes = tally.passes
        rates = [_share(passes), fmt.interval(passes), fmt.percent(passes.all_of(k))]
        yield [
            summary.label(tally),
            *(rates if rated else [str(len(tally.findings))]),
            fmt.dollars(tally.run_cost),
            fmt.seconds(tally.mean_seconds),
            fmt.dollars(tally.judging_cost),
            fmt.remarks(tally),
        ]


def _over_cycles(summary: Summary) -> Iterator[list[str]]:
    presets = [tally.preset for tally in summary.tallies]
    passes = {(p, t.cycle.number): t.passes for p in presets for t in summary.history[p]}
    yield ["Cycle", "Started", *presets]
    for cycle in summary.cycles[-_SHOWN_CYCLES:]:
        shares = (passes.get((preset, cycle.number), Share(0, 0)) for preset in presets)
        remark = fmt.cycle_remarks(summary, cycle, presets)
        yield [str(cycle.number), cycle.head.started[:10], *map(_share, shares), remark]


def _share(share: Share) -> str:
    return f"{fmt.fraction(share)} {fmt.percent(share.rate)}" if share.total else fmt.NO_VALUE
