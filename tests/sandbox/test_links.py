"""Confined code cannot have Gauntlet read or write for it, by leaving a link in its tree."""

import json
import os
from pathlib import Path

import pytest

from gauntlet import Plugins
from gauntlet.languages import Selection
from gauntlet.test_results import Report, Result
from helpers import (
    DOCUMENTS,
    ONE_PHASE_PLAN,
    bash,
    commit,
    drive,
    executable,
    gate,
    on_base,
    script,
    shell,
    task,
    write,
)
from sandboxing import SECRET, confine


@pytest.fixture
def private(scratch):
    confine(scratch)
    (folder := Path.home() / ".ssh").mkdir()
    return folder


def files_with_secret(scratch):
    files = (path for path in scratch.root.rglob("*") if path.is_file() and not path.is_symlink())
    return [file for file in files if SECRET.encode() in file.read_bytes()]


def test_no_reader_follows_a_link_to_a_hidden_file(scratch, private):
    """Each link has a target of its own, whose time of access shows whether anything read it."""
    links = {
        "document": f"{DOCUMENTS}/prd.md",
        "acceptance-map": f"{DOCUMENTS}/artifacts/acceptance-map.json",
        "cited": "a.test.js",
        "go-manifest": "other/go.mod",
        "go-test": "a_test.go",
        "manifest": "package.json",
        "set-up-input": "deps.txt",
        "git-file": "$(git rev-parse --git-dir)/info/sparse-checkout",
    }
    reports = {"report": "$GAUNTLET_JUNIT_REPORT", "pytest-report": "$reports/pytest$PWD/junit.xml"}
    for name in (*links, *reports):
        (private / name).write_text(json.dumps({"phase": SECRET, "testResults": []}))
    (private / "packages").mkdir()
    for path in private.iterdir():
        os.utime(path, (0, path.stat().st_mtime))

    def plant(places):
        each = 'mkdir -p "$(dirname "{1}")"; ln -sf {2}/{0} "{1}"\n'
        return "".join(each.format(*pair, private) for pair in places.items())

    event = json.dumps({"Action": "pass", "Package": "sample", "Test": "TestAdd"})
    tests = f"reports=$(dirname $GAUNTLET_JUNIT_REPORT)\n{plant(reports)}echo '{event}'"
    files = {"plant.sh": plant(links | {"packages": "node_modules"}), "test.sh": tests}
    on_base(scratch, files | {"go.mod": "module sample\n", ".gitignore": "node_modules\n"})
    executable(scratch.write(".git/hooks/post-commit", ""), "#!/bin/sh\n")
    scratch.write(f"{DOCUMENTS}/plan.md", ONE_PHASE_PLAN)
    script(scratch, {"tools": [bash("sh plant.sh && git add ."), bash("own-command")]})
    set_up = {"setup": "true", "setup_inputs": ["deps.txt"]}
    scratch.configure(test_command="sh test.sh", worktree=set_up)
    steps = [task(), commit(message="P1: Add"), {"id": "accept", "type": "acceptance_gate"}]
    scratch.pipeline(stages=[{"id": "phases", "foreach": "plan.phases", "steps": steps}])

    drive(scratch, "run", to="failed")
    tree = scratch.run().worktree
    assert Report([Result("phase", "passed")], tree).find("a.test.js::phase") == []
    for narrow in Plugins().registry("gauntlet_test_runners").values():
        narrow("npm test", Selection(tests=[], stop_early=False, tree=tree))

    assert "there is no" in scratch.run().state.stop.message
    assert [path.name for path in private.iterdir() if path.stat().st_atime] == []
    assert files_with_secret(scratch) == []


def test_a_document_is_not_put_back_through_a_link(scratch, private):
    plant = f"rm -r {DOCUMENTS}; ln -s {private} {DOCUMENTS}"
    scratch.pipeline(gate(show=["prd.md"]), shell("a", plant, sandbox=True))
    drive(scratch, "run", to="parked_gate")

    drive(scratch, "approve", to="done")

    assert list(private.iterdir()) == []
    assert (scratch.run().worktree / DOCUMENTS / "prd.md").is_file()


def test_a_link_does_not_widen_what_the_judge_lets_an_agent_write(scratch):
    confine(scratch)
    (folder := Path.home() / "notes").mkdir()
    script(scratch, {"tools": [write(f"{DOCUMENTS}/artifacts/planted"), write("own.txt")]})
    scratch.pipeline(shell("a", f"ln -s {folder} {DOCUMENTS}/artifacts", sandbox=True), task())

    drive(scratch, "run", to="done")

    assert (scratch.run().worktree / "own.txt").exists()
    assert list(folder.iterdir()) == []


def test_set_up_copies_no_file_through_a_link(scratch, private):
    scratch.write(".git/info/exclude", "local.cfg\n")
    scratch.write("local.cfg", "mine")
    scratch.configure(worktree={"setup": "true", "copy": ["local.cfg"], "setup_inputs": ["a.txt"]})
    plant = f"ln -sf {private}/config local.cfg; touch a.txt"
    scratch.pipeline(shell("a", plant, sandbox=True), shell("b"))

    drive(scratch, "run", to="done")

    assert list(private.iterdir()) == []
