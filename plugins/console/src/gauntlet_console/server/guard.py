"""Who may ask: only a loopback name, with the token or its cookie, and never another site."""

import os
from urllib.parse import urlencode, urlsplit

from flask import Blueprint, abort, jsonify, redirect, render_template, request, url_for
from werkzeug import Response

from gauntlet_console.server.address import LOOPBACK, proof
from gauntlet_console.server.keys import matches
from gauntlet_console.server.site import current_site

COOKIE = "gauntlet_web"

_OPEN_TO_ALL = ("static", "guard.healthz", "guard.login")
_LOGIN_LASTS_S = 30 * 24 * 3600
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

guard = Blueprint("guard", __name__)


@guard.before_app_request
def admit() -> Response | None:
    keys, only_reads = current_site().keys, request.method in ("GET", "HEAD")
    # Any other name is a stranger's, pointed at this machine. A tunnel may change the port.
    if urlsplit(f"//{request.host}").hostname not in LOOPBACK:
        abort(403, "The console answers only as 127.0.0.1, localhost or [::1].")
    if not only_reads and request.origin not in (None, f"http://{request.host}"):
        abort(403, "The request came from another site.")
    rest = {name: value for name, value in request.args.items() if name not in ("p", "ticket")}
    page = f"{request.path}?{urlencode(rest)}".rstrip("?")
    if only_reads and _link_logs_in():
        return _let_in(page)
    if request.endpoint in _OPEN_TO_ALL or keys.is_token(request.headers.get("X-Gauntlet-Token")):
        return None
    if not matches(request.cookies.get(COOKIE), keys.session):
        if only_reads and wants_a_page():
            return redirect(url_for("guard.login", next=page))
        abort(401, "Log in, or send the token as X-Gauntlet-Token.")
    offered = request.headers.get("X-CSRF-Token") or request.form.get("csrf")
    if not only_reads and not matches(offered, keys.csrf):
        abort(403, "The request lacks its CSRF token. Reload the page, and try again.")
    return None


@guard.after_app_request
def harden(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


@guard.get("/healthz")
def healthz() -> Response:
    site, response = current_site(), jsonify(status="ok")
    if challenge := request.args.get("challenge"):
        response.headers["X-Gauntlet-Proof"] = proof(site.keys, challenge, site.root, os.getpid())
    return response


@guard.route("/login", methods=["GET", "POST"])
def login() -> Response | tuple[str, int]:
    site, tried = current_site(), request.method == "POST"
    if tried and site.keys.is_token(request.form.get("token", "").strip()):
        return _let_in(request.args.get("next", "/"))
    page = render_template("console/login.html", wrong=tried)
    return page, 401 if tried else 200


@guard.post("/logout")
def logout() -> Response:
    response = redirect(url_for("guard.login"), 303)
    response.delete_cookie(COOKIE)
    return response


def wants_a_page() -> bool:
    """A browser names HTML outright, where a script accepts anything."""
    return "text/html" in request.accept_mimetypes.values() and not request.path.startswith("/api/")


def _link_logs_in() -> bool:
    keys, ticket = current_site().keys, request.args.get("ticket")
    return keys.redeem(ticket) if ticket else keys.is_token(request.args.get("p"))


def _let_in(page: str) -> Response:
    """The redirect takes the secret out of the address bar, and never leaves the console."""
    path = "/" + page.lstrip("/\\")
    response = redirect(path if path.isprintable() and path != "/login" else "/", 303)
    session = current_site().keys.session
    response.set_cookie(COOKIE, session, _LOGIN_LASTS_S, httponly=True, samesite="Lax")
    return response
