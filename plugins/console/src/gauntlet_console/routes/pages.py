"""The list of runs, and a run's own pages."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

from flask import Blueprint, abort, g, render_template, request, send_file
from werkzeug import Response

from gauntlet import TRANSCRIPT_FILE, GauntletError, Project, Run
from gauntlet.formatting import format_tool_call
from gauntlet.status import HEADLINES, status_json
from gauntlet_console.evidence import audit, logs
from gauntlet_console.evidence.gate import awaited_step
from gauntlet_console.evidence.run_list import Row, row_of
from gauntlet_console.evidence.spending import spending_of
from gauntlet_console.evidence.timeline import timeline_of
from gauntlet_console.server.site import current_site, find_step, is_active, open_run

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
        row=row_of(run),
        active=active,
        here={"slug": run.slug} | ({} if active else {"run_id": run.id}),
        awaited=awaited_step(run) if active else None,
        **context,
    )


def matching(rows: list[Row], query: Mapping[str, str]) -> list[Row]:
    text = query.get("q", "").strip().casefold()
    return [
        row
        for row in rows
        if text in row.slug.casefold()
        and query.get("slug") in (None, "", row.slug)
        and query.get("status") in (None, "", row.status)
    ]


def history_of(project: Project, slug: str) -> list[Row]:
    rows = []
    for folder in project.run_folders(slug):
        try:
            rows.append(row_of(Run(project.root, folder)))
        except GauntletError as error:
            rows.append(Row(slug=slug, run_id=folder.name, message=str(error)))
    return rows


@pages.get("/")
def runs() -> str:
    rows = current_site().run_list.rows(g.project)
    groups = groupby(matching(rows, request.args), lambda row: row.group)
    listed = [(name, list(members)) for name, members in groups]
    busy = any(row.state == "in_progress" for row in rows)
    return render_template("console/runs.html", groups=listed, total=len(rows), busy=busy)


@pages.get("/new")
def new() -> str:
    project: Project = g.project
    taken = {row.slug for row in current_site().run_list.rows(project) if row.group != "Finished"}
    prds = (project.root / project.config.core.run_root).glob("[!.]*/prd.md")
    pipelines = (name[len("pipelines/") :] for name in project.assets.names("pipelines"))
    return render_template(
        "console/new.html",
        slugs=sorted({prd.parent.name for prd in prds} - taken),
        pipelines=[name.removesuffix(".yaml") for name in pipelines if name.endswith(".yaml")],
    )


@pages.get("/runs/<slug>")
def run(slug: str) -> str:
    if _has_not_started(slug):
        return render_template("console/unstarted.html", slug=slug)
    run = open_run(slug)
    # Take the fingerprint first, so that it is never newer than the page's content.
    status = status_json(run, g.project.config)
    return run_page("run", run, status=status, headlines=HEADLINES, timeline=timeline_of(run))


def _has_not_started(slug: str) -> bool:
    try:
        has_prd = (g.project.slug_folder(slug) / "prd.md").is_file()
        return has_prd and not g.project.run_folders(slug)
    except GauntletError:
        return False


@pages.get("/runs/<slug>/steps/<key>")
def step(slug: str, key: str) -> str:
    run = open_run(slug)
    step = find_step(run, key)
    files = logs.files_in(run.step_folder(step.key))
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
    return run_page(
        "step",
        run,
        step=step,
        calls=calls,
        call=call,
        views=views,
        view=view,
        window=window,
        entries=list(logs.transcript_in(window)) if window and view == "transcript" else [],
        files=[name for name in files if name.rpartition("/")[0] in ("", call)],
    )


@pages.get("/runs/<slug>/steps/<key>/files/<path:name>")
def step_file(slug: str, key: str, name: str) -> Response:
    run = open_run(slug)
    path = logs.files_in(run.step_folder(find_step(run, key).key)).get(name)
    if path is None:
        abort(404, "The step has no such file.")
    return send_file(path, mimetype="text/plain")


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
    return run_page("history", open_run(slug), rows=history_of(g.project, slug))
