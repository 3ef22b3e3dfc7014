"""Times, sums and agents' text, as people read them."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import zip_longest

from gauntlet import Run, StepState, Usage, one_line

NOTHING = "\N{EN DASH}"

_MARKUP = re.compile(
    r"(?P<code>(?<!`)`[^`|]+`(?!`))|(?P<mention>(?<!\w)@(?=\w))|[\\`*\[\]<>|&~#]|\b_|_\b"
)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60:02}m"
    return f"{minutes}m {rest:02}s" if minutes else f"{seconds:.{int(seconds < 10)}f}s"


def clock_time(moment: datetime) -> str:
    return f"{moment.astimezone():%a %H:%M %Z}"


def dollars(cost: float) -> str:
    """A fraction of a cent does not show as nothing."""
    return f"${cost:,.{4 if 0 < cost < 0.01 else 2}f}"


def spend(usage: Usage) -> str:
    cost = "cost unknown" if usage.cost_usd is None else dollars(usage.cost_usd)
    return f"{cost}, {usage.input_tokens + usage.output_tokens:,} tokens"


def run_spend(run: Run) -> str:
    """The total, which says so where it leaves out an agent whose cost is unknown."""
    state = run.state
    if not state.totals.input_tokens and state.totals.cost_usd is None:
        return "no spend reported"
    unpriced = [name for name, u in state.usage.items() if u.input_tokens and u.cost_usd is None]
    partial = unpriced and state.totals.cost_usd is not None
    return spend(state.totals) + (f" (no cost known for {', '.join(unpriced)})" if partial else "")


def scripted_notice(run: Run) -> str | None:
    names = ", ".join(sorted(run.state.scripted))
    return f"Scripted agents, with no model behind them: {names}." if names else None


def step_name(step: StepState) -> str:
    """Such as `implement[0] P1`."""
    labelled = step.label and step.label != str(step.iteration)
    return f"{step.title} {step.label}" if labelled else step.title


def inert(text: str) -> str:
    """One line that Markdown shows as it is: no link, image, HTML, mention or emphasis."""

    def defuse(found: re.Match[str]) -> str:
        return found["code"] or ("@\N{ZERO WIDTH SPACE}" if found["mention"] else "\\" + found[0])

    return _MARKUP.sub(defuse, one_line(text, 1000))


def table(rows: list[list[str]]) -> Iterator[str]:
    """A blank line and aligned columns, or nothing if there is only the heading."""
    if len(rows) > 1:
        rows = [[one_line(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
        yield ""
        yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
