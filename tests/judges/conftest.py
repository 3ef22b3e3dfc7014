import os

import pytest


@pytest.fixture
def serve(scratch):
    """Starts `gauntlet judge serve` with these flags, and points the environment at it."""

    def start(*flags):
        os.environ["GAUNTLET_JUDGE_TOKEN"] = "a-token-for-tests"
        process = scratch.spawn("judge", "serve", "--port", "0", *flags)
        greeting = process.stdout.readline()
        assert greeting.startswith("The judge listens on "), greeting + process.stdout.read()
        os.environ["GAUNTLET_JUDGE_URL"] = greeting.split()[4].rstrip(";")
        return process

    return start
