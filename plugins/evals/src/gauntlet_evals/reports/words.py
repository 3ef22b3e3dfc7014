"""Figures and findings in words, the same in a terminal and on a page."""

from gauntlet.formatting import NO_VALUE as NO_VALUE, format_duration
from gauntlet_evals.results.comparison import Comparison, Contrast
from gauntlet_evals.results.records import Trial
from gauntlet_evals.results.statistics import Share
from gauntlet_evals.results.summary import NEITHER, Cost, Tally

SCRIPTED = "Scripted agents, with no model behind them, took part."


def percent(rate: float | None) -> str:
    """Only all is 100%, and only none is 0%."""
    if rate is None:
        return NO_VALUE
    return f"{min(max(rate, 0.01), 0.99) if 0 < rate < 1 else rate:.0%}"


def fraction(share: Share) -> str:
    return f"{share.count}/{share.total}" if share.total else NO_VALUE


def interval(share: Share) -> str:
    return " to ".join(map(percent, share.interval)) if share.interval else NO_VALUE


def dollars(cost: Cost) -> str:
    if cost.usd is None:
        return "unknown" if cost.partial else NO_VALUE
    return f"${cost.usd:,.{3 if 0 < cost.usd < 0.1 else 2}f}{' or more' * cost.partial}"


def seconds(amount: float | None) -> str:
    return NO_VALUE if amount is None else format_duration(amount)


def left_out(tally: Tally) -> str:
    """The trials that are not in the denominator."""
    counts = {
        "pending": tally.statuses["pending"],
        "could not run": tally.statuses["error"],
        "not judged": tally.unjudged,
    }
    return ", ".join(f"{count} {why}" for why, count in counts.items() if count)


def verdict_of(trial: Trial) -> str:
    if trial.passed is not None:
        return "passed" if trial.passed else "failed"
    if trial.findings:
        return "judged"
    return "unjudged" if trial.execution.can_be_judged else trial.execution.status


def outcome_of(trial: Trial) -> str:
    findings, execution = trial.findings, trial.execution
    unmet = (
        [ruling.criterion for ruling in findings.rulings if not ruling.passed] if findings else []
    )
    remarks = (
        unmet and f"not met: {', '.join(unmet)}",
        findings and findings.choice and f"chose {findings.choice.product or NEITHER}",
        f"{'the run stopped: ' * execution.can_be_judged}{execution.detail}"
        * bool(execution.detail),
        trial.judging and trial.judging.detail and f"judging: {trial.judging.detail}",
    )
    return "; ".join(remark for remark in remarks if isinstance(remark, str) and remark)


def gap(contrast: Contrast) -> str:
    if contrast.difference is None or contrast.interval is None:
        return NO_VALUE
    low, high = (f"{100 * bound:+z.0f}" for bound in contrast.interval)
    return f"{100 * contrast.difference:+z.0f} points ({low} to {high})"


def conclusion(comparison: Comparison, contrast: Contrast) -> str:
    p = "p < 0.001" if (contrast.p_value or 0) < 0.001 else f"p = {contrast.p_value:.2g}"
    match contrast.finding:
        case "higher" | "lower":
            return f"{comparison.labels[1]} is {contrast.finding} ({p})"
        case "close":
            return "within 10 points of each other"
        case "too_few":
            advice = f"; a gap this size needs about {contrast.needed} runs of each"
            return f"the sample is too small to tell{advice * bool(contrast.needed)}"
    return "nothing is judged on one side"
