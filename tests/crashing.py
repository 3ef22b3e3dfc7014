"""Catching a driver in the middle of a step."""

import subprocess
import sys
from pathlib import Path

import psutil

# It marks its start with its pid and then waits, the first time only.
PAUSE = 'test -e "$HOME/paused" || { echo $$ > "$HOME/p"; mv "$HOME/p" "$HOME/paused"; sleep 60; }'
_KILLED = """
import itertools, os, runpy, subprocess, sys
last, counter = int(sys.argv.pop(1)), itertools.count(1)

def counted(call):
    def wrapper(*args):
        result = call(*args)
        if next(counter) == last:
            os.kill(os.getpid(), 9)
        return result
    return wrapper

os.fsync = counted(os.fsync)
subprocess.Popen.__exit__ = counted(subprocess.Popen.__exit__)
runpy.run_module("gauntlet", run_name="__main__")
"""


def is_running(process):
    """Whether a process, or a pid, runs. A zombie has ended, however late it is reaped."""
    try:
        process = psutil.Process(process) if isinstance(process, int) else process
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kill_after(scratch, moment, verb):
    """Kill a verb just after so many git commands and journal writes. Return whether it was."""
    command = [sys.executable, "-c", _KILLED, str(moment), verb, "feature"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.run(command, cwd=scratch.root, **quiet).returncode == -9


def start_until_paused(scratch, *flags):
    driver = scratch.spawn("run", "feature", *flags)
    scratch.wait_until(lambda: (Path.home() / "paused").exists() or driver.poll() is not None)
    assert driver.poll() is None, driver.stdout.read()
    return driver


def kill(driver):
    driver.kill()
    driver.wait()
