"""Access control: a request needs a loopback host name, the same origin, and a token or cookie."""

import os
from urllib.parse import urlencode, urlsplit

from flask import Blueprint, abort, jsonify, redirect, render_template, request, url_for
from werkzeug import Response

from gauntlet_console.server.address import LOOPBACK, proof
from gauntlet_console.server.keys import matches
from gauntlet_console.server.sessions import LIFETIME_S
from gauntlet_console.server.site import current_site

COOKIE = "gauntlet_web"

_PUBLIC_ENDPOINTS = ("static", "guard.healthz", "guard.login")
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
def check_access() -> Response | None:
    keys, read_only = current_site().keys, request.method in ("GET", "HEAD")
    # Other names could be DNS rebinding. The port is not checked, as a tunnel may change it.
    if urlsplit(f"//{request.host}").hostname not in LOOPBACK:
        abort(403, "The console accepts only the host names 127.0.0.1, localhost or [::1].")
    if not read_only and request.origin not in (None, f"http://{request.host}"):
        abort(403, "The request came from another site.")
    query = {name: value for name, value in request.args.items() if name not in ("p", "ticket")}
    page = f"{request.path}?{urlencode(query)}".rstrip("?")
    if read_only and _has_valid_login_link():
        return _log_in(page)
    if request.endpoint in _PUBLIC_ENDPOINTS or keys.is_token(
        request.headers.get("X-Gauntlet-Token")
    ):
        return None
    if not is_logged_in():
        if read_only and wants_a_page():
            return redirect(url_for("guard.login", next=page))
        abort(401, "Log in, or send the token as X-Gauntlet-Token.")
    offered = request.headers.get("X-CSRF-Token") or request.form.get("csrf")
    if not read_only and not matches(offered, keys.csrf):
        abort(403, "The CSRF token is missing or wrong. Reload the page, and try again.")
    return None


@guard.after_app_request
def add_security_headers(response: Response) -> Response:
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
        return _log_in(request.args.get("next", "/"))
    page = render_template("console/login.html", wrong=tried)
    return page, 401 if tried else 200


@guard.post("/logout")
def logout() -> Response:
    current_site().sessions.close(request.cookies.get(COOKIE))
    response = redirect(url_for("guard.login"), 303)
    response.delete_cookie(COOKIE)
    return response


def is_logged_in() -> bool:
    return current_site().sessions.is_open(request.cookies.get(COOKIE))


def wants_a_page() -> bool:
    """Whether the client is a browser. Browsers ask for `text/html`, and scripts for `*/*`."""
    return "text/html" in request.accept_mimetypes.values() and not request.path.startswith("/api/")


def _has_valid_login_link() -> bool:
    keys, ticket = current_site().keys, request.args.get("ticket")
    return keys.redeem(ticket) if ticket else keys.is_token(request.args.get("p"))


def _log_in(page: str) -> Response:
    """Set the cookie and redirect within the console, which removes the secret from the URL."""
    path = "/" + page.lstrip("/\\")
    response = redirect(path if path.isprintable() and path != "/login" else "/", 303)
    # A browser keeps its one session, so that logging out leaves no earlier one open.
    session = request.cookies[COOKIE] if is_logged_in() else current_site().sessions.open()
    response.set_cookie(COOKIE, session, LIFETIME_S, httponly=True, samesite="Lax")
    return response
