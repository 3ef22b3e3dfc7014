"""The timer that starts what plugins want done now and then, such as a sweep."""

import logging
import time

from gauntlet import GauntletError
from gauntlet.commands import launch_detached
from gauntlet_console import ConsoleSettings
from gauntlet_console.server.address import console_folder
from gauntlet_console.server.site import Site

_IDLE_S = 30


def do_chores(site: Site) -> None:
    while True:
        try:
            time.sleep(_interval_s(site) or _IDLE_S)
            if _interval_s(site):
                _start_each(site)
        except (GauntletError, OSError) as error:
            logging.getLogger("gauntlet").warning("the console's timer: %s", error)
            time.sleep(_IDLE_S)


def _interval_s(site: Site) -> float:
    return site.project.config.get(ConsoleSettings).web.sweep_interval_s


def _start_each(site: Site) -> None:
    """Each log holds only the latest start, or it would grow for as long as the console runs."""
    project = site.project
    for name, words in project.plugins.registry("gauntlet_console_chores").items():
        log = console_folder(project) / "chores" / f"{name}.log"
        log.unlink(missing_ok=True)
        launch_detached(project.root, words, log, until=lambda _: False)
