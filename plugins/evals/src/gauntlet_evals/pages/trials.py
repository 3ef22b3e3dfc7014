"""The pages of trials: one with its evidence, and all of a preset's on one criterion."""

from contextlib import suppress

import attrs
from flask import Response, abort, g, render_template, request, send_file

from gauntlet import GauntletError
from gauntlet.findings import Location
from gauntlet.grading import Citation
from gauntlet_evals.case import load_case
from gauntlet_evals.pages.citations import MAX_CHARS, Exhibits
from gauntlet_evals.pages.links import Links
from gauntlet_evals.results.records import Trial
from gauntlet_evals.results.store import Cycle, Results, names_with_results
from gauntlet_evals.results.summary import Cost, Tally
from gauntlet_evals.reviews.patches import Patch
from gauntlet_evals.trial.job import read_evidence

_EVENTS_PER_PAGE = 200
_TRIALS_PER_PAGE = 25


class _Evidence:
    """A trial's evidence, and links into its page."""

    def __init__(self, name: str, cycle: Cycle, trial: Trial, page: int | None = None) -> None:
        """`page` is the page of the trial's trace that the links will be on, if they are on one."""
        citations = [citation for ruling in trial.rulings for citation in ruling.citations]
        citations += trial.choice.citations if trial.choice else []
        work = read_evidence(cycle.trial_folder(trial))
        if cycle.head.case.review:
            work = attrs.evolve(work, diff=_reviewed_change(name, cycle, trial))
        self.exhibits = Exhibits(work, citations)
        self._url = Links().trial(name, cycle.number, trial.id)
        self._page = page

    def citation_link(self, citation: Citation) -> tuple[str, str]:
        """The label and the address."""
        label, anchor = self.exhibits.target(citation)
        page = _page_of(citation.ref) if citation.kind == "trace" else self._page or 1
        return label, self._link(page, anchor)

    def line_link(self, location: str) -> str | None:
        """The address of a finding's first line, or else of its file, if the page has that."""
        place = Location.parse(location)
        if (exhibit := self.exhibits.files.get(place.path)) is None:
            return None
        first = (place.lines or [])[:1]
        lines = (each for each in exhibit.shown if each.sign != "-" and each.number in first)
        anchor = next((f"{exhibit.anchor}-{line.place}" for line in lines), exhibit.anchor)
        return self._link(self._page or 1, anchor)

    def event_link(self, event_id: str) -> str:
        return self._link(_page_of(event_id), event_id)

    def _link(self, page: int, anchor: str) -> str:
        return f"#{anchor}" if page == self._page else f"{self._url}?page={page}#{anchor}"


def trial(name: str, number: int, trial_id: str) -> str:
    cycle, found = _trial(name, number, trial_id)
    page = _requested_page()
    evidence = _Evidence(name, cycle, found, page)
    trace = evidence.exhibits.work.trace
    return render_template(
        "evals/trial.html",
        name=name,
        cycle=cycle,
        trial=found,
        cost=Cost.of([found.execution.spend]),
        evidence=evidence,
        events=trace[(page - 1) * _EVENTS_PER_PAGE : page * _EVENTS_PER_PAGE],
        page=page,
        has_more=len(trace) > page * _EVENTS_PER_PAGE,
        max_chars=MAX_CHARS,
    )


def criterion(name: str, number: int, preset: str, criterion_id: str) -> str:
    cycle = _cycle(name, number)
    found = next((each for each in cycle.head.case.graded if each.id == criterion_id), None)
    if found is None or preset not in cycle.head.conditions:
        abort(404, f"Cycle {number} has no such preset or criterion.")
    tally, page = Tally(cycle, preset), _requested_page()
    rulings = tally.rulings_on(criterion_id)
    shown = rulings[(page - 1) * _TRIALS_PER_PAGE : page * _TRIALS_PER_PAGE]
    return render_template(
        "evals/criterion.html",
        name=name,
        tally=tally,
        criterion=found,
        rulings=[(each, ruling, _Evidence(name, cycle, each)) for each, ruling in shown],
        page=page,
        has_more=len(rulings) > page * _TRIALS_PER_PAGE,
    )


def raw(name: str, number: int, trial_id: str, file: str) -> Response:
    cycle, found = _trial(name, number, trial_id)
    path = cycle.trial_folder(found) / file
    return send_file(path, "text/plain") if path.is_file() else abort(404, "It has no evidence.")


def _reviewed_change(name: str, cycle: Cycle, trial: Trial) -> str:
    """The case's patch, unless it has been changed or removed since the trial."""
    with suppress(GauntletError):
        file = load_case(g.project, name)
        if review := file.case.review:
            patch = Patch.load(g.project.root, review.change, file.node)
            if patch.hash == cycle.head.conditions[trial.preset].run.get("change"):
                return patch.content.decode(errors="replace")
    return ""


def _requested_page() -> int:
    return max(request.args.get("page", 1, type=int), 1)


def _page_of(event_id: str) -> int:
    return (int(event_id.removeprefix("E")) - 1) // _EVENTS_PER_PAGE + 1


def _cycle(name: str, number: int) -> Cycle:
    results = Results(g.project, name) if name in names_with_results(g.project) else None
    if results is None or number not in results.numbers:
        abort(404, f"{name!r} has no such results.")
    return results.cycle(number)


def _trial(name: str, number: int, trial_id: str) -> tuple[Cycle, Trial]:
    cycle = _cycle(name, number)
    return cycle, cycle.trials.get(trial_id) or abort(404, f"There is no trial {trial_id!r}.")
