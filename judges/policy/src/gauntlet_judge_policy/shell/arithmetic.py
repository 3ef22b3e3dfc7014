"""Tracks the variables that arithmetic may assign, as in `(( n++ ))` or `$((n = 1))`."""

import re

import attrs

from gauntlet_judge_policy.effects import UNKNOWN
from gauntlet_judge_policy.limits import Budget
from gauntlet_judge_policy.shell.lexer import ANY_NUMBER
from gauntlet_judge_policy.shell.state import State

_ASSIGNED = re.compile(
    r"\b([A-Za-z_]\w*+)\s*+(?:(?:[-+*/%&|^]|<<|>>)?=(?![=~])|\+\+|--)|(?:\+\+|--)\s*+([A-Za-z_]\w*)"
)


@attrs.define
class Counters:
    """Arithmetic can hide in any word, so a name stays here for the rest of the tool call."""

    names: set[str] = attrs.Factory(set)

    def add(self, expression: str, state: State, budget: Budget) -> list[str]:
        """Return the names that `expression` may assign. A variable's value is arithmetic too."""
        text = ";".join((expression, *state.variables.values()))
        budget.spend_on(text)
        found = [before or after for before, after in _ASSIGNED.findall(text)]
        self.names.update(found)
        return found

    def blur(self, name: str, value: str) -> str:
        """Return what is still known of the variable `name`, which was last given `value`."""
        if name not in self.names:
            return value
        return ANY_NUMBER if value.isdigit() or value == ANY_NUMBER else UNKNOWN
