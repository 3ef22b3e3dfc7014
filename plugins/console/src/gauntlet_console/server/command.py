"""`gauntlet serve`."""

import os
import signal
import sys
import webbrowser
from urllib.parse import quote

import click

from gauntlet import GauntletError, Project, pass_project
from gauntlet.commands import launch_detached, slug_argument
from gauntlet_console.server.address import LOOPBACK, Address, console_folder, console_lock
from gauntlet_console.server.keys import TOKEN_VARIABLE, Keys, token_file

_STOP_TIMEOUT_S = 20


@click.command()
@slug_argument(required=False)
@click.option("--host", metavar="HOST", help="127.0.0.1, localhost or ::1 [default: 127.0.0.1].")
@click.option(
    "--port", type=click.IntRange(0, 65535), help="[default: 8765, or a free port if in use]"
)
@click.option("--resume", is_flag=True, help="Reuse or start a console in the background.")
@click.option("--stop", is_flag=True, help="Stop this repository's console. Runs continue.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@pass_project
def serve(
    project: Project,
    slug: str | None,
    host: str | None,
    port: int | None,
    resume: bool,
    stop: bool,
    no_browser: bool,
) -> None:
    """Open the console at the list of runs, or at the run of SLUG."""
    ip_address = LOOPBACK.get((host or "127.0.0.1").lower())
    if ip_address is None:
        raise GauntletError(
            f"the console listens only on loopback, not on {host!r}; from another machine, "
            "use a tunnel such as `ssh -L 8765:127.0.0.1:8765`"
        )
    running = _running(project)
    if stop:
        click.echo(_stop(project, running) if running else "No console is running here.")
        return
    keys = Keys.load()

    def invite(address: Address) -> None:
        _open_browser(keys, address, f"/runs/{quote(slug)}" if slug else "/", no_browser)

    if running and not running.is_authentic(project, keys):
        remedy = f"set {TOKEN_VARIABLE} to that token, or stop it with `gauntlet serve --stop`"
        raise GauntletError(f"the console at {running.url} has another token; {remedy}")
    if resume:
        invite(running or _start_in_background(project, ip_address, port))
        click.echo("It runs in the background, until `gauntlet serve --stop`.")
        return
    from gauntlet_console.server.listening import listen

    try:
        with console_lock(project, wait_s=0.5):
            listen(project, keys, ip_address, port, invite)
    except TimeoutError:
        remedy = "open it with `gauntlet serve --resume`, or stop it with --stop"
        raise GauntletError(f"a console is already running here; {remedy}") from None


def _running(project: Project) -> Address | None:
    try:
        with console_lock(project, wait_s=0):
            return None
    except TimeoutError:
        return Address.recorded(project)


def _stop(project: Project, address: Address) -> str:
    os.kill(address.pid, signal.SIGTERM)
    try:
        with console_lock(project, wait_s=_STOP_TIMEOUT_S):
            return f"The console at {address.url} has stopped."
    except TimeoutError:
        raise GauntletError(f"the console has not stopped; kill process {address.pid}") from None


def _start_in_background(project: Project, host: str, port: int | None) -> Address:
    def has_started(pid: int) -> bool:
        address = Address.recorded(project)
        return address is not None and address.pid == pid

    arguments = ["serve", "--no-browser", "--host", host]
    if port is not None:
        arguments.append(f"--port={port}")
    log = console_folder(project) / "console.log"
    child = launch_detached(project.root, arguments, log, has_started)
    if address := _running(project):
        return address
    raise GauntletError(
        child.last_line.removeprefix("error: ") or f"the console did not start; see {log}"
    )


def _open_browser(keys: Keys, address: Address, page: str, no_browser: bool) -> None:
    """Open the page, or say how to log in. A login link is never printed into a log."""
    plain = address.url + page
    click.echo(f"The console is at {plain}")
    if not no_browser and webbrowser.open(f"{plain}?ticket={keys.ticket(address.pid)}"):
        return
    if sys.stdout.isatty():
        click.echo(f"Single-use login link: {plain}?ticket={keys.ticket(address.pid)}")
    else:
        source = TOKEN_VARIABLE if os.environ.get(TOKEN_VARIABLE) else token_file()
        click.echo(f"Log in with the token in {source}")
