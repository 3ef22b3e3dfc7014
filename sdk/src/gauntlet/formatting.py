"""Formatting of times, costs, tables and untrusted text, as Gauntlet's own commands show them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from itertools import zip_longest
from typing import Any

from gauntlet import Run, StepState, Usage, one_line, printable

__all__ = [
    "NO_VALUE",
    "agents_notice",
    "as_on_a_terminal",
    "code_block",
    "escape_markdown",
    "format_cost",
    "format_duration",
    "format_run_usage",
    "format_table",
    "format_time",
    "format_tool_call",
    "format_usage",
    "partly_judged_notice",
    "plural",
    "sandbox_notice",
    "scripted_notice",
    "step_name",
]

NO_VALUE = "\N{EN DASH}"

_MARKUP = re.compile(
    r"(?P<code>(?<!`)`[^`|]+`(?!`))|(?P<mention>(?<!\w)@(?=\w))|[\\`*\[\]<>|&~#]"
    r"|(?<![^\W_])_|_(?![^\W_])"
)


def plural(count: int, noun: str) -> str:
    """Return a count with its noun, such as `1 step` or `2,000 steps`."""
    return f"{count} {noun}" if count == 1 else f"{count:,} {noun}s"


def format_duration(seconds: float) -> str:
    """Return a duration such as `3.2s`, `4m 05s` or `1h 20m`."""
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60:02}m"
    if minutes:
        return f"{minutes}m {rest:02}s"
    return f"{seconds:.1f}s" if seconds < 10 else f"{seconds:.0f}s"


def format_time(moment: datetime) -> str:
    """Return the weekday and time in the local time zone, such as `Mon 14:30 CET`."""
    return f"{moment.astimezone():%a %H:%M %Z}"


def format_cost(cost: float) -> str:
    """Return a cost in US dollars, such as `$1.25`. A cost under one cent gets four decimals."""
    return f"${cost:,.4f}" if 0 < cost < 0.01 else f"${cost:,.2f}"


def format_usage(usage: Usage) -> str:
    """Return a cost and a token count, such as `$1.25, 3,400 tokens`."""
    cost = "cost unknown" if usage.cost_usd is None else format_cost(usage.cost_usd)
    return f"{cost}, {usage.input_tokens + usage.output_tokens:,} tokens"


def format_run_usage(run: Run) -> str:
    """Return a run's total cost and tokens, and name any agent whose cost is unknown."""
    usage = run.usage()
    totals = sum(usage.values(), Usage())
    if not totals.input_tokens and totals.cost_usd is None:
        return "no spend reported"
    unpriced = [name for name, used in usage.items() if used.input_tokens and used.cost_usd is None]
    if unpriced and totals.cost_usd is not None:
        return f"{format_usage(totals)} (no cost known for {', '.join(unpriced)})"
    return format_usage(totals)


def format_tool_call(tool: str, tool_input: Mapping[str, Any]) -> str:
    """Return a tool's name and its main argument on one short line, such as `Bash pytest -q`."""
    arguments = (tool_input.get(key) for key in ("command", "file_path", "pattern", "path", "url"))
    return one_line(f"{tool} {next(filter(None, arguments), '')}", 100)


def as_on_a_terminal(output: str) -> str:
    """Of a line that was redrawn after carriage returns, keep only what was drawn last."""
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in output.split("\n"))


def scripted_notice(run: Run) -> str | None:
    """Return a sentence that names the run's scripted agents, or None if it has none."""
    names = ", ".join(run.scripted())
    return f"Scripted agents, with no model behind them: {names}." if names else None


def partly_judged_notice(profiles: Iterable[str]) -> str | None:
    """Return a sentence that names these partly judged agents, or None if there are none."""
    names = ", ".join(profiles)
    return (
        f"Partly judged agents, which may act before the judge is asked: {names}."
        if names
        else None
    )


def agents_notice(run: Run) -> str | None:
    """Return the notices about the run's scripted and partly judged agents, if it has any."""
    notices = scripted_notice(run), partly_judged_notice(run.partly_judged())
    return " ".join(filter(None, notices)) or None


def sandbox_notice(run: Run, sandboxes: Mapping[str, bool] | None = None) -> str:
    """Return a line that says whether the run's commands were confined, and if not, why not.

    To speak of only some of the run's drives, give their part of `run.state.sandboxes`.
    """
    state = run.state
    sandboxes = sandboxes or state.sandboxes
    confined = [summary for summary, confines in sandboxes.items() if confines]
    reasons = "; and ".join(summary for summary in sandboxes if summary not in confined)
    if not confined:
        return f"Sandbox: the work was not confined, as {reasons}."
    line = f"Sandbox: tests, set-up and git hooks ran confined ({'; '.join(confined)})"
    if reasons:
        return f"{line}, but not throughout, as {reasons}."
    if state.unconfined:
        line += f". The shell commands of {' and '.join(sorted(state.unconfined))} did not"
    if state.online:
        line += f". The commands of {' and '.join(sorted(state.online))} had the network"
    return f"{line}."


def step_name(step: StepState) -> str:
    """Return a step's display name, such as `implement[0] P1`."""
    labelled = step.label and step.label != str(step.iteration)
    return f"{step.title} {step.label}" if labelled else step.title


def escape_markdown(text: str) -> str:
    """Return untrusted text as one line of Markdown with no link, HTML, mention or emphasis.

    Code spans are kept. The text is cut at 1,000 characters.
    """

    def escape(found: re.Match[str]) -> str:
        return found["code"] or ("@\N{ZERO WIDTH SPACE}" if found["mention"] else "\\" + found[0])

    return _MARKUP.sub(escape, one_line(text, 1000))


def code_block(text: str, language: str = "") -> str:
    """Return untrusted text, line for line, in a Markdown code block that it cannot close."""
    text = printable(text).rstrip()
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def format_table(rows: list[list[str]]) -> Iterator[str]:
    """Yield a blank line, and then `rows` in aligned columns.

    The first row is the heading. Nothing is yielded if there is no other row.
    """
    if len(rows) > 1:
        rows = [[one_line(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
        yield ""
        yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
