"""The self-contained HTML report, and the template helpers that the console's pages also use."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from gauntlet import printable, read_text
from gauntlet_evals.reports import formatting as fmt, set_text, text
from gauntlet_evals.reports.closing import closing_sentence
from gauntlet_evals.results.actions import actions
from gauntlet_evals.results.comparison import best_against_runner_up, default_comparisons
from gauntlet_evals.results.set_comparison import Contest
from gauntlet_evals.results.sets import SetSummary
from gauntlet_evals.results.summary import Summary, Tally, chose
from gauntlet_evals.reviews import reports as review_text
from gauntlet_evals.reviews.figures import figures

HELPERS: dict[str, Any] = {
    "fmt": fmt,
    "case_text": text,
    "set_text": set_text,
    "review_text": review_text,
    "actions": actions,
    "best_against_runner_up": best_against_runner_up,
    "chose": chose,
    "closing_sentence": closing_sentence,
    "comparisons": default_comparisons,
    "contest_of": Contest.of,
    "reviewers_of": figures,
}

_STYLES = Path(__file__).parents[1] / "static"


class _Anchors:
    """Links within the report. The console gives the same templates links to its pages."""

    def case(self, name: str, _cycle: int) -> str:
        return f"#{name}"

    def trial(self, name: str, _cycle: int, trial_id: str) -> str:
        return f"#{name}/{trial_id}"

    def criterion(self, name: str, tally: Tally, criterion: str) -> str:
        return f"#{name}/{tally.preset}/{criterion}"

    def comparison(self, name: str, a: str, b: str) -> None:
        """The report has no page for any other comparison."""


def standalone(summaries: Sequence[Summary], case_set: SetSummary | None = None) -> str:
    templates = Environment(
        loader=PackageLoader("gauntlet_evals"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style = "".join(read_text(_STYLES / name) for name in ("standalone.css", "evals.css"))
    page = templates.get_template("evals/standalone.html")
    return printable(
        page.render(HELPERS, summaries=summaries, case_set=case_set, style=style, links=_Anchors())
    )
