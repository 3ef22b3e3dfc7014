"""The pages that show the work itself: a gate, and a range of commits."""

from collections.abc import Callable, Iterator

from flask import Blueprint, abort, g, get_template_attribute, redirect, request, url_for
from markupsafe import Markup
from werkzeug import Response

from gauntlet import Git, Run
from gauntlet_console.evidence.diffs import Diff, diff_between
from gauntlet_console.evidence.gate import Document, Evidence, awaited_step, evidence_at
from gauntlet_console.evidence.prose import render_for_review
from gauntlet_console.routes.pages import run_page
from gauntlet_console.routes.verbs import offered
from gauntlet_console.server.site import find_step, is_active, open_run

# The rest of a diff is fetched as it is scrolled to.
_LINES_AT_FIRST = 1000

reviews = Blueprint("reviews", __name__)


@reviews.get("/runs/<slug>/gate")
@reviews.get("/runs/<slug>/gate/<key>")
def gate(slug: str, key: str | None = None) -> Response | str:
    run = open_run(slug)
    step = find_step(run, key) if key else awaited_step(run)
    if step is None or not step.attempts:
        return redirect(url_for("pages.run", slug=slug, run_id=request.args.get("run_id")))
    evidence = evidence_at(run, step)
    decides = evidence.fingerprint and is_active(run)
    return run_page(
        "gate",
        run,
        evidence=evidence,
        diff=evidence.diff,
        at_first=set(_parts_at_first(evidence.diff, evidence)),
        documents=[(each, _rendered(run, each, evidence)) for each in evidence.documents],
        actions=offered(g.project, run) if decides else {},
    )


@reviews.get("/runs/<slug>/gate-check")
def gate_check(slug: str) -> str:
    """All of a gate's page that is live. What a person is reading never changes under them."""
    changed = open_run(slug).fingerprint() != request.args.get("seen")
    return str(get_template_attribute("console/parts.html", "staleness")(slug, changed))


@reviews.get("/runs/<slug>/diff")
def diff(slug: str) -> str:
    run = open_run(slug)
    changes = requested_diff(run)
    return run_page("diff", run, diff=changes, at_first=set(_parts_at_first(changes, None)))


@reviews.get("/runs/<slug>/diff/<int:file>/<int:part>")
def diff_part(slug: str, file: int, part: int) -> str:
    files = requested_diff(open_run(slug)).files
    if file >= len(files):
        abort(404, "The diff has no such file.")
    return str(get_template_attribute("console/changes.html", "lines")(files[file], part, {}, {}))


def requested_diff(run: Run) -> Diff:
    """By default, all that the run has changed outside its documents."""
    git = Git(run.root)

    def end(name: str, default: str) -> str:
        given = request.args.get(name) or default
        find = ("rev-parse", "-q", "--verify", "--end-of-options")
        kinds = ("commit", "tree") if given.isprintable() else ()
        found = (git.query(*find, f"{given}^{{{kind}}}") for kind in kinds)
        return next(filter(None, found), None) or abort(404, f"There is no commit {given!r}.")

    base, head = end("from", run.state.bases[-1]), end("to", run.state.last_commit)
    return diff_between(run.root, base, head, run.document_paths)


def _parts_at_first(diff: Diff, evidence: Evidence | None) -> Iterator[tuple[int, int]]:
    """The first lines of the diff, and any that have a finding."""
    lines_left = _LINES_AT_FIRST
    for index, file in enumerate(diff.files):
        cited = evidence.by_line(file.path) if evidence else {}
        for number in range(file.part_count):
            if lines_left > 0 or (cited and any(line.new in cited for line in file.part(number))):
                yield index, number
            lines_left -= len(file.part(number))


def _rendered(run: Run, document: Document, evidence: Evidence) -> Markup:
    card: Callable[..., Markup] = get_template_attribute("console/parts.html", "finding")
    here = {"slug": run.slug, "run_id": run.id}
    remarks = {
        line: Markup().join(card(finding, here) for finding in findings)
        for line, findings in evidence.by_line(document.name).items()
    }
    return render_for_review(document.text, document.reviewed, remarks)
