"""Formats figures and verdicts for both the text and the HTML reports."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from math import copysign

from gauntlet import one_line
from gauntlet.formatting import NO_VALUE as NO_VALUE, format_duration, plural as plural
from gauntlet_evals.results.across_cases import Mean
from gauntlet_evals.results.comparison import Comparison, Contrast, changed_settings
from gauntlet_evals.results.records import Trial
from gauntlet_evals.results.set_comparison import SetComparison
from gauntlet_evals.results.sets import SetTally
from gauntlet_evals.results.statistics import Share
from gauntlet_evals.results.store import Cycle
from gauntlet_evals.results.summary import NEITHER, Cost, Summary, Tally
from gauntlet_evals.reviews.figures import Estimate

SCRIPTED = "Scripted agents were used. They do not call a model."

_UNRECORDED = (
    "Not recorded: which model an alias or a CLI's default stood for, the CLIs' versions, and the "
    "rest of the config."
)
_SETTING_WIDTH = 40
_SHOWN_NAMES = 8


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


def interval(share: Share | Mean | Estimate) -> str:
    return " to ".join(map(percent, share.interval)) if share.interval else NO_VALUE


def dollars(cost: Cost) -> str:
    if cost.usd is None:
        return "unknown" if cost.partial else NO_VALUE
    amount = f"${cost.usd:.3f}" if 0 < cost.usd < 0.1 else f"${cost.usd:,.2f}"
    return f"{amount} + unknown" if cost.partial else amount


def some(names: Sequence[str]) -> str:
    shown, more = ", ".join(names[:_SHOWN_NAMES]), len(names) - _SHOWN_NAMES
    return f"{shown} and {more} more" if more > 0 else shown


def seconds(amount: float | None) -> str:
    return NO_VALUE if amount is None else format_duration(amount)


def left_out(tally: Tally | SetTally) -> str:
    """Describe the trials that the pass rate does not include."""
    counts = {
        "pending": tally.statuses["pending"],
        "could not run": tally.statuses["error"],
        "not judged": tally.unjudged,
    }
    return ", ".join(f"{count} {why}" for why, count in counts.items() if count)


def remarks(tally: Tally | SetTally) -> str:
    """What a reader must know beside the pass rate."""
    return ", ".join(filter(None, (left_out(tally), kept_verdicts(tally))))


def kept_verdicts(tally: Tally | SetTally) -> str:
    count = tally.kept_verdicts
    return f"{count} kept an earlier verdict, as judging again failed" if count else ""


def cycle_remarks(summary: Summary, cycle: Cycle, presets: Iterable[str]) -> str:
    """Why the pass rates of a cycle may differ from those around it."""
    parts = ["judged by other criteria"] if summary.has_other_criteria(cycle) else []
    changed = dict.fromkeys(key for p in presets for key in changed_settings(summary, cycle, p))
    if changed:
        parts.append(f"changed: {', '.join(changed)}")
    return "; ".join(parts)


def verdict_of(trial: Trial) -> str:
    if trial.passed is not None:
        return "passed" if trial.passed else "failed"
    if trial.findings:
        return "judged"
    return "unjudged" if trial.execution.can_be_judged else trial.execution.status


def outcome_of(trial: Trial) -> str:
    parts = []
    if review := trial.review:
        raised = f"{plural(len(review.findings), 'finding')}, {len(review.kept)} after triage"
        parts.append(trial.rulings[0].reasoning if trial.rulings else raised)
    elif unmet := [ruling.criterion for ruling in trial.rulings if not ruling.passed]:
        parts.append(f"not met: {', '.join(unmet)}")
    if trial.choice:
        parts.append(f"chose {trial.choice.product or NEITHER}")
    if detail := trial.execution.detail:
        parts.append(f"the run stopped: {detail}" if trial.execution.can_be_judged else detail)
    if trial.judging and trial.judging.detail:
        parts.append(f"judging: {trial.judging.detail}")
    if trial.rejudging:
        parts.append(f"judging again failed, so the verdict is older: {trial.rejudging.detail}")
    return "; ".join(parts)


def differing(a: str | None, b: str | None) -> list[str]:
    """Two values of a setting, shortened so that the place where they differ still shows."""
    texts = [a or NO_VALUE, b or NO_VALUE]
    same = next((i for i, (x, y) in enumerate(zip_longest(*texts)) if x != y), 0)
    if same > _SETTING_WIDTH // 2 and max(map(len, texts)) > _SETTING_WIDTH:
        texts = [f"…{text[same - _SETTING_WIDTH // 4 :]}" for text in texts]
    return [one_line(text, _SETTING_WIDTH) for text in texts]


def settings_remark(compared: Comparison | SetComparison) -> str:
    """What the list of differing settings cannot show. No two sides are known to be the same."""
    if isinstance(compared, SetComparison) and not compared.by_case:
        return "The two sides share no case, so their settings cannot be compared."
    if not compared.has_all_settings:
        return (
            "An older Gauntlet stored some of these results, so the agents' other settings, and "
            f"the models that check tool calls, cannot be compared. {_UNRECORDED}"
        )
    return _UNRECORDED if compared.settings else f"No recorded setting differs. {_UNRECORDED}"


def criteria_remark(compared: Comparison) -> str:
    if compared.a.standard == compared.b.standard:
        return ""
    if compared.shared_criteria:
        return "The criteria differ, so both sides are measured only by those that they share."
    return "The two sides share no criterion, so their pass rates cannot be compared."


def gap(contrast: Contrast) -> str:
    return points(contrast.difference, contrast.interval)


def points(difference: float | None, bounds: tuple[float, float] | None) -> str:
    if difference is None or bounds is None:
        return NO_VALUE
    low, high = map(_points, bounds)
    return f"{100 * difference:+z.0f} points ({low} to {high})"


def _points(bound: float) -> str:
    """Rounding never hides which side of zero a bound is on."""
    return f"{copysign(max(abs(100 * bound), 1), bound):+.0f}" if bound else "0"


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
