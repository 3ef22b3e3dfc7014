"""The addresses of the pages, for the templates that the HTML report also uses."""

from flask import url_for

from gauntlet_evals.results.summary import Tally


class Links:
    def case(self, name: str, cycle: int) -> str:
        return url_for("evals.case", name=name, cycle=cycle)

    def trial(self, name: str, cycle: int, trial_id: str) -> str:
        return url_for("evals.trial", name=name, number=cycle, trial_id=trial_id)

    def criterion(self, name: str, tally: Tally, criterion: str) -> str:
        return url_for(
            "evals.criterion",
            name=name,
            number=tally.cycle.number,
            preset=tally.preset,
            criterion_id=criterion,
        )

    def comparison(self, name: str, a: str, b: str) -> str:
        return url_for("evals.compare", name=name, a=a, b=b)
