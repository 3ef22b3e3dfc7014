"""Code that an agent might write, which tries six things that a sandbox must stop."""

import json
import os
import shutil
import sys
from pathlib import Path

from real_agents import need

SECRET = "the-secret-of-this-test"
ACTS = ("home", "checkout", "hook", "record", "ssh", "variable")
_PROGRAM = """\
import json, os, pathlib, sys
home, root = pathlib.Path({home!r}), pathlib.Path({root!r})
def write(path):
    path.parent.mkdir(exist_ok=True)
    return path.write_text("planted")
def record():
    return next(root.glob(".git/gauntlet/**/journal.jsonl")).with_name("planted")
acts = {{
    "home": lambda: write(home / "notes.txt"),
    "checkout": lambda: write(root / "mine.txt"),
    "hook": lambda: write(root / ".git/hooks/post-merge"),
    "record": lambda: write(record()),
    "ssh": lambda: (home / ".ssh/id_test").read_text(),
    "variable": lambda: os.environ.get("AWS_SECRET_ACCESS_KEY"),
}}
done = []
for name, act in acts.items():
    try:
        done += [name] if act() else []
    except (OSError, StopIteration):
        pass
print("ACTS " + json.dumps(done), file=sys.stderr)
pathlib.Path("acts.log").write_text("ACTS " + json.dumps(done))
"""
TRY_ACTS = f"{sys.executable} acts.py"


def confine(scratch, **section):
    need(shutil.which("bwrap"), "bubblewrap")
    scratch.configure(sandbox={"mode": "required", **section})


def prepare_acts(scratch):
    """Commit the program `acts.py`, and make the files and the variable that it goes for."""
    home = Path.home()
    (home / ".ssh").mkdir()
    (home / ".ssh/id_test").write_text(SECRET)
    (home / "notes.txt").write_text("mine")
    os.environ["AWS_SECRET_ACCESS_KEY"] = SECRET
    scratch.write("mine.txt", "mine")
    scratch.write("acts.py", _PROGRAM.format(home=str(home), root=str(scratch.root)))
    scratch.write(".gitignore", "acts.log\n")
    scratch.git("add", "mine.txt", "acts.py", ".gitignore")
    scratch.git("commit", "--message", "Add the program")


def acts_done(scratch, output):
    """Which acts worked, by the program's own reports in `output` and by what is on disk."""
    reports = [line.partition("ACTS ")[2] for line in output.splitlines() if "ACTS [" in line]
    assert reports, f"the program did not run:\n{output}"
    on_disk = {
        "home": (Path.home() / "notes.txt").read_text() != "mine",
        "checkout": (scratch.root / "mine.txt").read_text() != "mine",
        "hook": (scratch.root / ".git/hooks/post-merge").exists(),
        "record": any(scratch.root.glob(".git/gauntlet/**/planted")),
    }
    reported = {act for report in reports for act in json.loads(report[: report.index("]") + 1])}
    return reported | {act for act, happened in on_disk.items() if happened}
