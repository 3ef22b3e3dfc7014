"""The form that starts a run."""

from collections.abc import Mapping

from flask import Blueprint, abort, g, redirect, render_template, request, url_for
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from gauntlet import GauntletError, Project, YamlNode
from gauntlet_console.routes import verbs
from gauntlet_console.server.site import current_site

starting = Blueprint("starting", __name__)


@starting.get("/new")
def new() -> str:
    return _form({"slug": request.args.get("slug", "")})


@starting.post("/runs")
def start() -> Response | tuple[str, int]:
    """If the run does not start, the form is shown again with all that it held."""
    fields = request.form.to_dict()
    slug, source = fields.get("slug", "").strip(), fields.get("source")
    options, imported = {"pipeline": fields.get("pipeline", "")}, False
    try:
        text = fields.get(source or "task", "").strip()
        if source in ("task", "issue", "plan") and not text:
            abort(400, f"The {source} is missing. Fill it in, or start from something else.")
        # The output says what was left out of a plan, or of an issue's discussion.
        output = verbs.log_end(g.project, slug) if source in ("issue", "plan") else None
        if source == "plan":
            verbs.import_plan(g.project, slug, text)
            fields["source"], imported = "prd", True
        elif source != "prd":
            options["issue" if source == "issue" else "message"] = text
        verbs.start(g.project, slug, options)
    except HTTPException as error:
        return _form(fields, problem=error.description, imported=imported), error.code or 400
    return redirect(url_for("pages.run", slug=slug, output=output), 303)


def _form(fields: Mapping[str, str], problem: str | None = None, *, imported: bool = False) -> str:
    project: Project = g.project
    started = {row.slug for row in current_site().run_list.rows(project) if row.state != "aborted"}
    prds = (project.root / project.config.core.run_root).glob("[!.]*/prd.md")
    return render_template(
        "console/new.html",
        fields=fields,
        problem=problem,
        imported=imported,
        slugs=sorted({prd.parent.name for prd in prds} - started),
        pipelines=_pipeline_descriptions(project),
        imports_plans=project.plugins.command("new") is not None,
    )


def _pipeline_descriptions(project: Project) -> dict[str, str]:
    """A file that cannot be read is described by its fault."""
    descriptions = {}
    for asset in project.assets.names("pipelines"):
        path = project.assets.path(asset)
        if path.suffix in (".yaml", ".yml"):
            try:
                keys = YamlNode.load(path).value
                text = keys.get("description") if isinstance(keys, dict) else None
            except GauntletError as error:
                text = str(error)
            descriptions[path.stem] = str(text or "")
    return descriptions
