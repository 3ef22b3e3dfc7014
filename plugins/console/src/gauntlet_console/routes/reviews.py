"""The pages for a gate, for a whole run's evidence, and for a diff."""

from collections.abc import Callable, Iterator

from flask import Blueprint, abort, g, get_template_attribute, redirect, request, url_for
from markupsafe import Markup
from werkzeug import Response

from gauntlet import Git, Run, StepState
from gauntlet.status import RunEvidence
from gauntlet_console.evidence.diffs import Diff, diff_between
from gauntlet_console.evidence.findings import Document, finding_of
from gauntlet_console.evidence.gate import Evidence, awaited_run, awaited_step, evidence_at
from gauntlet_console.evidence.leads import leads_of
from gauntlet_console.evidence.markdown import render_for_review
from gauntlet_console.routes.pages import run_page
from gauntlet_console.routes.verbs import offered
from gauntlet_console.server.site import follow_step, is_active, open_run

# The rest of a diff is loaded as the user scrolls.
_INITIAL_LINES = 1000

reviews = Blueprint("reviews", __name__)


@reviews.get("/runs/<slug>/gate")
@reviews.get("/runs/<slug>/gate/<key>")
def gate(slug: str, key: str | None = None) -> Response | str:
    run = open_run(slug)
    step = follow_step(run, key) if key else awaited_step(run)
    if step is None or not step.attempts:
        return redirect(url_for("pages.run", slug=slug, run_id=request.args.get("run_id")))
    if step is awaited_step(run) and (child := awaited_run(run)) is not run:
        return redirect(url_for("reviews.gate", slug=child.slug))
    evidence = evidence_at(run, step)
    can_decide = evidence.fingerprint and is_active(run)
    return run_page(
        "gate",
        run,
        evidence=evidence,
        whole=RunEvidence(run),
        diff=evidence.diff,
        initial_parts=set(_initial_parts(evidence.diff, evidence)),
        rework_parts=set(_initial_parts(evidence.rework, None)) if evidence.rework else None,
        documents=[(each, _render_document(run, each, evidence)) for each in evidence.documents],
        actions=offered(g.project, run) if can_decide else {},
        drafts=_draft_keys(run),
    )


def _draft_keys(run: Run) -> list[str]:
    """The key of the decision's draft, and then those of the drafts that it takes over.

    Phases that wait at once have a draft each. What is left in that of a phase that has joined, or
    in the run's own, goes to the gate that is opened next.
    """
    whole, phase = run.parent() or run, run.state.start.parent
    left = [
        "decision",
        *(label for label in whole.state.joined if label not in whole.state.children),
    ]
    names = dict.fromkeys([phase.label, *left] if phase else left)
    return [f"{whole.slug} {whole.id} {name}" for name in names]


@reviews.get("/runs/<slug>/gate-check")
def gate_check(slug: str) -> str:
    """The only live part of a gate's page: a warning if the run has changed since it loaded."""
    changed = open_run(slug).fingerprint() != request.args.get("seen")
    again = url_for("reviews.gate", slug=slug, key=request.args.get("gate"))
    return str(get_template_attribute("console/decision.html", "staleness")(again, changed))


@reviews.get("/runs/<slug>/evidence")
def run_evidence(slug: str) -> str:
    run = open_run(slug)
    whole, joined = RunEvidence(run), run.joined_children()

    def joined_in(step: StepState) -> str | None:
        """The label of the phase, if this is one of the steps that merged it."""
        labels = (label for label, phase in joined.items() if step in phase.state.steps)
        return None if run.state.find_step(step.key) else next(labels, None)

    def owner(step: StepState) -> Run:
        return joined.get(joined_in(step) or "", run)

    findings = [finding_of(owner(step), step.key, entry) for step, entry in whole.findings]
    return run_page(
        "evidence",
        run,
        whole=whole,
        joined_in=joined_in,
        leads=[each for step in whole.checks for each in leads_of(owner(step), [step])],
        findings=sorted(findings, key=lambda finding: not finding.needs_attention),
    )


@reviews.get("/runs/<slug>/diff")
def diff(slug: str) -> str:
    """The whole diff of a run that is done takes the notes and comments that revise it."""
    run = open_run(slug)
    fingerprint, changes = run.fingerprint(), requested_diff(run)
    is_final = run.status == "done" and is_active(run) and not request.args
    return run_page(
        "diff",
        run,
        diff=changes,
        initial_parts=set(_initial_parts(changes, None)),
        revise=offered(g.project, run, optional=True).get("revise") if is_final else None,
        fingerprint=fingerprint,
        drafts=_draft_keys(run),
    )


@reviews.get("/runs/<slug>/diff/<int:file>/<int:part>")
def diff_part(slug: str, file: int, part: int) -> str:
    files = requested_diff(open_run(slug)).files
    if file >= len(files):
        abort(404, "The diff has no such file.")
    return str(get_template_attribute("console/changes.html", "lines")(files[file], part, {}, {}))


def requested_diff(run: Run) -> Diff:
    """The diff between `?from=` and `?to=`. The default is the whole run.

    The PRD and the plan are left out, unless `?documents=1` is given.
    """
    git = Git(run.root)

    def resolve(name: str, default: str) -> str:
        given = request.args.get(name) or default
        find = ("rev-parse", "-q", "--verify", "--end-of-options")
        kinds = ("commit", "tree") if given.isprintable() else ()
        found = (git.query(*find, f"{given}^{{{kind}}}") for kind in kinds)
        return next(filter(None, found), None) or abort(404, f"There is no commit {given!r}.")

    base, head = resolve("from", run.state.bases[-1]), resolve("to", run.state.last_commit)
    without = () if request.args.get("documents") else run.document_paths
    return diff_between(run.root, base, head, without)


def _initial_parts(diff: Diff, evidence: Evidence | None) -> Iterator[tuple[int, int]]:
    """The (file, part) indexes to render at once: the first parts, and those with findings."""
    lines_left = _INITIAL_LINES
    for index, file in enumerate(diff.files):
        cited = evidence.by_line(file.path) if evidence else {}
        for number in range(file.part_count):
            if lines_left > 0 or (cited and any(line.new in cited for line in file.part(number))):
                yield index, number
            lines_left -= len(file.part(number))


def _render_document(run: Run, document: Document, evidence: Evidence) -> Markup:
    card: Callable[..., Markup] = get_template_attribute("console/findings.html", "finding")
    here = {"slug": run.slug, "run_id": run.id}
    remarks = {
        line: Markup().join(card(finding, here) for finding in findings)
        for line, findings in evidence.by_line(document.name).items()
    }
    return render_for_review(document.text, document.reviewed, remarks)
