"""The list of runs, and a run's own pages."""

from collections import Counter
from contextlib import suppress
from itertools import groupby
from typing import Any

from flask import Blueprint, abort, g, render_template, request, send_file
from werkzeug import Response

from gauntlet import TRANSCRIPT_FILE, GauntletError, Run, read_text
from gauntlet.formatting import format_tool_call, partly_judged_notice
from gauntlet.spend import RunSpend
from gauntlet.status import RunEvidence, pull_request_file, status_json
from gauntlet_console.evidence import audit, logs, transcripts
from gauntlet_console.evidence.gate import awaited_step
from gauntlet_console.evidence.phase_graph import graph_of
from gauntlet_console.evidence.run_list import row_of, rows_of_slug
from gauntlet_console.evidence.spending import spending_of
from gauntlet_console.evidence.timeline import timeline_of
from gauntlet_console.routes.verbs import log_of
from gauntlet_console.server.site import (
    current_site,
    find_run_folder,
    find_step,
    follow_step,
    is_active,
    open_run,
)

_VIEWS = {
    "transcript": TRANSCRIPT_FILE,
    "output": "output.txt",
    "prompt": "prompt.md",
    "events": TRANSCRIPT_FILE,
}

pages = Blueprint("pages", __name__)


def run_page(template: str, run: Run, **context: Any) -> str:
    """Render one of a run's pages. For an earlier run, the links include its `run_id`."""
    active = is_active(run)
    return render_template(
        f"console/{template}.html",
        run=run,
        row=row_of(run, g.project.config),
        active=active,
        here={"slug": run.slug} | ({} if active else {"run_id": run.id}),
        awaited=awaited_step(run) if active else None,
        **context,
    )


@pages.get("/")
def runs() -> str:
    rows = current_site().run_list.rows(g.project)
    query, state = request.args.get("q", ""), request.args.get("state", "")
    shown = (row for row in rows if state in ("", row.group, row.standing) and row.has_words(query))
    return render_template(
        "console/runs.html",
        groups=[(name, list(members)) for name, members in groupby(shown, lambda row: row.group)],
        group_sizes=Counter(row.group for row in rows),
        standings=Counter(row.standing for row in rows),
        busy=any(row.state == "in_progress" for row in rows),
    )


@pages.get("/runs/<slug>")
def run(slug: str) -> str:
    if _has_not_started(slug):
        return render_template("console/unstarted.html", slug=slug)
    run = open_run(slug)
    # Take the fingerprint first, so that it is never newer than the page's content.
    status = status_json(run, g.project.config)
    timeline = timeline_of(run)
    family = (run, *run.children().values())
    return run_page(
        "run",
        run,
        status=status,
        timeline=timeline,
        graph=graph_of(status.get("phase_graph", []), timeline),
        spent=RunSpend.of(run).by_step,
        evidence=RunEvidence(run),
        partly_judged=partly_judged_notice(run.partly_judged()),
        fallbacks=[fallback for each in family for fallback in each.state.fallbacks],
        output=_command_output(slug),
        draft=None if status.get("pull_request") else _draft_of_pull_request(run),
    )


def _draft_of_pull_request(run: Run) -> str | None:
    with suppress(GauntletError):
        return read_text(pull_request_file(run)) if run.allows("finish") else None
    return None


def _command_output(slug: str) -> str:
    """From the offset `?output=`, where a command's own output starts, or else the latest."""
    log, start = log_of(g.project, slug), request.args.get("output", type=int)
    if not log.exists():
        return ""
    return (logs.window_until(log, None) if start is None else logs.window_from(log, start)).text


def _has_not_started(slug: str) -> bool:
    try:
        has_prd = (g.project.slug_folder(slug) / "prd.md").is_file()
        return has_prd and not g.project.run_folders(slug)
    except GauntletError:
        return False


@pages.get("/runs/<slug>/steps/<key>")
def step(slug: str, key: str) -> str:
    run = open_run(slug)
    owner = _record_with_the_step(run)
    step = follow_step(owner, key)
    files = logs.files_in(owner.step_folder(step.key))
    calls, wanted = logs.calls_among(files), request.args.get("call")
    named = (each for each in calls if wanted in (each, each.partition("/")[0]))
    call = next(named, calls[-1] if calls else "")
    prefix = f"{call}/" if call else ""
    views = {name: prefix + file for name, file in _VIEWS.items() if prefix + file in files}
    view = request.args.get("view")
    if view not in views:
        view = next(iter(views), None)
    start, end = (request.args.get(name, type=int) for name in ("from", "until"))
    window = None
    if view and end is None and (start is not None or view == "prompt"):
        window = logs.window_from(files[views[view]], start or 0)
    elif view:
        window = logs.window_until(files[views[view]], end)
    if window and view == "transcript":
        window = window.without_unfinished_line()
    return run_page(
        "step",
        run,
        step=step,
        calls=calls,
        call=call,
        views=views,
        view=view,
        window=window,
        entries=list(transcripts.entries_in(window, step))
        if window and view == "transcript"
        else [],
        outputs=logs.by_attempt(window.text) if window and view == "output" else [],
        files=[name for name in files if name.rpartition("/")[0] in ("", call)],
    )


@pages.get("/runs/<slug>/steps/<key>/files/<path:name>")
def step_file(slug: str, key: str, name: str) -> Response:
    run = _record_with_the_step(open_run(slug))
    path = logs.files_in(run.step_folder(find_step(run, key).key)).get(name)
    if path is None:
        abort(404, "The step has no such file.")
    return send_file(path, mimetype="text/plain")


def _record_with_the_step(run: Run) -> Run:
    """The steps that merged a phase stay in its own record, which `?joined=` names."""
    if label := request.args.get("joined"):
        return run.joined_children().get(label) or abort(404, f"No phase {label!r} has joined.")
    return run


@pages.get("/runs/<slug>/judge-audit")
def judge_audit(slug: str) -> str:
    run, page = open_run(slug), min(max(request.args.get("page", 1, type=int), 1), 10**6)
    found = audit.audit_of(run, request.args, page)
    has_more = found.matched > page * audit.PAGE_SIZE
    return run_page(
        "audit", run, audit=found, page=page, has_more=has_more, describe=format_tool_call
    )


@pages.get("/runs/<slug>/report")
def report(slug: str) -> str:
    run = open_run(slug)
    return run_page("report", run, spending=spending_of(run))


@pages.get("/runs/<slug>/history")
def history(slug: str) -> str:
    """This page opens even if the run is damaged, as it leads to the slug's other runs."""
    folder, rows = find_run_folder(slug), rows_of_slug(g.project, slug)
    for row in rows:
        if row.run_id == folder.name and row.state == "unknown":
            return render_template(
                "console/damaged.html", slug=slug, rows=rows, problem=row.message
            )
    return run_page("history", open_run(slug), rows=rows)
