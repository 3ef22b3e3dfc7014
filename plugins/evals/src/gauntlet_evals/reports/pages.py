"""The console's pages: every case, one case, and one trial with its evidence."""

from pathlib import Path

from flask import Blueprint, Response, abort, g, render_template, request, send_file

from gauntlet import GauntletError
from gauntlet_evals.case import case_names
from gauntlet_evals.reports.html import HELPERS
from gauntlet_evals.results.records import Trial
from gauntlet_evals.results.store import Cycle, Results, names_with_results
from gauntlet_evals.results.summary import Summary
from gauntlet_evals.trial.job import DIFF, TRACE, read_evidence

_EVENTS_PER_PAGE = 200
_PACKAGE = Path(__file__).parents[1]

pages = Blueprint(
    "evals", __name__, template_folder=_PACKAGE / "templates", static_folder=_PACKAGE / "static"
)


pages.context_processor(lambda: HELPERS)


@pages.get("/")
def index() -> str:
    with_results = names_with_results(g.project)
    summaries, problems = [], {}
    for name in with_results:
        try:
            summary = Summary.of(Results(g.project, name))
            _ = [tally.trials for tally in summary.tallies]
        except GauntletError as error:
            problems[name] = str(error)
        else:
            summaries.append(summary)
    unrun = [name for name in case_names(g.project) if name not in with_results]
    return render_template("evals/index.html", summaries=summaries, problems=problems, unrun=unrun)


@pages.get("/cases/<name>")
def case(name: str) -> str:
    cycle, results = _cycle(name, request.args.get("cycle", type=int)), Results(g.project, name)
    summary = Summary.of(results, cycle.number)
    return render_template("evals/case.html", summary=summary, latest=results.numbers[-1])


@pages.get("/cases/<name>/<int:number>/<trial_id>")
def trial(name: str, number: int, trial_id: str) -> str:
    cycle, found = _trial(name, number, trial_id)
    evidence = read_evidence(cycle.trial_folder(found))
    paths = {path: index for index, path in enumerate(evidence.files, 1)}
    page = max(request.args.get("page", 1, type=int), 1)

    def link(kind: str, ref: str) -> str:
        if kind == "diff":
            return f"#file-{paths.get(ref)}"
        wanted = (int(ref.removeprefix("E")) - 1) // _EVENTS_PER_PAGE + 1
        return f"#{ref}" if wanted == page else f"?page={wanted}#{ref}"

    citations = [citation for ruling in found.rulings for citation in ruling.citations]
    return render_template(
        "evals/trial.html",
        name=name,
        cycle=cycle,
        trial=found,
        evidence=evidence,
        events=evidence.trace[(page - 1) * _EVENTS_PER_PAGE : page * _EVENTS_PER_PAGE],
        page=page,
        has_more=len(evidence.trace) > page * _EVENTS_PER_PAGE,
        citations=citations + (found.choice.citations if found.choice else []),
        link=link,
    )


@pages.get(f'/cases/<name>/<int:number>/<trial_id>/<any("{DIFF}", "{TRACE}"):file>')
def raw(name: str, number: int, trial_id: str, file: str) -> Response:
    cycle, found = _trial(name, number, trial_id)
    path = cycle.trial_folder(found) / file
    return send_file(path, "text/plain") if path.is_file() else abort(404, "It has no evidence.")


def _cycle(name: str, number: int | None) -> Cycle:
    results = Results(g.project, name) if name in names_with_results(g.project) else None
    if results is None or number not in (None, *results.numbers):
        abort(404, f"{name!r} has no such results.")
    return results.cycle(number)


def _trial(name: str, number: int, trial_id: str) -> tuple[Cycle, Trial]:
    cycle = _cycle(name, number)
    return cycle, cycle.trials.get(trial_id) or abort(404, f"There is no trial {trial_id!r}.")
