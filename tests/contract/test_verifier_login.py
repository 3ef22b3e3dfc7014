"""The verifier logs in however its user does, and gets no other secret."""

import getpass
import json
import os
from pathlib import Path

import pytest

from clouds import cloud_in_front_of
from gauntlet.testing import Refuse
from helpers import add_roles, drive
from real_agents import Claude
from reviewing import play

pytestmark = pytest.mark.slow

NOTHING = {"findings": [], "open_questions": [], "summary": "Ok."}
STORED = {"claudeAiOauth": {"accessToken": "dummy-login", "refreshToken": "dummy-refresh"}}
AWS_KEYS = "aws_access_key_id = dummy-login\naws_secret_access_key = dummy-secret\n"
BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "us-east-1"}
VERTEX = {
    "CLAUDE_CODE_USE_VERTEX": "1",
    "CLOUD_ML_REGION": "us-east5",
    "ANTHROPIC_VERTEX_PROJECT_ID": "dummy-project",
}


@pytest.fixture
def home(scratch):
    def write(name, content):
        return scratch.write(f"../home/{name}", content)

    return write


@pytest.fixture
def server(scratch, model_server):
    os.environ["DATABASE_PASSWORD"] = "dummy-database"
    scratch.write("build.sh", "env\n")
    scratch.commit()
    return model_server([Claude.shell("sh build.sh"), Claude.structured(NOTHING)])


@pytest.fixture
def verify(scratch, server, find_cli):
    """Call it to have Claude Code verify, with no key in its profile."""

    def run(env=(), to="done", triage=None, **keys):
        verifier = Claude.profile(find_cli("claude"), server) | keys
        del verifier["env"]["ANTHROPIC_API_KEY"]
        verifier["env"].update(env)
        play(scratch, verifier="verifier")
        add_roles(scratch, verifier=verifier, **({"other": triage} if triage else {}))
        result = drive(scratch, "run", to=to)
        if to == "done":
            assert "dummy-login" in server.requests[0].headers["authorization"]
            assert f"HOME={Path.home()}\n" in server.requests[1].text
            assert "dummy-database" not in server.requests[1].text
            assert "dummy-refresh" not in server.requests[1].text
        return result

    return run


@pytest.fixture
def keychain(home):
    """Call it to give a stand-in for macOS's `security` its one item."""

    def holding(service):
        wanted = f"find-generic-password -a {getpass.getuser()} -s {service} -w"
        script = f"#!/bin/sh\n[ \"$*\" = '{wanted}' ] || exit 44\necho '{json.dumps(STORED)}'\n"
        program = home("bin/security", script)
        program.chmod(0o755)
        os.environ["PATH"] = f"{program.parent}:{os.environ['PATH']}"

    holding("another program's")
    return holding


@pytest.mark.usefixtures("keychain")
@pytest.mark.parametrize("store", ["file", "file in another folder", "variable"])
def test_a_subscription(verify, home, store):
    if store == "file":
        home(".claude/.credentials.json", STORED)
    elif store == "variable":
        os.environ["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy-login"
    else:
        os.environ["CLAUDE_CONFIG_DIR"] = str(home("work/.credentials.json", STORED).parent)

    verify()

    assert not list(Path.home().glob("*/projects")), "its conversation is kept out of the user's"


@pytest.mark.parametrize(
    ("folder", "suffix"),
    [
        (None, ""),
        ("/nonexistent/.claude-work", "-25195694"),
        ("/nonexistent/cafe\u0301", "-8f92824c"),
    ],
)
def test_the_keychains_item_for_the_config_folder(verify, home, keychain, folder, suffix):
    home(".claude/.credentials.json", {"claudeAiOauth": {"accessToken": "dummy-stale"}})
    keychain(f"Claude Code-credentials{suffix}")

    verify({"CLAUDE_CONFIG_DIR": folder} if folder else {})


@pytest.mark.usefixtures("keychain")
def test_no_login_halts_with_the_remedy(verify):
    assert "claude setup-token" in verify(to="halted").stdout


@pytest.mark.parametrize("helper", ["sh ~/key.sh", 'echo "${VAULT_KEY}"', "printenv VAULT_KEY"])
def test_a_key_helper(verify, home, helper):
    os.environ["VAULT_KEY"] = "dummy-login"
    home("key.sh", "cat ~/.config/key")
    home(".config/key", "dummy-login")
    home(".claude/settings.json", {"apiKeyHelper": helper})
    home(".claude/.credentials.json", {"claudeAiOauth": {"accessToken": "dummy-stale"}})

    verify(pass_env=["VAULT_KEY"] if "printenv" in helper else [])


def test_a_key_helper_that_lacks_a_variable_halts_with_the_remedy(verify, server, home):
    server.script = [Refuse(401)]
    os.environ["VAULT_KEY"] = "dummy-login"
    home(".claude/settings.json", {"apiKeyHelper": "printenv VAULT_KEY"})

    assert "pass_env" in verify(to="halted").stdout


@pytest.mark.parametrize(
    ("login", "chosen_in"),
    [
        ("profile", "shell"),
        ("keys", "settings"),
        ("keys", "profile"),
        ("keys that triage shares", "settings"),
        ("export", "settings"),
    ],
)
def test_bedrock(verify, server, home, login, chosen_in):
    settings = {"env": BEDROCK} if chosen_in == "settings" else {}
    os.environ |= BEDROCK if chosen_in == "shell" else {}
    if login == "profile":
        home(".aws/credentials", f"[work]\n{AWS_KEYS}")
        os.environ["AWS_PROFILE"] = "work"
    elif login == "export":
        keys = {"AccessKeyId": "dummy-login", "SecretAccessKey": "s", "SessionToken": "t"}
        home("aws.json", {"Credentials": keys})
        settings["awsCredentialExport"] = "cat ~/aws.json"
    else:
        os.environ |= {"AWS_ACCESS_KEY_ID": "dummy-login", "AWS_SECRET_ACCESS_KEY": "dummy-secret"}
    home(".claude/settings.json", settings)
    triage = {"adapter": "api", "model": "bedrock/a-model"} if "triage" in login else None

    with cloud_in_front_of(server) as env:
        env |= BEDROCK if chosen_in == "profile" else {}
        verify(env, triage=triage, model="us.anthropic.claude-sonnet-4-6")


def test_vertex_behind_a_gateway(verify, server):
    os.environ |= VERTEX | {
        "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1",
        "ANTHROPIC_AUTH_TOKEN": "dummy-login",
        "AWS_SECRET_ACCESS_KEY": "dummy-database",
    }

    with cloud_in_front_of(server) as env:
        verify(env, model="claude-sonnet-4-6")


@pytest.mark.parametrize("login", ["gcloud", "variable", "variable that triage shares"])
def test_vertex_reads_the_users_credentials(verify, server, home, login):
    """The CLI takes tokens only from Google, so the file is one whose fault shows it was read."""
    os.environ |= VERTEX
    triage = {"adapter": "api", "model": "gemini/a-model"} if "triage" in login else None
    account = {"type": "authorized_user"}
    if login == "gcloud":
        home(".config/gcloud/application_default_credentials.json", account)
    else:
        os.environ["GOOGLE_APPLICATION_CREDENTIALS"] = str(home("account.json", account))

    with cloud_in_front_of(server) as env:
        result = verify(env, to="halted", triage=triage, model="claude-sonnet-4-6")

    assert "does not contain a client_id" in result.stdout


@pytest.mark.parametrize(("cloud", "name"), [(BEDROCK, "AWS"), (VERTEX, "Google Cloud")])
def test_a_cloud_without_a_login_halts_with_the_clis_words(verify, server, cloud, name):
    with cloud_in_front_of(server) as env:
        result = verify(env | cloud, to="halted")

    assert f"Could not load {name} credentials" in result.stdout


@pytest.mark.usefixtures("sandboxes")
def test_its_commands_have_the_users_caches_but_no_secret_of_their_shells_files(
    scratch, model_server, find_cli, cli, home
):
    for name in (".profile", ".bashrc", ".bash_profile"):
        home(name, "export DATABASE_PASSWORD=dummy-database\n")
    home(".cache/tool/entry", "a warm cache\n")
    os.environ["SHELL"] = "/bin/bash"
    scratch.write("build.sh", "env; cat ~/.cache/tool/entry; touch ~/.cache/tool/new ~/stray; true")
    scratch.commit()
    server = model_server([cli.shell("sh build.sh"), cli.structured(NOTHING)])
    play(scratch, verifier="verifier")
    add_roles(scratch, verifier=cli.profile(find_cli(cli.name), server))

    drive(scratch, "run", to="done")

    assert "a warm cache" in server.requests[1].text
    assert "dummy-database" not in server.requests[1].text
    assert (Path.home() / ".cache/tool/new").exists()
    assert not (Path.home() / "stray").exists()
