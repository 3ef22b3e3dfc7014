"""What `follow` keeps of a log, and what it takes for a conflict."""

import pytest

from gauntlet_pull_requests.conflicts import would_conflict
from gauntlet_pull_requests.feedback import useful_end

LINES = "".join(f"line {n}\n" for n in range(20))
TOP, BOTTOM = f"top\n{LINES}", f"{LINES}bottom\n"


def test_a_log_of_github_ends_before_the_clean_up_and_keeps_an_early_error():
    passes = [f"test_{n} passed" for n in range(100)]
    end = "##[error]Process completed with exit code 1."
    lines = ["Set up", "\x1b[31mFAILED\x1b[0m test_a", *passes, end, "Post job cleanup."]
    log = "".join(f"2026-01-02T03:04:05.678Z {line}\r\n" for line in lines)

    assert useful_end(log).splitlines() == ["FAILED test_a", "...", *passes[-59:], end]


def test_a_log_of_gitlab_loses_its_markers_and_none_of_its_words():
    log = (
        "section_start:17:step_script\r\x1b[0KRunning the tests\n"
        f"{'x' * 1000}\n\n"
        "section_end:18:step_script\r\x1b[0K\x1b[31;1mERROR: Job failed: exit code 1\n"
        "Cleaning up\n"
    )

    assert useful_end(log) == f"Running the tests\n{'x' * 400}\nERROR: Job failed: exit code 1"
    assert useful_end("") == ""


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ({"a": TOP}, {"b": "new\n"}, False),
        ({"a": TOP}, {"a": BOTTOM}, False),
        ({"a": None, "b": "same\n"}, {"a": None, "b": "same\n"}, False),
        ({"a": TOP}, {"a": f"other\n{LINES}"}, True),
        ({"a": TOP}, {"a": None}, True),
        ({"b": "ours\n"}, {"b": "theirs\n"}, True),
        ({"b": "a file\n"}, {"b/c": "in a folder\n"}, True),
        ({"a": f"\0{TOP}"}, {"a": BOTTOM}, True),
    ],
)
def test_a_conflict_is_what_git_cannot_merge(scratch, ours, theirs, expected):
    git = scratch.git

    def commit(parent, files):
        git("checkout", "--quiet", "--detach", parent)
        for name, text in files.items():
            if text is None:
                git("rm", "--quiet", name)
            else:
                scratch.write(name, text)
                git("add", name)
        git("commit", "--message", f"Change {len(commits)}")
        commits.append(git.head())

    commits = []
    commit("HEAD", {"a": LINES})
    commit(commits[0], ours)
    commit(commits[0], theirs)
    before = git("status", "--porcelain")

    assert would_conflict(git, commits[1], commits[2]) == expected
    assert not would_conflict(git, commits[1], commits[0])
    assert git("status", "--porcelain") == before
    assert (git.query("merge", "--no-edit", commits[1]) is None) == expected
