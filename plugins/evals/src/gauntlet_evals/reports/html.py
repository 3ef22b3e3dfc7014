"""The self-contained HTML report, and the template helpers that the console's pages also use."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from gauntlet import printable, read_text
from gauntlet_evals.reports import formatting as fmt
from gauntlet_evals.results.actions import actions
from gauntlet_evals.results.comparison import default_comparisons
from gauntlet_evals.results.summary import Summary, chose

HELPERS: dict[str, Any] = {
    "fmt": fmt,
    "actions": actions,
    "comparisons": default_comparisons,
    "chose": chose,
}

_STYLES = Path(__file__).parents[1] / "static"


def standalone(summaries: Sequence[Summary]) -> str:
    templates = Environment(
        loader=PackageLoader("gauntlet_evals"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style = "".join(read_text(_STYLES / name) for name in ("standalone.css", "evals.css"))
    page = templates.get_template("evals/standalone.html")
    return printable(page.render(HELPERS, summaries=summaries, style=style))
