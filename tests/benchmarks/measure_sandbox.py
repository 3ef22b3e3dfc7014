"""What the sandbox adds to a command, with a home folder full of things to hide."""

import os
import statistics
import time
from pathlib import Path

from gauntlet import Command, Policy, Project, run_command
from helpers import drive, shell
from sandboxing import confine

FOLDERS = ".ssh .gnupg .aws .azure .kube .docker .claude .codex .mozilla .pki .config/gh"
FOLDERS += " .config/gcloud .config/google-chrome .config/Code .config/Slack"
FILES = ".netrc .git-credentials .claude.json .bash_history .pypirc"


def test_a_command(scratch):
    for name in FOLDERS.split():
        (Path.home() / name).mkdir(parents=True)
    for name in FILES.split():
        (Path.home() / name).touch()
    confine(scratch)
    scratch.pipeline(shell("a"))
    drive(scratch, "run", to="done")
    tree = scratch.run().worktree
    command = Command(args="true", cwd=tree, env=dict(os.environ), policy=Policy(writable=(tree,)))

    def milliseconds(executor):
        started = time.perf_counter()
        assert run_command(command, executor=executor).exit_code == 0
        return (time.perf_counter() - started) * 1000

    executors = (None, Project(scratch.root).config.sandbox)
    rounds = [list(map(milliseconds, executors)) for _ in range(100)]
    host, confined = map(statistics.median, zip(*rounds, strict=True))
    print(f"\nA command: {host:.0f} ms on the host, and {confined:.0f} ms confined")
