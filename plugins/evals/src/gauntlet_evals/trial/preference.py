"""Which product an agent chose."""

import attrs

from gauntlet import fenced, one_line
from gauntlet.grading import Grader
from gauntlet_evals.case import Preference
from gauntlet_evals.results.records import Choice


def choice_of(grader: Grader, preference: Preference) -> Choice:
    """A choice without evidence, or outside the options, is neither."""
    question = [fenced("The question", preference.question)]
    if preference.options:
        question.append(fenced("The options", "\n".join(preference.options)))
    answer = grader.ask("preference", "prompts/eval-preference.md", "\n\n".join(question), Choice)
    citations, named = grader.valid_citations(answer.citations), one_line(answer.product or "", 60)
    options = {option.casefold(): option for option in preference.options or [named]}
    product = options.get(named.casefold()) if citations else None
    return attrs.evolve(answer, citations=citations, product=product or None)
