import re

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

from gauntlet import Project
from helpers import bash, commit, drive, executable, gate, script, subjects, task, write

HEADER = r"(feat|fix|docs|chore|refactor)(\([a-z]+\))?: [^A-Z].*[^.]"
HOOK = f"""#!/bin/sh
head -1 "$1" | grep -Eq '^{HEADER}$' || {{ echo 'subject may not be empty'; exit 1; }}
"""


@pytest.fixture
def linted(scratch):
    (scratch.root / ".git/hooks").mkdir()
    executable(scratch.root / ".git/hooks/commit-msg", HOOK)
    return scratch


def test_a_hook_that_wants_conventional_commits_gets_the_key_named(linted):
    linted.pipeline(gate())
    assert "commit_style: conventional" in drive(linted, "run", to="halted").stdout
    linted.configure(commit_style="conventional")
    drive(linted, "resume", to="parked_gate")


def test_every_commit_up_to_the_merge_is_conventional(linted):
    linted.configure(commit_style="conventional", checkpoint_commits="squash")
    checkpoint = bash("git add a.txt && git commit -m 'chore: add a (P1 wip)'")
    script(
        linted,
        {"step": "work", "prompt": "More.", "tools": [write("c.txt")]},
        {"step": "work", "prompt": "(P2 wip)", "tools": [write("a.txt"), checkpoint, write("b")]},
        {"step": "commit", "prompt": "c.txt", "reply": "P1: API for readers.\n\nThey asked."},
        {"step": "commit", "reply": "P1: refactor(io): Split the reader\n\nIt was long."},
    )
    linted.pipeline(task(), commit(message_agent="mechanic"), gate())
    drive(linted, "run", to="parked_gate")
    assert subjects(linted) == ["refactor(io): split the reader (P1)"]
    drive(linted, "reject", "--notes", "More. " * 50, to="parked_gate")
    drive(linted, "approve", to="done")
    assert subjects(linted)[-1] == "feat: api for readers (P1)"
    drive(linted, "finish", to="done")
    *made, _first = linted.git("log", "--topo-order", "--format=%s").splitlines()
    assert made[0].startswith("chore: merge gauntlet/feature into main")
    assert "docs: author prd.md (PRD)" in made
    assert [subject for subject in made if not re.fullmatch(HEADER, subject)] == []
    assert max(map(len, linted.git("log", "--format=%B").splitlines())) <= 100


WORDS = st.lists(st.text("abcXYZ.:()—é", min_size=1, max_size=120), min_size=1, max_size=30)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["P1: ", "P2.1: ", "P1 wip: ", "PRD: ", "gauntlet: ", ""]), WORDS, WORDS)
def test_any_message_comes_out_within_the_usual_limits(scratch, label, summary, body):
    scratch.configure(commit_style="conventional")
    message = f"{label}{' '.join(summary)}\n\n{' '.join(body)}"
    header, blank, *lines = Project(scratch.root).config.commit_message(message).split("\n")
    assert re.fullmatch(HEADER.replace("[^A-Z].*[^.]", "(?![A-Z]).*[^.]"), header)
    assert (len(header) <= 72, blank) == (True, "")
    assert max(map(len, lines)) <= 100
