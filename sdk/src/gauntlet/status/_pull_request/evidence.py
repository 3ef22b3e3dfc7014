"""What was checked, and what each acceptance clause rests on."""

from collections import Counter
from collections.abc import Iterator

from gauntlet import StepState
from gauntlet.formatting import plural, sandbox_notice
from gauntlet.gates import ClauseEvidence
from gauntlet.status._pull_request.markup import Section, code, listed, sentence, text
from gauntlet.status._pull_request.work import Work

EVIDENCE = "Evidence"

_SUMMARISED_KINDS = ("tests", "review", "automatic approval")
_KINDS_WITH_CLAUSES = ("acceptance", "experiments")
_VISIBLE_ITEMS = 14


def evidence(work: Work) -> Section:
    """If some clauses will be folded away, those that lack evidence come first."""
    checks, clauses = list(_checks(work)), work.clauses
    if len(checks) + len(clauses) > _VISIBLE_ITEMS:
        clauses = sorted(clauses, key=lambda each: bool(each.tests) and not each.not_shown)
    return Section(EVIDENCE, items=[*checks, *map(_clause, clauses)], visible=_VISIBLE_ITEMS)


def was_confined(work: Work) -> bool:
    return all(work.sandboxes.values()) and not work.run.state.unconfined


def confinement(work: Work) -> str:
    _, _, notice = sandbox_notice(work.run, work.sandboxes).partition(": ")
    return f"**Sandbox:** {text(notice, 600)}"


def check_name(step: StepState) -> str:
    """Return a name such as `Experiments, P1`."""
    kind = step.evidence.kind.capitalize() if step.evidence else step.id
    return text(f"{kind}, {step.label}" if step.label else kind)


def _checks(work: Work) -> Iterator[str]:
    told_elsewhere = _SUMMARISED_KINDS + (_KINDS_WITH_CLAUSES if work.clauses else ())
    for step in work.checks_of("tests"):
        yield f"**Tests:** {sentence(step.note)}"
    for step in work.checks:
        if step.evidence and step.evidence.kind not in told_elsewhere:
            stage = f" in {code(step.planned.stage)}" if work.is_added(step) else ""
            yield f"**{check_name(step)}{stage}:** {sentence(step.note)}"
    if work.checks_of("review"):
        yield f"**Review by agents:** {_findings(work)}."
    if work.sandboxes and was_confined(work):
        yield confinement(work)


def _findings(work: Work) -> str:
    counts = Counter(entry.status for step, entry in work.findings if not step.planned.reviews)
    outcomes = ", ".join(f"{number} {status}" for status, number in counts.items())
    return f"{plural(counts.total(), 'finding')}: {outcomes}" if counts else "no findings"


def _clause(clause: ClauseEvidence) -> str:
    lines = [f"**{text(clause.id, 40)}** {sentence(clause.clause, 600)}"]
    if clause.tests:
        shown = f" Shown: {sentence('; '.join(clause.shown))}" if clause.shown else ""
        lines.append(f"Passed: {listed(list(map(code, clause.tests)))}.{shown}")
    else:
        lines.append("**Not verified:** no test was seen to pass for it.")
    if clause.not_shown:
        lines.append(f"**Not shown:** {sentence('; '.join(clause.not_shown), 600)}")
    return "\n  - ".join(lines)
