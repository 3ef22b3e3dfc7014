"""The pages of results: the list, a set, a case, and a comparison."""

from typing import Any

from flask import abort, g, render_template, request

from gauntlet import GauntletError
from gauntlet_evals.case import case_names, cases_by_set, set_names
from gauntlet_evals.pages.subjects import Subject
from gauntlet_evals.results.comparison import comparisons
from gauntlet_evals.results.set_comparison import contests
from gauntlet_evals.results.sets import SetSummary
from gauntlet_evals.results.store import names_with_results
from gauntlet_evals.results.summary import Summary


def index() -> str:
    """Every set, and every case that is in none. One that cannot be read hides no other."""
    cards: dict[str, tuple[Subject, Summary | SetSummary | None]] = {}
    problems: dict[str, str] = {}

    def add(name: str) -> None:
        try:
            subject = Subject.named(g.project, name)
            cards[name] = subject, _summary(subject, None)
        except GauntletError as error:
            problems[name] = str(error)

    try:
        sets = cases_by_set(g.project)
    except GauntletError as error:
        sets, problems["The list of sets"] = {}, str(error)
    for name in sets:
        add(name)
    members = {case for name in cards for case in sets[name]}
    for name in sorted({*names_with_results(g.project), *case_names(g.project)} - members):
        add(name)
    return render_template("evals/index.html", cards=cards.values(), problems=problems)


def case(name: str) -> str:
    return _results_page(name, is_set=False)


def case_set(name: str) -> str:
    return _results_page(name, is_set=True)


def compare(name: str) -> tuple[str, int]:
    subject = Subject.named(g.project, name)
    summary = _summary(subject, None) or abort(404, f"{name!r} has no results.")
    sides = [request.args.get(side, "") for side in "ab"]
    sides, problem = sides if all(sides) else [], None
    found: list[Any] = []
    try:
        if isinstance(summary, SetSummary):
            found = contests(summary, sides)
        else:
            found = comparisons(summary, sides)
    except GauntletError as error:
        problem = str(error)
    page = render_template(
        "evals/compare.html",
        subject=subject,
        summary=summary,
        choices=_sides(summary),
        found=found,
        problem=problem,
    )
    return page, 400 if problem and sides else 200


def _sides(summary: Summary | SetSummary) -> dict[str, dict[str, str]]:
    """What can be compared, in groups: each side as `eval compare` takes it, with its label."""
    cases = summary.summaries if isinstance(summary, SetSummary) else [summary]
    cycles = [cycle for case in cases for cycle in case.cycles]
    groups = {"The latest results": {preset: preset for case in cases for preset in case.history}}
    for cycle in sorted(cycles, key=lambda cycle: -cycle.number):
        number = cycle.number
        group = groups.setdefault(f"Cycle {number}", {f"@{number}": f"All of cycle {number}"})
        group |= {
            f"{each.id}@{number}": f"{each.id}, cycle {number}" for each in cycle.head.presets
        }
    return groups


def _results_page(name: str, *, is_set: bool) -> str:
    subject, cycle = Subject.named(g.project, name), request.args.get("cycle", type=int)
    numbers = sorted({number for each in subject.cases for number in each.numbers})
    if subject.is_set != is_set or cycle not in (None, *numbers):
        abort(404, f"{name!r} has no such results.")
    return render_template(
        "evals/set.html" if is_set else "evals/case.html",
        subject=subject,
        summary=_summary(subject, cycle),
        cycle=cycle,
        numbers=numbers,
        sets=set_names(g.project),
    )


def _summary(subject: Subject, cycle: int | None) -> Summary | SetSummary | None:
    """The trials are read here, so that damage is found before a page is rendered."""
    if not subject.has(cycle):
        return None
    if subject.is_set:
        found = SetSummary.of(g.project, subject.name, cycle)
        _ = [preset.trials for preset in found.presets]
        return found
    summary = Summary.of(subject.cases[0], cycle)
    _ = [tally.trials for tally in summary.tallies]
    return summary
