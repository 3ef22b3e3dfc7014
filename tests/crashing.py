"""Catching a driver in the middle of a step."""

from pathlib import Path

# It marks its start with its pid and then waits, the first time only.
PAUSE = 'test -e "$HOME/paused" || { echo $$ > "$HOME/p"; mv "$HOME/p" "$HOME/paused"; sleep 60; }'


def start_until_paused(scratch, *flags):
    driver = scratch.spawn("run", "feature", *flags)
    scratch.wait_until(lambda: (Path.home() / "paused").exists() or driver.poll() is not None)
    assert driver.poll() is None, driver.stdout.read()
    return driver


def kill(driver):
    driver.kill()
    driver.wait()
