"""What differs on macOS, played by stand-ins. None of this shows that it runs on a Mac."""

import json
import os
from pathlib import Path

import psutil
import pytest

from crashing import PAUSE, is_running, kill, start_until_paused
from helpers import shell

STAND_INS = """
import ctypes, os, types
import psutil
from gauntlet._workspace import posix

def gethostuuid(found, wait):
    found.raw = os.environ["HARDWARE"].encode().ljust(16)
    return 0

posix._IS_MACOS = True
ctypes.CDLL = lambda name: types.SimpleNamespace(gethostuuid=gethostuuid)
psutil.Process.environ = lambda process: {}
os.uname = lambda real=os.uname(): os.uname_result((real[0], os.environ["HOST"], *real[2:]))
"""


@pytest.fixture(autouse=True)
def _as_on_a_mac(scratch):
    folder = scratch.write("../mac/sitecustomize.py", STAND_INS).parent
    os.environ |= {"PYTHONPATH": str(folder), "HOST": "laptop.home", "HARDWARE": "mine"}


def output(scratch, *args):
    return scratch.spawn(*args).communicate()[0]


def driver_state(scratch):
    return json.loads(output(scratch, "status", "feature", "--json"))["driver"]["state"]


def test_a_driver_is_known_after_the_host_name_has_changed(scratch):
    scratch.pipeline(shell("wait", PAUSE))
    driver = start_until_paused(scratch)

    os.environ["HOST"] = "dhcp-7.office"

    assert driver_state(scratch) == "alive"
    kill(driver)
    assert driver_state(scratch) == "orphaned"
    os.environ |= {"HOST": "laptop.home", "HARDWARE": "a colleague's"}
    assert driver_state(scratch) == "indeterminate"
    output(scratch, "abort", "feature")


def test_resume_ends_a_dead_drivers_children_whose_environments_are_hidden(scratch):
    scratch.pipeline(shell("wait", PAUSE))
    kill(start_until_paused(scratch))
    step = psutil.Process(int((Path.home() / "paused").read_text()))
    scratch.wait_until(lambda: [child.name() for child in step.children()] == ["sleep"])
    leftovers = [step, *step.children()]

    output(scratch, "resume", "feature")

    assert scratch.run().situation == "done"
    assert not any(map(is_running, leftovers))


def test_a_command_keeps_its_words_and_its_exit_code(scratch):
    scratch.pipeline(shell("fail", """echo "$# it's" '$1'; exit 7"""))

    output(scratch, "run", "feature")

    assert "7" in scratch.run().state.stop.message.rpartition("`")[2]
    assert "0 it's $1" in output(scratch, "logs", "feature")
