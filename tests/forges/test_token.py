"""A forge's token reaches no agent, sandbox or log."""

import os
from pathlib import Path

import pytest

from gauntlet.testing import Say
from helpers import (
    bash,
    commit,
    drive,
    executable,
    on_base,
    on_branch,
    script,
    shell,
    step_file,
    task,
)
from real_agents import Claude, Codex
from sandboxing import confine

TOKEN = "0123456789abcdef0123456789abcdef01234567"
# It shows whether the token is there, in a form that is not redacted.
COUNT = f"echo found:$(env | grep -c {TOKEN[:12]})"


@pytest.fixture(autouse=True)
def token_with_a_plain_name(scratch):
    os.environ["ROBOT"] = TOKEN
    scratch.configure(forge={"token_env": "ROBOT"})
    on_base(scratch, {"look.sh": COUNT})


def seen_by_an_agent(scratch, **profile):
    script(scratch, {"tools": [bash("sh look.sh > seen.txt")], "reply": "Done."}, **profile)
    scratch.pipeline(task(), commit(message="P1: Look"))
    drive(scratch, "run", to="done")
    return on_branch(scratch, "seen.txt")


def test_an_agent_has_it_under_no_name(scratch):
    names = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN")
    os.environ |= {name: TOKEN + name for name in names} | {"A_COPY": TOKEN}

    assert seen_by_an_agent(scratch) == "found:0"


def test_a_profile_may_pass_it(scratch):
    assert seen_by_an_agent(scratch, pass_env=["ROBOT"]) == "found:1"


@pytest.mark.parametrize("is_for_a_server", [False, True])
def test_an_agents_program_has_it_only_for_an_mcp_server_that_names_it(
    scratch, tmp_path, is_for_a_server
):
    program = executable(tmp_path / "claude", f"#!/bin/sh\n{COUNT} > {tmp_path}/seen.txt\n")
    profile = {"adapter": "claude-code", "executable": program}
    if is_for_a_server:
        profile["mcp_servers"] = {"forge": {"url": "http://127.0.0.1:9", "token_env": "ROBOT"}}
    scratch.configure(agents={"builder": profile}, dependency_retry_attempts=0)
    scratch.pipeline(task())

    scratch.cli("run", "feature")

    assert (tmp_path / "seen.txt").read_text() == f"found:{int(is_for_a_server)}\n"


@pytest.mark.slow
@pytest.mark.parametrize("cli", [Claude, Codex])
def test_the_commands_of_a_real_cli_lack_it(scratch, find_cli, model_server, cli):
    server = model_server([cli.shell("sh look.sh"), Say("Done.")])
    scratch.configure(agents={"builder": cli.profile(find_cli(cli.name), server)})
    scratch.pipeline(task())

    drive(scratch, "run", to="done")

    assert "found:0" in server.requests[-1].text


def test_tests_set_up_and_hooks_in_the_sandbox_lack_it(scratch):
    confine(scratch)
    scratch.configure(test_command=COUNT, worktree={"setup": COUNT})
    hook = f"#!/bin/sh\n{COUNT} > hook.txt; git add hook.txt\n"
    executable(scratch.write(".git/hooks/pre-commit", ""), hook)
    steps = [shell("tests", "{{config.test_command}}"), shell("a", "touch a.txt")]
    scratch.pipeline(*steps, commit(message="P1: Add a"))

    drive(scratch, "run", to="done")

    assert step_file(scratch, "tests/output.txt").endswith("found:0\n")
    assert (scratch.run().folder / "setup/output.txt").read_text().endswith("found:0\n")
    assert on_branch(scratch, "hook.txt") == "found:0"


def test_a_persons_own_step_keeps_it_but_no_log_shows_it_or_the_login_of_gh(scratch):
    confine(scratch)
    login = "gho_" + "Ab1" * 12
    (Path.home() / "login").write_text(login)
    scratch.pipeline(shell("mine", f"{COUNT}; echo $ROBOT; cat ~/login; exit 1"))

    result = drive(scratch, "run", to="failed")

    assert step_file(scratch, "mine/output.txt").splitlines()[1:] == [
        "found:1",
        "[redacted ROBOT]",
        "[redacted token]",
    ]
    stored = [path.read_text() for path in scratch.run().folder.rglob("*") if path.is_file()]
    assert not [text for text in (*stored, result.stdout) if TOKEN in text or login in text]
