"""Runs the console's server in this process, until a signal stops it."""

import errno
import logging
import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from waitress.server import create_server

from gauntlet import GauntletError, Project, interrupt_on_signals
from gauntlet_console.server.address import Address
from gauntlet_console.server.app import create_app
from gauntlet_console.server.keys import Keys
from gauntlet_console.server.site import Site
from gauntlet_console.server.timer import run_timer

DEFAULT_PORT = 8765
THREADS = 16


def listen(
    project: Project, keys: Keys, host: str, port: int | None, invite: Callable[[Address], None]
) -> None:
    site, listener = Site(project, keys), _bind(host, port)
    app = create_app(site)
    # Fill the cache now, so that the first page loads quickly.
    site.run_list.rows(site.project)
    address = Address(host, listener.getsockname()[1], os.getpid())
    server = create_server(
        app, sockets=[listener], threads=THREADS, connection_limit=400, ident="gauntlet"
    )
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    with interrupt_on_signals(), suppress(KeyboardInterrupt):
        address.record(project)
        # A browser's command may not return until its window is closed.
        threading.Thread(target=invite, args=(address,), daemon=True).start()
        threading.Thread(target=run_timer, args=(site,), daemon=True).start()
        server.run()


def _bind(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, DEFAULT_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return socket.create_server((host, 0), family=family)
        cause = os.strerror(error.errno or 0)
        raise GauntletError(f"cannot listen on port {port}: {cause}; choose another") from None
