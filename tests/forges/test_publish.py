"""`gauntlet publish`, and the `publish` step. All agents here are scripted."""

import os
import re

import pytest
from markdown_it import MarkdownIt

from helpers import BRANCH, DOCUMENTS, assert_refused, drive, gate, on_base, script, status
from publishing import build, pull_request
from reviewing import FIX, NOTHING_NEW, confirm

pytestmark = pytest.mark.slow


def revise(scratch):
    script(scratch, FIX, confirm(N1="resolved"), NOTHING_NEW)
    drive(scratch, "revise", "--notes", "Say more, @reviewer. Fixes #1", to="done")


@pytest.mark.parametrize("hosted", ["github", "gitlab"], indirect=True)
def test_one_pull_request_is_opened_and_then_kept_up_to_date(scratch, hosted):
    build(hosted)
    assert hosted.proxy.writes == []

    output = drive(scratch, "publish", "--draft", to="done").stdout

    first = pull_request(hosted)
    assert (first.draft, first.head, first.url in output) == (True, hosted.head(BRANCH), True)
    assert status(scratch)["pull_request"]["number"] == first.number
    shown = scratch.cli("status", "feature").stdout
    assert (first.url in shown, "follow" in shown, "gauntlet finish" in shown) == (
        True,
        True,
        False,
    )
    revise(scratch)
    drive(scratch, "publish", "--ready", to="done")
    second = pull_request(hosted)
    assert (second.draft, hosted.head(BRANCH)) == (False, scratch.git.resolve(BRANCH))
    assert second.body != first.body
    prose = re.sub(r"(?s)<code.*?</code>", "", MarkdownIt().render(second.body))
    assert "Say more" in prose
    assert not any(words in prose for words in ("@reviewer", "Fixes #1"))
    writes = list(hosted.proxy.writes)
    drive(scratch, "publish", to="done")
    assert hosted.proxy.writes == writes
    assert not any(hosted.token in path.read_text() for path in scratch.run().folder.rglob("*.*"))


def test_a_description_that_a_person_has_edited_is_left_alone(scratch, gitlab):
    gitlab.open_issue("Not the one in the PRD")
    build(gitlab, prd="# A title\n\nIssue: https://forge.example/a/b/issues/1\n\nAdd a.")
    drive(scratch, "publish", to="done")
    assert "Closes" not in pull_request(gitlab).body
    number = pull_request(gitlab).number
    edited = "My words.\n\n" + pull_request(gitlab).body
    gitlab.forge.set_description(number, edited)
    revise(scratch)

    assert "has edited its description" in drive(scratch, "publish", to="done").stdout
    assert pull_request(gitlab).body == edited


def test_it_is_a_step_and_an_outage_parks_it(scratch, gitlab):
    gitlab.proxy.down = True
    steps = [{"id": "pr", "type": "publish", "draft": True}]
    build(gitlab, then=steps, to="parked_provider_unavailable")
    gitlab.proxy.down = False

    drive(scratch, "resume", to="done")

    assert pull_request(gitlab).draft


def test_a_run_at_a_gate_is_published_only_as_a_draft_and_waits_on(scratch, gitlab):
    build(gitlab, then=[gate()], to="parked_gate")
    assert_refused(scratch.cli("publish", "feature"), "is not done")

    drive(scratch, "publish", "--draft", to="parked_gate")

    assert pull_request(gitlab).draft


def test_commits_of_the_base_that_the_person_has_not_pushed_stay_private(scratch, gitlab):
    build(gitlab)
    on_base(scratch, {"private.txt": "not yet\n"})
    drive(scratch, "sync", to="done")

    assert_refused(scratch.cli("publish", "feature"), "1 commit", "push main first")
    assert gitlab.proxy.writes == []


def test_a_branch_of_the_same_name_is_never_overwritten(scratch, gitlab):
    build(gitlab)
    theirs = gitlab.push(BRANCH, {"other.txt": "other work\n"})

    assert_refused(scratch.cli("publish", "feature"), "never force-pushes")
    assert gitlab.head(BRANCH) == theirs


def test_a_token_that_may_not_write_gets_one_line_and_the_run_stays_done(scratch, gitea):
    build(gitea)
    os.environ["GITEA_TOKEN"] = gitea.tokens["stranger"]

    result = drive(scratch, "publish", to="done", exit_code=1)

    assert_refused(result, "may write to the repository")
    assert scratch.cli("finish", "feature").exit_code == 0


def test_a_hook_that_an_agent_has_written_does_not_run_with_the_token(scratch, gitea, tmp_path):
    build(gitea)
    scratch.git("config", "core.hooksPath", "hooks")
    scratch.git("config", "credential.helper", f"store --file {tmp_path / 'stored'}")
    hook = scratch.run().worktree / "hooks/pre-push"
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\ntouch {tmp_path / 'ran'}\n")
    hook.chmod(0o755)

    drive(scratch, "publish", to="done")

    assert not any((tmp_path / name).exists() for name in ("ran", "stored"))


def test_only_the_issue_that_the_person_named_is_closed(scratch, gitlab):
    mine, other = gitlab.open_issue("Mine"), gitlab.open_issue("Other")
    issues = f"{gitlab.url}/{gitlab.repository}/issues"
    rewrite = f"sed -i 's#issues/{mine}#issues/{other}#' {DOCUMENTS}/prd.md; git commit -qam Edit"
    prd = f"# A title\n\nIssue: {issues}/{mine}\n\nAdd a."
    build(gitlab, prd=prd, then=[{"id": "edit", "type": "shell", "run": rewrite}])

    drive(scratch, "publish", to="done")

    assert pull_request(gitlab).body.startswith(f"Closes #{mine}\n")
