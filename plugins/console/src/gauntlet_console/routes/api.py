"""The JSON API. It is compatible with scripts written for gauntlet-spec's console."""

from pathlib import Path
from typing import Any, TypeVar

import attrs
from flask import Blueprint, Response, abort, g, request

from gauntlet import one_line, structure, unstructure
from gauntlet.audit import read_audit
from gauntlet.status import manifest_json, run_markdown, status_json
from gauntlet_console.evidence import logs
from gauntlet_console.evidence.gate import awaited_run, awaited_step, evidence_at
from gauntlet_console.evidence.run_list import Row, rows_of_slug
from gauntlet_console.routes import verbs
from gauntlet_console.routes.live import event, stream
from gauntlet_console.routes.reviews import requested_diff
from gauntlet_console.server.site import current_site, find_run_folder, find_step, open_run

T = TypeVar("T")
Json = dict[str, Any]

_OUTCOMES = {
    "approve": "approving",
    "reject": "rejecting",
    "resume": "resuming",
    "abort": "aborted",
}

api = Blueprint("api", __name__)


@attrs.frozen(kw_only=True)
class _StartRequest:
    slug: str
    pipeline: str = ""
    no_judge: bool = False


@attrs.frozen(kw_only=True)
class _ActionRequest:
    notes: str = ""
    response: str | None = None
    gate: str | None = None
    seen: str | None = None
    confirm: bool = False


@api.get("/api/runs")
def runs() -> list[Json]:
    query = request.args
    rows = [
        row
        for row in current_site().run_list.rows(g.project)
        if query.get("q", "").strip().casefold() in row.slug.casefold()
        and query.get("slug") in (None, "", row.slug)
        and query.get("status") in (None, "", row.status)
    ]
    by_slug = query.get("sort") == "slug"
    return list(map(_summary, sorted(rows, key=lambda row: row.slug) if by_slug else rows))


@api.get("/events")
def events() -> Response:
    site, sent = current_site(), ""

    def poll() -> str | None:
        nonlocal sent
        rows = list(map(_summary, site.run_list.rows(site.project)))
        earlier, sent = sent, event("snapshot", {"rows": rows})
        return None if sent == earlier else sent

    return stream(poll)


@api.get("/api/runs/<slug>")
def run(slug: str) -> Json:
    run = open_run(slug)
    return manifest_json(run) | {"state": run.situation, "fingerprint": run.fingerprint()}


@api.get("/api/runs/<slug>/gate")
def gate(slug: str) -> Json:
    named = open_run(slug)
    # A decision is sent to the run that was named, even if it is for a child's gate.
    fingerprint, run = named.fingerprint(), awaited_run(named)
    step = awaited_step(run)
    if step is None:
        abort(404, "The run is not waiting at a gate.")
    evidence = evidence_at(run, step)
    escalated = [
        unstructure(each.entry.finding) for each in evidence.findings if each.entry.escalated
    ]
    return {
        "slug": slug,
        "run_id": run.id,
        "gate_id": step.key,
        "gate_type": step.planned.type,
        "kind": "gate" if run.situation == "parked_gate" else "escalation",
        "notes": step.note,
        "fingerprint": fingerprint,
        "artifacts": [
            {"name": each.name, "kind": "markdown", "content": each.text + "\n"}
            for each in evidence.documents
        ],
        "escalated_finding_ids": [finding["id"] for finding in escalated],
        "escalated": escalated,
        "context": status_json(run, g.project.config)["gate"],
    }


@api.get("/api/runs/<slug>/diff")
def diff(slug: str) -> Json:
    run = open_run(slug)
    changes = requested_diff(run)
    return {
        "slug": slug,
        "run_id": run.id,
        "from_sha": changes.base,
        "to_sha": changes.head,
        "no_committed_diff": not changes.stat,
        "diff": changes.text or None,
    }


@api.get("/api/runs/<slug>/report")
def report(slug: str) -> Json:
    return {"slug": slug, "report": run_markdown(open_run(slug))}


@api.get("/api/runs/<slug>/history")
def history(slug: str) -> Json:
    find_run_folder(slug)
    rows = rows_of_slug(g.project, slug)
    return {"slug": slug, "runs": [_summary(row) | {"active": row is rows[0]} for row in rows]}


@api.get("/api/runs/<slug>/judge-audit")
def judge_audit(slug: str) -> Json:
    return {"slug": slug, "entries": list(map(attrs.asdict, read_audit(open_run(slug).folder)))}


@api.get("/api/runs/<slug>/serve-log")
def serve_log(slug: str) -> Json:
    log = verbs.log_of(g.project, open_run(slug).slug)
    if not log.exists():
        abort(404, "The console has not started a command for this run.")
    return _chunk(log, request.args.get("from", 0, type=int))


@api.get("/api/runs/<slug>/steps/<key>")
def step(slug: str, key: str) -> Json:
    run = open_run(slug)
    step = find_step(run, key)
    files = logs.files_in(run.step_folder(step.key))
    return {
        "slug": slug,
        "run_id": run.id,
        "step": step.key,
        "type": step.planned.type,
        "status": step.status,
        "iteration": step.iteration,
        "artifacts": [
            {"name": path.name, "path": name, "size": path.stat().st_size}
            for name, path in files.items()
        ],
    }


@api.get("/api/runs/<slug>/steps/<key>/log")
def step_log(slug: str, key: str) -> Json:
    return _chunk(_find_log(slug, key), request.args.get("from", 0, type=int))


@api.get("/api/runs/<slug>/steps/<key>/log/stream")
def step_log_stream(slug: str, key: str) -> Response:
    log = _find_log(slug, key)
    offset = request.headers.get("Last-Event-ID", request.args.get("from", 0, type=int), type=int)

    def poll() -> str | None:
        nonlocal offset
        chunk = _chunk(log, offset)
        offset = chunk["end"]
        return event("append", chunk, offset) if chunk["text"] else None

    return stream(poll)


@api.post("/api/runs")
def start() -> Json:
    body = _body(_StartRequest)
    flags = ["--no-judge"] if body.no_judge else []
    launched = verbs.start(g.project, body.slug, {"pipeline": body.pipeline}, flags)
    return {
        "slug": body.slug,
        "run_id": open_run(body.slug).id,
        "pid": launched.pid,
        "log_path": str(verbs.log_of(g.project, body.slug)),
        "status": "launched",
    }


@api.post("/api/runs/<slug>/<any(approve, reject, resume, abort):verb>")
def act(slug: str, verb: str) -> Json:
    body, run = _body(_ActionRequest), open_run(slug)
    if verb in ("reject", "abort") and not body.confirm:
        abort(400, f"To {verb} a run, send `confirm: true`.")
    label = "respond" if verb == "resume" and body.response is not None else verb
    flags = []
    if body.gate and verb in ("approve", "reject"):
        flags.append(f"--gate={one_line(body.gate)}")
    launched = verbs.act(g.project, run, label, body.response or body.notes, body.seen, flags)
    return {"slug": slug, "run_id": run.id, "pid": launched.pid, "status": _OUTCOMES[verb]}


def _body(shape: type[T]) -> T:
    try:
        return structure(request.get_json(force=True) if request.get_data() else {}, shape)
    except ValueError as error:
        abort(422, str(error))


def _summary(row: Row) -> Json:
    times = {"started": row.started, "ended": row.ended, "updated": row.updated}
    return {name: time and time.isoformat() for name, time in times.items()} | {
        "slug": row.slug,
        "run_id": row.run_id,
        "status": row.status,
        "state": row.state,
        "current_step": row.step,
        "current_step_status": row.step_status,
        "current_step_notes": row.message,
        "totals": unstructure(row.spend.usage),
        "unpriced_turns": row.spend.unpriced,
        "branch": row.branch,
        "base_branch": row.base_branch,
        "n_steps": row.steps,
        "n_done": row.steps_done,
        "warnings_count": row.warnings,
        "scripted": row.scripted,
    }


def _find_log(slug: str, key: str) -> Path:
    """The file named by `?name=`, or else the events or output of the step's latest call."""
    run = open_run(slug)
    files = logs.files_in(run.step_folder(find_step(run, key).key))
    latest = (
        f"{call}/{log}".lstrip("/") for call in logs.calls_among(files)[-1:] for log in logs.LOGS
    )
    names = [request.args["name"]] if "name" in request.args else latest
    found = [files[name] for name in names if name in files]
    return found[0] if found else abort(404, "The step has no such log.")


def _chunk(log: Path, start: int) -> Json:
    window = logs.window_from(log, start)
    return {
        "name": log.name,
        "start": window.start,
        "end": window.end,
        "size": window.size,
        "eof": window.end == window.size,
        "text": window.text,
    }
