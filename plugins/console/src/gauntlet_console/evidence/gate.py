"""The evidence for a gate: what a person needs to decide it, or to see how it was decided."""

from collections import defaultdict

import attrs

from gauntlet import Git, Run, StepState, events, read_text
from gauntlet.findings import read_ledgers
from gauntlet.gates import Cautions, ClauseEvidence, read_cautions, read_clauses
from gauntlet.spend import RunSpend, Spend
from gauntlet_console.evidence.diffs import Diff, diff_between
from gauntlet_console.evidence.findings import Document, Finding, Placer, finding_of
from gauntlet_console.evidence.leads import Leads, leads_of


@attrs.frozen(kw_only=True)
class Evidence:
    """The content of a gate's page. `fingerprint` is None unless the gate awaits a decision.

    `rework` is what has changed since a person last sent the work back from here, if one has.
    `decisions` include those at the steps that led here.
    """

    step: StepState
    fingerprint: str | None
    checks: list[StepState]
    cautions: Cautions
    clauses: list[ClauseEvidence]
    leads: list[Leads]
    documents: list[Document]
    diff: Diff
    rework: Diff | None
    findings: list[Finding]
    questions: list[str]
    spend: Spend
    decisions: list[events.Decided]

    def by_line(self, path: str) -> dict[int, list[Finding]]:
        placed = defaultdict(list)
        for finding in self.findings:
            if finding.path == path and finding.line:
                placed[finding.line].append(finding)
        return placed

    @property
    def unplaced(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.line is None]


def awaited_run(run: Run) -> Run:
    """The child whose stop a run shows as its own, or else the run itself."""
    stop = run.state.stop
    return run.children().get(stop.child, run) if stop and stop.child else run


def awaited_step(run: Run) -> StepState | None:
    stop = run.state.stop
    waits = run.situation in ("parked_gate", "parked_for_response")
    return run.state.step(stop.step) if waits and stop and stop.step else None


def evidence_at(run: Run, step: StepState) -> Evidence:
    """Collect the evidence for a step that has started."""
    waits = awaited_step(run) is step
    # Taken before anything is read, so that a change in between refuses the decision.
    fingerprint = run.fingerprint() if waits else None
    state, steps = run.state, run.state.leading_to(step)
    last = step.attempts[-1]
    head = (last.end or last.start).treeish
    decisions = [decision for decision in state.decisions if decision.step == step.key]
    if step.status == "done" and decisions and decisions[-1].kind == "approve":
        head = decisions[-1].revision.treeish
        names = list(decisions[-1].documents)
    else:
        names = [*(state.stop.documents if waits and state.stop else ()), *step.planned.reviews]
    documents = [_document(run, name, steps, head, waits=waits) for name in names]
    diff = diff_between(run.root, state.base_commit(step), head, run.document_paths)
    ledgers = read_ledgers(run, step)
    clauses = [read_clauses(run.step_folder(each.key)) for each in reversed(steps)]
    latest_checks = {each.evidence.kind: each for each in steps if each.evidence}
    sent_back = [d for d in decisions if d.kind in ("reject", "respond") and d.at < last.started]
    seen = sent_back[-1].revision.treeish if sent_back else None
    placer = Placer(run, diff, documents)
    findings = [
        placer.place(finding_of(run, key, entry))
        for key, ledger in ledgers.items()
        for entry in ledger.entries.values()
    ]
    return Evidence(
        step=step,
        fingerprint=fingerprint,
        checks=[each for each in steps[:-1] if each.status != "pending"],
        cautions=read_cautions(run.step_folder(step.key)),
        clauses=next((each for each in clauses if each is not None), []),
        leads=list(leads_of(run, list(latest_checks.values()))),
        documents=documents,
        diff=diff,
        rework=diff_between(run.root, seen, head, ()) if seen else None,
        findings=sorted(findings, key=lambda finding: not finding.needs_attention),
        questions=[question for ledger in ledgers.values() for question in ledger.questions],
        spend=_spend_of(run, steps),
        decisions=[each for each in state.decisions if each.step in {s.key for s in steps}],
    )


def _document(run: Run, name: str, steps: list[StepState], head: str, *, waits: bool) -> Document:
    """Read a document at `head`. While the gate `waits`, read the user's copy, with any edits."""

    def at(revision: str) -> str | None:
        return Git(run.root).query("cat-file", "-p", f"{revision}:{run.state.start.folder}/{name}")

    text = committed = at(head) or ""
    if waits and run.published(name).is_file():
        text = read_text(run.published(name)).removesuffix("\n")
    reviews = (each for each in steps if name in each.planned.reviews)
    starts = (a.start for each in reviews for a in each.attempts[each.first_attempt_of_pass :])
    start = next(starts, None)
    return Document(name, text, committed, (start and at(start.treeish)) or text)


def _spend_of(run: Run, steps: list[StepState]) -> Spend:
    by_step = RunSpend.of(run).by_step
    return sum((by_step.get(step.key, Spend()) for step in steps), Spend())
