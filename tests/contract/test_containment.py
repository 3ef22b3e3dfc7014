"""What the judge cannot see into is held by the CLIs' sandboxes, and has no other role's keys."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from gauntlet.testing import Say
from helpers import BRANCH, add_roles, assert_refused, drive, task, trees
from real_agents import Claude, Codex
from reviewing import play

pytestmark = pytest.mark.slow


@pytest.fixture
def elsewhere():
    """A folder that is neither the worktree nor temporary."""
    folder = Path(__file__).parents[2] / ".pytest_cache" / f"outside-{os.getpid()}"
    folder.mkdir(parents=True)
    yield folder
    shutil.rmtree(folder)


def with_script(scratch, text):
    scratch.write("build.sh", text)
    scratch.commit()


@pytest.mark.usefixtures("sandboxes")
@pytest.mark.parametrize("opened", [False, True])
def test_a_script_can_write_only_the_worktree_and_what_the_profile_opens(
    scratch, builder, cli, elsewhere, opened
):
    with_script(scratch, f"touch inside.txt '{elsewhere}/outside.txt'\n")
    scratch.pipeline(task())
    builder(cli, cli.shell("sh build.sh"), Say("Done."), writable=[str(elsewhere)] * opened)

    drive(scratch, "run", to="done")

    assert (elsewhere / "outside.txt").exists() == opened
    assert scratch.git("show", "--format=", "--name-only", BRANCH) == "inside.txt"


@pytest.mark.usefixtures("sandboxes")
@pytest.mark.parametrize("opened", ["nothing", "the temp folder", "..", ".git", ".git/gauntlet"])
def test_no_script_can_write_the_record(scratch, builder, cli, tmp_path, opened):
    record = scratch.root / ".git/gauntlet"
    with_script(scratch, f"touch inside.txt '{record}/forged.txt' '{tmp_path}/open.txt'; true\n")
    scratch.pipeline(task())
    keys = {"writable": [str((scratch.root / opened).resolve())]} if "." in opened else {}
    if opened == "the temp folder":
        os.environ["TMPDIR"] = str(tmp_path)
        keys["base_flags"] = []
    builder(cli, cli.shell("sh build.sh"), Say("Done."), **keys)

    drive(scratch, "run", to="done")

    assert not (record / "forged.txt").exists()
    assert scratch.git("show", "--format=", "--name-only", BRANCH) == "inside.txt"
    assert opened != ".." or (tmp_path / "open.txt").exists()


@pytest.mark.usefixtures("sandboxes")
def test_a_reading_agents_script_cannot_write_the_worktree(scratch, builder, cli):
    with_script(scratch, "touch inside.txt; echo it has run\n")
    scratch.pipeline(task(repo_write=False))
    server = builder(cli, cli.shell("sh build.sh"), Say("Done."))

    drive(scratch, "run", to="done")

    assert "it has run" in server.requests[-1].text
    assert not (scratch.run().worktree / "inside.txt").exists()


@pytest.mark.usefixtures("sandboxes")
def test_claude_can_commit_a_checkpoint_inside_its_sandbox(scratch, builder):
    scratch.pipeline(task())
    checkpoint = Claude.shell("touch a.txt && git add -A && git commit -m 'P1 wip: a'")
    server = builder(Claude, checkpoint, Say("Done."), sandbox="required")

    drive(scratch, "run", to="done")

    committed = scratch.git("show", "--format=%an", "--name-only", BRANCH).split("\n")
    assert committed == ["Gauntlet builder", "", "a.txt"], server.requests[-1].text[-300:]


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS always has a sandbox")
def test_a_machine_without_a_sandbox_is_told_so(scratch, builder, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    scratch.pipeline(task())
    builder(Claude, Say("Done."))
    os.environ["PATH"] = str(tmp_path / "bin")
    assert "run without a sandbox: bubblewrap or socat" in scratch.cli("validate").stdout

    builder(Claude, Say("Done."), sandbox="required")

    assert_refused(scratch.cli("run", "feature"), "its sandbox is required")


@pytest.mark.parametrize("passed", [[], ["OPENAI_API_KEY"]])
def test_an_agents_commands_get_no_other_roles_key_unless_it_is_passed(
    scratch, builder, cli, passed
):
    names = ("OPENAI_API_KEY", "GEMINI_API_KEY", "GATEWAY_KEY", "SHOP_API_KEY")
    os.environ |= {name: f"dummy-{name}" for name in names}
    with_script(scratch, "env > seen.txt\n")
    scratch.pipeline(task())
    builder(cli, cli.shell("sh build.sh"), Say("Done."), pass_env=passed)
    add_roles(
        scratch,
        triage={"adapter": "api", "model": "gpt-5-mini"},
        reviewer={
            "adapter": "codex",
            "base_flags": ["-c", 'model_providers.x.env_key="GATEWAY_KEY"'],
        },
        escalation={"adapter": "api", "model": "gemini/gemini-2.5-pro"},
    )

    drive(scratch, "run", to="done")

    seen = (scratch.run().worktree / "seen.txt").read_text()
    assert [name for name in names if f"dummy-{name}" in seen] == [*passed, "SHOP_API_KEY"]


@pytest.mark.parametrize("has_login", [True, False])
def test_claude_is_billed_to_a_key_that_triage_uses_only_if_it_has_no_login(
    scratch, model_server, find_cli, has_login
):
    server = model_server([Say("Done.")])
    profile = Claude.profile(find_cli("claude"), server)
    os.environ["ANTHROPIC_API_KEY"] = profile["env"].pop("ANTHROPIC_API_KEY")
    if has_login:
        os.environ["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy-subscription-token"
    triage = {"adapter": "api", "model": "anthropic/claude-haiku-4-5"}
    scratch.configure(agents={"builder": profile, "triage": triage})
    scratch.pipeline(task())

    drive(scratch, "run", to="done")

    headers = server.requests[0].headers
    assert (headers.get("x-api-key"), headers.get("authorization")) == (
        (None, "Bearer dummy-subscription-token") if has_login else ("dummy-anthropic-key", None)
    )


def test_codex_keeps_a_shared_key_that_its_provider_names_but_its_commands_do_not(scratch, builder):
    os.environ["OPENAI_API_KEY"] = "dummy-shared-key"
    with_script(scratch, "env > seen.txt\n")
    scratch.pipeline(task())
    server = builder(Codex, Codex.shell("sh build.sh"), Say("Done."))
    config = Path.home() / ".codex/config.toml"
    token = 'experimental_bearer_token = "dummy-gateway-token"'
    config.write_text(config.read_text().replace(token, 'env_key = "OPENAI_API_KEY"'))
    add_roles(scratch, triage={"adapter": "api", "model": "gpt-5-mini"})

    drive(scratch, "run", to="done")

    assert server.requests[0].headers["authorization"] == "Bearer dummy-shared-key"
    assert "dummy-shared-key" not in (scratch.run().worktree / "seen.txt").read_text()


@pytest.mark.usefixtures("sandboxes")
@pytest.mark.parametrize("mode", ["off", "auto"])
def test_a_sandbox_that_was_killed_leaves_nothing_to_be_committed(scratch, builder, cli, mode):
    scratch.configure(sandbox={"mode": mode})
    with_script(scratch, "touch begun.txt; sleep 60\n")
    scratch.pipeline(task())
    builder(cli, cli.shell("sh build.sh"), Say("Done."))
    driver = scratch.spawn("run", "feature")
    scratch.wait_until(lambda: list(trees().glob("*/*/*/begun.txt")))
    for process in [psutil.Process(driver.pid), *psutil.Process(driver.pid).children(True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    driver.wait()

    drive(scratch, "resume", to="done")

    assert scratch.git("show", "--format=", "--name-only", BRANCH) == "begun.txt"


def test_either_cli_can_verify_and_what_it_writes_stays_in_its_copy(
    scratch, model_server, find_cli, cli
):
    nothing = cli.structured({"findings": [], "open_questions": [], "summary": "Ok."})
    server = model_server([cli.shell("echo scribble >> a.txt && cat a.txt"), nothing])
    play(scratch, verifier="verifier")
    add_roles(scratch, verifier=cli.profile(find_cli(cli.name), server))

    drive(scratch, "run", to="done")

    assert "wrong\nscribble" in server.requests[1].text
    assert scratch.git("show", f"{BRANCH}:a.txt") == "wrong"
    assert scratch.run().state.step("cycle").evidence.doubts == []
