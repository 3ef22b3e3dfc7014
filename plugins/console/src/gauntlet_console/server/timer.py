"""The timer that starts plugins' periodic commands, such as `sweep`."""

import logging
import time

from gauntlet import GauntletError
from gauntlet.commands import launch_detached
from gauntlet_console import ConsoleSettings
from gauntlet_console.server.address import console_folder
from gauntlet_console.server.site import Site

_IDLE_S = 30


def run_timer(site: Site) -> None:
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
    """Start each command. Its log is cleared first, so that it does not grow forever."""
    project = site.project
    for name, arguments in project.plugins.registry("gauntlet_console_chores").items():
        log = console_folder(project) / "chores" / f"{name}.log"
        log.unlink(missing_ok=True)
        launch_detached(project.root, arguments, log, until=lambda _: False)
