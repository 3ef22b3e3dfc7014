"""What the tests of real installs share."""

import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PLUGINS = sorted(path.parent for path in ROOT.glob("[a-z]*/*/pyproject.toml"))
PYTHON = (sys.executable, "-m")
IDENTITY = ("-c", "user.name=Tester", "-c", "user.email=tester@example.com")


def run(*command, cwd=None, env=None):
    words = list(map(str, command))
    done = subprocess.run(words, cwd=cwd, env=env, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]
