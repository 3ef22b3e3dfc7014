"""The console's pages for evals."""

from pathlib import Path

from flask import Blueprint

from gauntlet_evals.pages import results, running, trials
from gauntlet_evals.pages.links import Links
from gauntlet_evals.reports.html import HELPERS
from gauntlet_evals.trial.job import DIFF, TRACE

_PACKAGE = Path(__file__).parents[1]
_CYCLE = "/cases/<name>/<int:number>"

pages = Blueprint(
    "evals", __name__, template_folder=_PACKAGE / "templates", static_folder=_PACKAGE / "static"
)
pages.context_processor(lambda: HELPERS | {"links": Links()})

pages.get("/")(results.index)
pages.get("/sets/<name>")(results.case_set)
pages.get("/cases/<name>")(results.case)
pages.get("/compare/<name>")(results.compare)
pages.get(f"{_CYCLE}/<preset>/criteria/<criterion_id>")(trials.criterion)
pages.get(f"{_CYCLE}/<trial_id>")(trials.trial)
pages.get(f'{_CYCLE}/<trial_id>/<any("{DIFF}", "{TRACE}"):file>')(trials.raw)
pages.route("/run/<name>", methods=["GET", "POST"])(running.start)
pages.post("/stop/<name>")(running.stop)
