"""`gauntlet review`."""

import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import jsonschema
import pytest

import gauntlet
from gauntlet.testing import Say
from helpers import assert_refused, bash, executable, only_on_path, script
from real_agents import Claude, Codex, need
from reviewing import FIX, confirm, finding, review, triage

SARIF_SCHEMA = Path(__file__).parents[2] / ".clis/node_modules/@microsoft/jest-sarif/lib/schemas"
BUG = finding(reproduction="grep -q fix a.txt", evidence="It says [wrong] <b>{0}</b>.")
NIT = finding("F2", "nit", location="nowhere.txt:3")


def agents(scratch, *turns):
    script(
        scratch,
        *turns,
        review(BUG, NIT),
        triage("bikeshedding", "reject", call="*/F2"),
        triage(),
        FIX,
        confirm(F1="resolved"),
    )


@pytest.fixture(autouse=True)
def on_a_branch(scratch):
    """`topic` is checked out, with one commit that adds a wrong a.txt."""
    scratch.write(".git/info/exclude", ".gauntlet/\n")
    scratch.git("switch", "--create", "topic")
    scratch.write("a.txt", "wrong\n")
    scratch.commit("Add a")
    agents(scratch)


def log(scratch, ref="HEAD"):
    return scratch.git("log", "--format=%s", f"main..{ref}").splitlines()


def reviewers_prompt(scratch, slug="review-topic"):
    return (scratch.run(slug).step_folder("review-cycle") / "r1-review/prompt.md").read_text()


def test_a_branch_is_reviewed_and_its_fixes_land_on_it_and_nothing_else_is_left(scratch):
    scratch.write("README.md", "An edit that is not part of the review.\n")

    result = scratch.cli("review", "-m", "Add the first file.")

    assert result.exit_code == 0, result.stderr
    assert "F1 fixed (blocking, proven) at a.txt:1" in result.stdout
    assert (
        "at nowhere.txt:3, but there is no such file: F2 is wrong.\n    Declined: Because."
        in result.stdout
    )
    assert log(scratch) == ["REVIEW.1: Address review — 1 fixed, 1 declined", "Add a"]
    assert scratch.git("status", "--porcelain") == " M README.md"
    assert scratch.git("branch", "--format=%(refname:short)").split() == ["main", "topic"]
    assert scratch.git("worktree", "list").count("\n") == 0
    assert "Add the first file." in reviewers_prompt(scratch)
    assert "not part of the review" not in reviewers_prompt(scratch)


def test_a_branch_that_is_not_checked_out_is_fixed_where_it_is(scratch):
    scratch.git("branch", "--move", "topic", "team/né")
    scratch.git("switch", "main")

    assert scratch.cli("review", "team/né").exit_code == 0

    assert (len(log(scratch, "team/né")), scratch.git.branch()) == (2, "main")


@pytest.mark.parametrize(("flags", "exit_code"), [([], 1), (["--fail-on", "never"], 0)])
def test_no_fix_only_reports_and_its_exit_code_suits_ci(scratch, flags, exit_code):
    scratch.git("switch", "--detach")

    result = scratch.cli("review", "--no-fix", "--format", "json", *flags)

    report = json.loads(result.stdout)
    assert (result.exit_code, report["state"], log(scratch)) == (exit_code, "done", ["Add a"])
    assert [(f["status"], f["path"], f["line"], f["proven"]) for f in report["findings"]] == [
        ("open", "a.txt", 1, True),
        ("declined", None, None, False),
    ]


def test_sarif_fits_its_schema(scratch):
    schema = need(
        next(SARIF_SCHEMA.glob("sarif-2.1.0*.json"), None),
        "the SARIF schema, which `make test` fetches",
    )
    agents(scratch, triage(call="*/F2"))

    sarif = json.loads(scratch.cli("review", "--no-fix", "--format", "sarif").stdout)

    jsonschema.validate(sarif, json.loads(schema.read_bytes()))
    located, unlocated = sarif["runs"][0]["results"]
    assert located["locations"][0]["physicalLocation"]["region"]["startLine"] == 1
    assert (located["level"], unlocated["level"]) == ("error", "note")
    assert unlocated["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "a.txt"}


def test_markdown_keeps_an_agents_words_as_text(scratch):
    result = scratch.cli("review", "--no-fix", "--format", "markdown")

    assert result.stdout.startswith("## Review of topic: 2 findings")
    assert r"Evidence: It says \[wrong\] \<b\>{0}\</b\>." in result.stdout
    assert "Scripted agents" in result.stdout


@pytest.mark.parametrize(
    "fault", [{"error": "usage_limit", "times": 1}, {"reply": "Fine!", "times": 3}]
)
def test_a_review_that_could_not_run_is_no_pass_and_the_same_command_goes_on(scratch, fault):
    agents(scratch, {"call": "r1-review", **fault})

    stopped = scratch.cli("review", "--format", "sarif")

    assert stopped.exit_code == 1
    assert json.loads(stopped.stdout)["runs"][0]["invocations"] == [{"executionSuccessful": False}]
    first = scratch.run("review-topic").id
    assert (scratch.cli("review").exit_code, scratch.run("review-topic").id) == (0, first)


@pytest.mark.parametrize(
    "command", [["review", "--response"], ["resume", "review-topic", "--response"]]
)
def test_an_open_blocker_parks_until_a_person_responds(scratch, command):
    agents(scratch, confirm(call="r1-confirm", F1="unresolved"))
    parked = scratch.cli("review")
    assert (parked.exit_code, log(scratch)) == (1, ["Add a"])
    assert "`gauntlet review` command again with --response" in parked.stderr

    assert scratch.cli(*command, "Try harder.").exit_code == 0

    assert log(scratch)[0].startswith("REVIEW.2: Address review")


@pytest.fixture
def uncommitted(scratch):
    scratch.git("reset", "--quiet", "main")
    scratch.write("README.md", "Staged.\n")
    scratch.git("add", "README.md")
    scratch.write("README.md", "Unstaged.\n")
    scratch.write("new/deep.txt", "untracked\n")


@pytest.mark.usefixtures("uncommitted")
def test_uncommitted_work_is_fixed_in_place_and_stays_uncommitted(scratch):
    before = scratch.git("status", "--porcelain")

    result = scratch.cli("review", "--uncommitted")

    assert result.exit_code == 0, result.stderr
    assert (scratch.root / "a.txt").read_text() == "wrong\nfix\n"
    assert (scratch.git("status", "--porcelain"), log(scratch)) == (before, [])
    assert scratch.git("show", ":README.md") == "Staged."
    assert "+untracked" in reviewers_prompt(scratch, "review-uncommitted")
    backup = result.stderr.partition("saved before as ")[2].split()[0]
    assert scratch.git("show", f"{backup}:a.txt") == "wrong"


@pytest.mark.usefixtures("uncommitted")
def test_what_the_user_types_during_a_review_is_never_overwritten(scratch):
    class Typist:
        @gauntlet.hookimpl
        def gauntlet_before_agent_call(self):
            scratch.write("a.txt", "typed meanwhile\n")

    scratch.plugins["typist"] = Typist()

    result = scratch.cli("review", "--uncommitted")

    assert (result.exit_code, (scratch.root / "a.txt").read_text()) == (1, "typed meanwhile\n")
    assert "they are on gauntlet/review-uncommitted" in result.stderr


def test_with_test_a_failure_keeps_the_fixes_off_the_branch(scratch):
    agents(
        scratch,
        review(call="r[2-9]-review"),
        confirm(**{"F1": "resolved", "FAILURE-2": "resolved"}),
    )
    scratch.configure(test_command="! grep fix a.txt")

    assert (scratch.cli("review", "--test").exit_code, log(scratch)) == (1, ["Add a"])


@pytest.mark.parametrize(("wanted", "exit_code"), [("fix", 0), ("more", 1)])
def test_with_test_and_no_test_command_the_guess_is_set_up_and_run(scratch, wanted, exit_code):
    agents(scratch, review(call="r[2-9]-review"))
    cases = f"ci) cp a.txt a.log;; run) test -e a.log && grep {wanted} a.txt;; *) exit 2;;"
    npm = f"#!/bin/sh\ncase $1 in {cases} esac"
    executable(only_on_path("sh", "git", "cp", "grep", "bash") / "npm", npm)
    scratch.write("package.json", {"scripts": {"test": "vitest"}, "devDependencies": {"a": "1"}})
    scratch.write("package-lock.json", "{}")
    scratch.write(".gitignore", "*.log")
    scratch.commit()

    assert scratch.cli("review", "--test").exit_code == exit_code
    assert ("fix" in (scratch.root / "a.txt").read_text()) == (exit_code == 0)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["main"], "nothing differs from main"),
        (["nonesuch"], "no branch or commit 'nonesuch'"),
        (["--base", "nonesuch"], "correct --base"),
        (["--uncommitted"], "nothing is uncommitted"),
        (["HEAD~0"], "pass --no-fix"),
        (["--intent", "missing.md"], "missing.md: No such file"),
        (["--issue", "what"], "no tracker (github, linear) knows 'what'"),
        (["--issue", "ENG-1"], "export LINEAR_API_KEY"),
        (["--pr", "7"], "no remote called origin"),
        (["--response", "Go."], "drop --response"),
        (["--test"], "no build file says how to run the tests"),
    ],
)
def test_what_cannot_be_reviewed_gets_one_line(scratch, flags, complaint):
    assert_refused(scratch.cli("review", *flags), complaint)


@pytest.mark.parametrize(
    "flags",
    [
        ["topic", "--pr", "1"],
        ["--code-only", "-m", "x"],
        ["--issue", "1", "--intent-provenance", "tracker"],
        ["--rounds", "11"],
    ],
)
def test_bad_usage_exits_2(scratch, flags):
    assert scratch.cli("review", *flags).exit_code == 2


def put_on_path(tmp_path, name, body):
    (tmp_path / "bin").mkdir(exist_ok=True)
    (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
    (tmp_path / "bin" / name).chmod(0o755)
    os.environ["PATH"] = f"{tmp_path / 'bin'}:{os.environ['PATH']}"


@pytest.fixture
def pull_request(scratch, tmp_path):
    """Number 7, from a fork, of an origin on disk. A stand-in plays `gh`."""
    origin = tmp_path / "acme" / "shop.git"
    scratch.git("init", "--quiet", "--bare", str(origin))
    scratch.git("remote", "add", "origin", str(origin))
    scratch.git("push", "--quiet", "origin", "main", "topic:refs/pull/7/head")
    scratch.git("switch", "main")
    pull = {"title": "Add a", "body": "Fixes #3", "baseRefName": "main", "headRefName": "patch"}
    pull["url"] = "https://github.com/acme/shop/pull/7"
    pull |= {"isCrossRepository": True, "headRepositoryOwner": {"login": "fork"}}
    issue = {"title": "We need a file", "body": "Call it a.txt."}
    answers = f"pr*7) echo '{json.dumps(pull)}';; issue*3) echo '{json.dumps(issue)}';;"
    colour = r'[ -z "$CLICOLOR_FORCE" ] || printf "\033[1m"; '
    put_on_path(
        tmp_path, "gh", colour + f'case "$1 $3" in {answers} *) echo not found >&2; exit 1;; esac'
    )
    return origin


@pytest.mark.parametrize("reference", ["7", "https://github.com/acme/shop/pull/7"])
def test_a_pull_request_is_reviewed_against_its_issue_and_nothing_is_pushed(
    scratch, pull_request, reference
):
    remote_before = gauntlet.Git(pull_request)("for-each-ref")

    assert scratch.cli("review", "--pr", reference).exit_code == 0

    assert "#3 in github)\n\n```\nWe need a file" in reviewers_prompt(scratch, "review-pr-7")
    assert len(log(scratch, "fork/patch")) == 2
    assert gauntlet.Git(pull_request)("for-each-ref") == remote_before


@pytest.mark.usefixtures("pull_request")
def test_in_a_fork_the_pull_request_comes_from_upstream_and_fixes_go_to_its_branch(scratch):
    scratch.git("remote", "rename", "origin", "upstream")
    scratch.git("remote", "add", "origin", str(scratch.root.parent / "fork" / "shop.git"))
    os.environ["CLICOLOR_FORCE"] = "1"

    assert scratch.cli("review", "--pr", "7").exit_code == 0

    assert len(log(scratch, "patch")) == 2


@pytest.mark.usefixtures("pull_request")
def test_a_pull_request_that_does_not_fit_is_refused(scratch):
    assert_refused(
        scratch.cli("review", "--pr", "https://github.com/else/where/pull/7"), "else/where"
    )
    assert_refused(scratch.cli("review", "--pr", "8"), "not found")
    scratch.git("switch", "--create", "fork/patch")
    scratch.git("commit", "--allow-empty", "-m", "Mine")
    assert_refused(scratch.cli("review", "--pr", "7"), "has diverged")


def test_intent_comes_from_linear(scratch):
    class Linear(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["variables"]
            issue = {
                "title": f"{asked['id']} by {self.headers['Authorization'][:5]}",
                "description": None,
            }
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"data": {"issue": issue}}).encode())

    os.environ["TEAM_KEY"] = "dummy-linear-key"
    with HTTPServer(("127.0.0.1", 0), Linear) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        scratch.configure(issue_tracker={"api_key_env": "TEAM_KEY", "url": url})

        scratch.cli("review", "--issue", "https://linear.app/acme/issue/eng-12/a-title")

    assert "ENG-12 by dummy" in reviewers_prompt(scratch)


def test_with_no_init_the_real_clis_prove_fix_and_confirm_a_planted_bug(
    scratch, tmp_path, model_server, find_cli
):
    shutil.rmtree(scratch.root / ".gauntlet")
    full = BUG | {"category": "correctness", "suggested_fix": None}
    accepted = triage()["reply"] | {"finding_id": "F1", "target_artifact": None}

    def fixing(request):
        if "The finding\n" in request.text:
            return Claude.structured(accepted)
        return Say("Fixed.") if request.tool_results else Claude.shell("echo fix > a.txt")

    def reviewing(request):
        reply = confirm(F1="resolved") if "## The fix" in request.text else review(full)
        return Codex.structured(reply["reply"])

    os.environ |= Claude.profile(None, model_server(fixing))["env"]
    quiet = " ".join(Codex.profile(None, model_server(reviewing))["base_flags"])
    put_on_path(tmp_path, "claude", f'exec {find_cli("claude")} "$@"')
    put_on_path(tmp_path, "codex", f'shift; exec {find_cli("codex")} exec {quiet} "$@"')

    result = scratch.cli("review")

    assert result.exit_code == 0, result.stderr
    assert "F1 fixed (blocking, proven)" in result.stdout
    assert (scratch.root / "a.txt").read_text() == "fix\n"
    assert scratch.git("status", "--porcelain", "--ignored") == ""


@pytest.mark.usefixtures("uncommitted")
def test_a_fix_of_modes_or_ignore_rules_is_delivered_and_deletes_nothing(scratch):
    scratch.write("local.cfg", "mine\n")
    fix = bash("chmod +x a.txt && echo local.cfg > .gitignore && git rm -q --cached local.cfg")
    agents(
        scratch, review(finding(reproduction="test -x a.txt")), {"call": "r1-fix", "tools": [fix]}
    )

    assert scratch.cli("review", "--uncommitted").exit_code == 0

    assert os.access(scratch.root / "a.txt", os.X_OK)
    assert (scratch.root / "local.cfg").read_text() == "mine\n"


def test_fixes_never_land_on_top_of_an_ignored_file(scratch):
    scratch.write(".git/info/exclude", ".gauntlet/\nlocal.cfg\n")
    scratch.write("local.cfg", "mine\n")
    fix = bash("echo fix > a.txt; echo default > local.cfg; git add -f local.cfg")
    agents(scratch, {"call": "r1-fix", "tools": [fix]})

    assert scratch.cli("review").exit_code == 1

    assert (scratch.root / "local.cfg").read_text() == "mine\n"


def test_fixes_do_not_bring_back_a_commit_that_the_user_has_dropped(scratch):
    agents(scratch, {"call": "r1-fix", "times": 1, "error": "usage_limit"})
    scratch.cli("review")
    scratch.git("reset", "--hard", "main")

    assert "topic has moved" in scratch.cli("resume", "review-topic").stdout
    assert log(scratch) == []


def test_a_deferred_finding_still_fails_the_check(scratch):
    agents(scratch, review(finding(severity="major")), triage(action="defer"))

    assert scratch.cli("review", "--no-fix", "--fail-on", "major").exit_code == 1


def test_a_branch_cannot_hide_its_code_from_the_reviewer(scratch):
    scratch.write(".gitattributes", "*.txt -diff\n")
    scratch.commit()

    scratch.cli("review", "--no-fix", "-m", "It\x92s fine.")

    assert "+wrong" in reviewers_prompt(scratch)


def test_a_slug_of_the_users_own_is_left_alone(scratch):
    scratch.write(".gauntlet/runs/review-topic/prd.md", "Mine.\n")

    assert_refused(scratch.cli("review"), "is one of yours")
