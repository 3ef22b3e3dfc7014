"""The self-contained HTML report, and the template helpers that the console's pages also use."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from gauntlet import printable, read_text
from gauntlet_evals.reports import formatting as fmt, set_text
from gauntlet_evals.reports.closing import closing_sentence
from gauntlet_evals.results.actions import actions
from gauntlet_evals.results.comparison import default_comparisons
from gauntlet_evals.results.set_comparison import Contest
from gauntlet_evals.results.sets import SetSummary
from gauntlet_evals.results.summary import Summary, chose

HELPERS: dict[str, Any] = {
    "fmt": fmt,
    "actions": actions,
    "comparisons": default_comparisons,
    "chose": chose,
}

_STYLES = Path(__file__).parents[1] / "static"


def standalone(summaries: Sequence[Summary], case_set: SetSummary | None = None) -> str:
    templates = Environment(
        loader=PackageLoader("gauntlet_evals"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style = "".join(read_text(_STYLES / name) for name in ("standalone.css", "evals.css"))
    page = templates.get_template("evals/standalone.html")
    overview = case_set and {
        "name": case_set.name,
        "is_scripted": case_set.scripted,
        "tables": [set_text.preset_rows(case_set), set_text.gap_rows(case_set)],
        "sentences": [*set_text.warnings(case_set), closing_sentence(Contest.of(case_set))],
    }
    return printable(page.render(HELPERS, summaries=summaries, case_set=overview, style=style))
