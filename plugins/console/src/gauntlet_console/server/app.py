"""Creates the Flask app."""

import logging
from typing import Any

from flask import Flask, Response, g, jsonify, render_template, request
from werkzeug.exceptions import HTTPException

from gauntlet import GauntletError
from gauntlet_console.routes.actions import actions
from gauntlet_console.routes.api import api
from gauntlet_console.routes.live import live
from gauntlet_console.routes.pages import pages
from gauntlet_console.routes.reviews import reviews
from gauntlet_console.routes.starting import starting
from gauntlet_console.server import filters
from gauntlet_console.server.guard import guard, is_logged_in, wants_a_page
from gauntlet_console.server.site import Site

_MAX_REQUEST_BYTES = 1024 * 1024

_log = logging.getLogger("gauntlet")


def create_app(site: Site) -> Flask:
    app = Flask("gauntlet_console")
    app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_BYTES
    app.extensions["gauntlet"] = site
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True, "finalize": filters.finalize}
    app.jinja_env.filters.update(filters.FILTERS)
    for blueprint in (guard, pages, starting, reviews, actions, live, api):
        app.register_blueprint(blueprint)
    sections = _add_plugin_pages(app, site)

    @app.before_request
    def find_project() -> None:
        g.project = site.project

    @app.context_processor
    def template_globals() -> dict[str, Any]:
        logged_in = is_logged_in()
        return {
            "repository": site.root.name if logged_in else None,
            "sections": sections,
            "csrf": site.keys.csrf if logged_in else None,
        }

    app.register_error_handler(Exception, _error_response)
    return app


def _add_plugin_pages(app: Flask, site: Site) -> list[str]:
    offered, added = site.project.plugins.registry("gauntlet_console_pages"), []
    for name in offered:
        try:
            app.register_blueprint(offered[name], url_prefix=f"/{name}")
        except (GauntletError, ValueError) as error:
            _log.warning("the console could not add the pages %r: %s", name, error)
        else:
            added.append(name)
    return added


def _error_response(error: Exception) -> tuple[Response | str, int]:
    if isinstance(error, HTTPException):
        code, title, detail = error.code or 500, error.name, error.description
    elif isinstance(error, GauntletError | OSError):
        code, title, detail = 409, "This cannot be read", str(error)
    else:
        _log.error("the console failed on %s", request.path, exc_info=error)
        code, title, detail = (
            500,
            "Internal error",
            "See the console's terminal or log for details.",
        )
    if not wants_a_page():
        return jsonify(detail=detail), code
    page = render_template(
        "console/error.html", title=title, detail=detail, error_code=code, typed=g.get("typed")
    )
    return page, code
