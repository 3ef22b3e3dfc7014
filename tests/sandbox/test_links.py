"""Confined code cannot have Gauntlet read or write for it, by leaving a link in its tree."""

from pathlib import Path

import pytest

from helpers import DOCUMENTS, drive, gate, script, shell, task, write
from sandboxing import SECRET, confine


@pytest.fixture
def private(scratch):
    confine(scratch)
    (folder := Path.home() / ".ssh").mkdir()
    return folder


def files_with_secret(scratch):
    files = (path for path in scratch.root.rglob("*") if path.is_file())
    return [file for file in files if SECRET.encode() in file.read_bytes()]


@pytest.mark.parametrize("name", ["prd.md", "plan.md"])
def test_a_document_that_is_a_link_to_a_key_is_not_read(scratch, private, name):
    (private / "id").write_text(f"# {SECRET}\n")
    scratch.pipeline(shell("a", f"ln -sf {private}/id {DOCUMENTS}/{name}", sandbox=True))

    drive(scratch, "run", to="done")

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
