"""The evidence for a gate: what a person needs to decide it, or to see how it was decided."""

from collections import defaultdict
from collections.abc import Iterator

import attrs

from gauntlet import Git, Run, StepState, Usage, events, read_text
from gauntlet.findings import LedgerEntry, read_ledgers
from gauntlet.gates import Cautions, ClauseEvidence, read_cautions, read_clauses
from gauntlet_console.evidence.diffs import Diff, diff_between


@attrs.frozen
class Finding:
    """A ledger `entry` of the review step `step`, with its `path` and `line` on the page."""

    step: str
    entry: LedgerEntry
    fixes: list[events.Committed]
    path: str
    line: int | None

    @property
    def anchor(self) -> str:
        return f"finding-{self.step}-{self.entry.id}"


@attrs.frozen
class Document:
    """A PRD or plan. `reviewed` is its text at the start of the review."""

    name: str
    text: str
    reviewed: str


@attrs.frozen(kw_only=True)
class Evidence:
    """The content of a gate's page. `fingerprint` is None unless the gate awaits a decision."""

    step: StepState
    fingerprint: str | None
    checks: list[StepState]
    cautions: Cautions
    clauses: list[ClauseEvidence]
    documents: list[Document]
    diff: Diff
    findings: list[Finding]
    questions: list[str]
    usage: Usage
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
    documents = [_document(run, name, steps, None if waits else head) for name in names]
    diff = diff_between(run.root, state.base_commit(step), head, run.document_paths)
    ledgers = read_ledgers(run, step)
    clauses = [read_clauses(run.step_folder(each.key)) for each in reversed(steps)]
    return Evidence(
        step=step,
        fingerprint=fingerprint,
        checks=[each for each in steps[:-1] if each.status != "pending"],
        cautions=read_cautions(run.step_folder(step.key)),
        clauses=next((each for each in clauses if each is not None), []),
        documents=documents,
        diff=diff,
        findings=[
            Finding(key, entry, _fixes(run, key, entry), *_locate(run, entry, diff, documents))
            for key, ledger in ledgers.items()
            for entry in sorted(ledger.entries.values(), key=lambda e: e.status != "open")
        ],
        questions=[question for ledger in ledgers.values() for question in ledger.questions],
        usage=sum((each.usage for each in steps), Usage()),
        decisions=decisions,
    )


def _fixes(run: Run, step: str, entry: LedgerEntry) -> list[events.Committed]:
    keys = [f"r{number}-fix" for number in entry.fixed_in]
    return [commit for commit in run.state.commits if commit.step == step and commit.key in keys]


def _document(run: Run, name: str, steps: list[StepState], head: str | None) -> Document:
    """Read a document at `head`. If that is None, read the user's copy, with any edits."""

    def at(revision: str) -> str | None:
        return Git(run.root).query("cat-file", "-p", f"{revision}:{run.state.start.folder}/{name}")

    if head is None and run.published(name).is_file():
        text = read_text(run.published(name)).removesuffix("\n")
    else:
        text = at(head or run.state.last_commit) or ""
    reviews = (each for each in steps if name in each.planned.reviews)
    starts = (a.start for each in reviews for a in each.attempts[each.first_attempt_of_pass :])
    start = next(starts, None)
    return Document(name, text, (start and at(start.treeish)) or text)


def _locate(
    run: Run, entry: LedgerEntry, diff: Diff, documents: list[Document]
) -> tuple[str, int | None]:
    """A finding's path and current line. The line is None if the page does not show it."""
    place, folder = entry.place, f"{run.state.start.folder}/"
    path = place.path.removeprefix(folder)
    document = next((each for each in documents if each.name == path), None)
    file = next((each for each in diff.files if each.path == path), None)
    if entry.misplaced or not (document or file):
        return path, None
    if not place.lines:
        return path, next(_lines_with(place.section, document.text if document else ""), None)
    # Fixes may have moved the line since the reviewed commit.
    line, full_path = place.lines[-1], folder + path if document else path
    changed = diff_between(run.root, entry.commit, diff.head, ()).files if entry.commit else []
    line = next((each.follow(line) for each in changed if each.path == full_path), line)
    is_shown = document or (file and any(each.new == line for each in file.lines))
    return path, line if is_shown else None


def _lines_with(section: str | None, text: str) -> Iterator[int]:
    """The numbers of the lines that mention `section`, headings first."""
    numbered = sorted(enumerate(text.split("\n"), 1), key=lambda each: each[1][:1] != "#")
    return (number for number, line in numbered if section and section in line.casefold())
