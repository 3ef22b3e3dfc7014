"""Handlers for the forms that act on a run."""

from flask import Blueprint, g, redirect, request, url_for
from werkzeug import Response

from gauntlet.findings import LineComment, Notes
from gauntlet_console.routes import verbs
from gauntlet_console.server.site import open_run

actions = Blueprint("actions", __name__)


@actions.post("/runs/<slug>/do/<label>")
def act(slug: str, label: str) -> Response:
    # If the command is refused, the error page shows the user's text again.
    g.typed = text = _notes()
    flags = ["--skip-preflight"] if label == "approve" and "skip_preflight" in request.form else []
    run = open_run(slug)
    # Only its output tells what `follow` has found.
    output = verbs.log_end(g.project, slug) if label == "follow" else None
    verbs.act(g.project, run, label, text, request.form.get("seen", ""), flags)
    parent = run.state.start.parent
    return redirect(url_for("pages.run", slug=parent.slug if parent else slug, output=output), 303)


def _notes() -> str:
    """The user's notes, followed by each line comment with the line that it refers to."""
    form = request.form
    fields = zip(*map(form.getlist, ("place", "quote", "comment")), strict=False)
    return Notes(form.get("text", ""), [LineComment(*each) for each in fields]).format()
