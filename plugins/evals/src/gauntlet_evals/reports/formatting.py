"""Formats figures and verdicts for both the text and the HTML reports."""

from gauntlet.formatting import NO_VALUE as NO_VALUE, format_duration
from gauntlet_evals.results.comparison import Comparison, Contrast
from gauntlet_evals.results.records import Trial
from gauntlet_evals.results.statistics import Share
from gauntlet_evals.results.summary import NEITHER, Cost, Tally

SCRIPTED = "Scripted agents were used. They do not call a model."


def percent(rate: float | None) -> str:
    """Format a rate. Rounding never turns it into 0% or 100%."""
    if rate is None:
        return NO_VALUE
    if 0 < rate < 1:
        rate = min(max(rate, 0.01), 0.99)
    return f"{rate:.0%}"


def mark_scripted(name: str, tally: Tally) -> str:
    return f"{name} (scripted)" if tally.scripted else name


def fraction(share: Share) -> str:
    return f"{share.count}/{share.total}" if share.total else NO_VALUE


def interval(share: Share) -> str:
    return " to ".join(map(percent, share.interval)) if share.interval else NO_VALUE


def dollars(cost: Cost) -> str:
    if cost.usd is None:
        return "unknown" if cost.partial else NO_VALUE
    amount = f"${cost.usd:.3f}" if 0 < cost.usd < 0.1 else f"${cost.usd:,.2f}"
    return f"{amount} or more" if cost.partial else amount


def seconds(amount: float | None) -> str:
    return NO_VALUE if amount is None else format_duration(amount)


def left_out(tally: Tally) -> str:
    """Describe the trials that the pass rate does not include."""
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
    parts = []
    if unmet := [ruling.criterion for ruling in trial.rulings if not ruling.passed]:
        parts.append(f"not met: {', '.join(unmet)}")
    if trial.choice:
        parts.append(f"chose {trial.choice.product or NEITHER}")
    if detail := trial.execution.detail:
        parts.append(f"the run stopped: {detail}" if trial.execution.can_be_judged else detail)
    if trial.judging and trial.judging.detail:
        parts.append(f"judging: {trial.judging.detail}")
    return "; ".join(parts)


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
            return "the sample is too small to tell" + (advice if contrast.needed else "")
    return "one side has no judged trials"
