"""`gauntlet serve`."""

import os
import signal
import sys
import time
import webbrowser
from urllib.parse import quote

import click

from gauntlet import GauntletError, Project, pass_project
from gauntlet_console.server.address import Address, console_folder
from gauntlet_console.server.keys import TOKEN_VARIABLE, Keys, token_file
from gauntlet_runs.detached import launch

LOOPBACK = {"127.0.0.1": "127.0.0.1", "localhost": "127.0.0.1", "::1": "::1"}


@click.command()
@click.argument("slug", required=False)
@click.option("--host", metavar="HOST", help="127.0.0.1, localhost or ::1 [default: 127.0.0.1].")
@click.option(
    "--port", type=click.IntRange(0, 65535), help="[default: 8765, or any if that is taken]"
)
@click.option("--resume", is_flag=True, help="Reuse or start a console in the background.")
@click.option("--stop", is_flag=True, help="Stop this repository's console. Runs go on.")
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
    """Open the console: all runs, or the run of SLUG."""
    bound_to = LOOPBACK.get((host or "127.0.0.1").lower())
    if bound_to is None:
        raise GauntletError(
            f"the console listens only on loopback, not on {host!r}; from another machine, "
            "use a tunnel such as `ssh -L 8765:127.0.0.1:8765`"
        )
    keys = Keys.load(project)
    running = _running(project, keys)

    def invite(address: Address) -> None:
        _invite(project, keys, address, f"/runs/{quote(slug)}" if slug else "/", no_browser)

    if stop:
        click.echo(_stop(project, keys, running) if running else "No console is running here.")
    elif resume:
        invite(running or _start_in_background(project, keys, bound_to, port))
        click.echo("It runs in the background, until `gauntlet serve --stop`.")
    elif running:
        remedy = "open it with `gauntlet serve --resume`, or end it with --stop"
        raise GauntletError(f"a console is already running at {running.url}; {remedy}")
    else:
        from gauntlet_console.server.listening import listen

        listen(project, keys, bound_to, port, invite)


def _running(project: Project, keys: Keys) -> Address | None:
    address = Address.recorded(project)
    return address if address and address.answers(project, keys) else None


def _stop(project: Project, keys: Keys, address: Address) -> str:
    os.kill(address.pid, signal.SIGTERM)
    while address.answers(project, keys):
        time.sleep(0.05)
    return f"The console at {address.url} has stopped."


def _start_in_background(project: Project, keys: Keys, host: str, port: int | None) -> Address:
    def has_started(pid: int) -> bool:
        address = Address.recorded(project)
        return address is not None and address.pid == pid

    words = ["serve", "--no-browser", "--host", host, *([] if port is None else [f"--port={port}"])]
    log = console_folder(project) / "console.log"
    child = launch(project.root, words, log, has_started)
    if address := _running(project, keys):
        return address
    raise GauntletError(child.last_words.removeprefix("error: ") or f"no console; see {log}")


def _invite(project: Project, keys: Keys, address: Address, page: str, no_browser: bool) -> None:
    """Anything but a terminal may be a log, and so gets no link that logs in."""
    plain = address.url + page
    click.echo(f"The console is at {plain}")
    if not no_browser and webbrowser.open(f"{plain}?ticket={keys.ticket()}"):
        return
    if sys.stdout.isatty():
        click.echo(f"This link logs you in, once: {plain}?ticket={keys.ticket()}")
    else:
        source = TOKEN_VARIABLE if os.environ.get(TOKEN_VARIABLE) else token_file(project)
        click.echo(f"Log in with the token in {source}")
