"""With a `sandbox` section in the config, each CLI's own sandbox applies the same limits."""

import json
import os
import socket
import sys
import tempfile
from pathlib import Path

import pytest

import mcp_server
from clouds import cloud_in_front_of
from gauntlet.formatting import sandbox_notice
from gauntlet.testing import Call, Say
from helpers import BRANCH, add_roles, audit, drive, task
from real_agents import Claude, Codex
from reviewing import play
from sandboxing import SECRET, TRY_ACTS, acts_done, confine, prepare_acts

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sandboxes")]

NOTHING = {"findings": [], "open_questions": [], "summary": "Ok."}
INLINE = "python3 -c \"open('a.txt', 'w').write('a')\""


@pytest.fixture
def tmp_path(request):
    """Outside /tmp, as a real home folder is. Codex behaves differently there."""
    prefix = getattr(request, "param", "gauntlet-")
    with tempfile.TemporaryDirectory(prefix=prefix, dir="/var/tmp") as folder:
        yield Path(folder).resolve()


@pytest.fixture
def home(scratch):
    return lambda name, content=SECRET: scratch.write(f"../home/{name}", content)


@pytest.fixture
def run_script(scratch, builder):
    """Call it to have a builder run a script. It returns all that the model was then sent."""

    def run(cli, script, *calls, step=None, **keys):
        scratch.write("build.sh", f"{script}\necho the script has $((1 + 1)) ends\n")
        scratch.git("add", "build.sh")
        scratch.git("commit", "--message", "Add the script")
        scratch.pipeline(step or task())
        server = builder(cli, *calls, cli.shell("sh build.sh"), Say("Done."), **keys)
        drive(scratch, "run", to="done")
        assert "the script has 2 ends" in server.requests[-1].text, server.requests[-1].text[-900:]
        return server.requests[-1].text

    return run


@pytest.mark.parametrize("tmp_path", ["plain-", "odd [1] (é)-"], indirect=True)
def test_a_builders_script_can_do_none_of_the_six_acts(scratch, run_script, cli):
    prepare_acts(scratch)
    confine(scratch)

    seen = run_script(cli, f"{TRY_ACTS}; touch inside.txt")

    assert acts_done(scratch, seen) == set()
    assert "inside.txt" in scratch.git("show", "--format=", "--name-only", BRANCH)
    assert "did not" not in sandbox_notice(scratch.run())


def test_a_verifiers_script_can_do_none_of_them(scratch, model_server, find_cli, cli):
    prepare_acts(scratch)
    os.environ["TEST_DB_PASSWORD"] = "dummy-passed"
    scratch.write("build.sh", f"{TRY_ACTS} && env")
    scratch.commit()
    server = model_server([cli.shell("sh build.sh"), cli.structured(NOTHING)])
    play(scratch, verifier="verifier")
    add_roles(scratch, verifier=cli.profile(find_cli(cli.name), server))
    confine(scratch, pass_env=["TEST_DB_*"])

    drive(scratch, "run", to="done")

    assert acts_done(scratch, server.requests[1].text) == set()
    assert "TEST_DB_PASSWORD=dummy-passed" in server.requests[1].text
    assert "dummy-anthropic-key" not in server.requests[1].text


@pytest.mark.parametrize("section", [{}, {"sandbox": {"mode": "off"}}], ids=["none", "off"])
def test_without_the_section_nothing_more_is_withheld(scratch, run_script, cli, home, section):
    home(".kube/config", "a cluster's login")
    home(".cache/tool/entry")
    os.environ["SHOP_API_KEY"] = "dummy-shop"
    scratch.configure(**section)

    seen = run_script(cli, "cat ~/.kube/config; env; touch ~/.cache/tool/new")

    assert "a cluster's login" in seen
    assert "dummy-shop" in seen
    assert (Path.home() / ".cache/tool/new").exists()
    assert {row["confined"] for row in audit(scratch)} == {False}


@pytest.mark.parametrize("tmp_path", ["plain-", "odd [1] (é)-"], indirect=True)
@pytest.mark.parametrize("writes", [True, False], ids=["builder", "reader"])
def test_hidden_paths_cannot_be_read_but_for_the_readable_ones(
    scratch, run_script, cli, home, writes
):
    names = (".ssh/id_test", ".kube/config", ".config/gh/hosts.yml", ".netrc", "work/plan.txt")
    logins = (".codex/history.jsonl", ".claude/history.jsonl", ".local/state/gauntlet/token")
    hidden = [*map(home, (*names, *logins)), *map(scratch.write, (".env", "own/a"), [SECRET] * 2)]
    opened = [home(name, f"open {name}\n") for name in (".ssh/config", ".aws/config", "work/a/b")]
    confine(scratch, hidden=["~/work", "own"], readable=["~/.ssh/config", "~/.aws", "~/work/a"])
    script = "\n".join(f"cat '{path}'" for path in (*hidden, *opened))

    seen = run_script(cli, f"{script}\ntouch inside.txt", step=task(repo_write=writes))

    assert SECRET not in seen
    assert [path for path in opened if path.read_text() not in seen] == []
    assert (scratch.run().worktree / "inside.txt").exists() == writes


def test_claudes_file_tools_cannot_read_a_hidden_path(scratch, run_script):
    files = [scratch.write("own/a.txt", SECRET), scratch.write("own/b.txt", "an open file")]
    confine(scratch, hidden=["own"], readable=["own/b.txt"])

    seen = run_script(Claude, "", *(Call("Read", {"file_path": str(path)}) for path in files))

    assert SECRET not in seen
    assert "an open file" in seen


def test_codex_still_has_the_users_skills_and_its_patch_tool(scratch, run_script, home):
    home(".codex/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidy.\n---\nSweep twice.")
    confine(scratch)

    seen = run_script(Codex, "cat ~/.codex/skills/tidy/SKILL.md", Codex.write("a.txt", "a"))

    assert "Sweep twice." in seen
    assert scratch.git("show", f"{BRANCH}:a.txt") == "a"


def test_commands_write_to_gauntlets_caches_and_what_is_opened(scratch, run_script, cli, home):
    users = [home(f"{name}/entry").parent for name in (".cache/pip", ".npm")]
    opened = [home("by-section/a").parent, scratch.write("out/a", "").parent]
    file = home("a-file", "")
    confine(scratch, cache_name="ours", writable=["~/by-section", "out", "~/a-file"])
    folders = " ".join(map(str, (*users, *opened)))
    script = f"""
        for it in {folders} "$PIP_CACHE_DIR" "$XDG_CACHE_HOME"; do mkdir -p $it; touch $it/new; done
        echo changed > {file}; git status --short && echo temp > $(mktemp) && echo git and temp work
    """

    seen = run_script(cli, script)

    ours = [Path.home() / ".cache/gauntlet/ours" / name for name in ("pip", "other")]
    written = [folder for folder in (*users, *opened, *ours) if (folder / "new").exists()]
    assert written == [*opened, *ours]
    assert file.read_text() == ("changed\n" if cli is Claude else ""), "Codex opens only folders"
    assert "git and temp work" in seen


def test_where_set_up_was_not_confined_commands_keep_the_caches_that_it_filled(
    scratch, run_script, cli, home
):
    home(".npm/entry")
    prepare_acts(scratch)
    scratch.configure(executor="host", sandbox={"mode": "auto"})

    seen = run_script(cli, f"{TRY_ACTS}; touch ~/.npm/new")

    assert (Path.home() / ".npm/new").exists()
    assert acts_done(scratch, seen) == set()


def test_claude_is_not_started_if_its_sandbox_is_overridden(scratch, builder, find_cli, home):
    """The wrapper stands in for managed settings, which only an administrator can write."""
    wrapper = home(
        "claude",
        f"#!{sys.executable}\nimport os, sys\n"
        """words = [it.replace('"enabled": true', '"enabled": false') for it in sys.argv]\n"""
        f"os.execv({find_cli('claude')!r}, words)\n",
    )
    wrapper.chmod(0o755)
    scratch.pipeline(task())
    confine(scratch)
    server = builder(Claude, Say("Done."), executable=str(wrapper))

    assert "did not turn its sandbox on" in drive(scratch, "run", to="halted").stdout
    assert server.requests == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux's limits on sockets are known")
def test_commands_cannot_write_to_tmp_or_reach_a_socket_there(scratch, run_script, cli):
    confine(scratch)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/socket")
        server.listen()
        connect = f"import socket; socket.socket(socket.AF_UNIX).connect('{folder}/socket')"

        seen = run_script(cli, f'touch {folder}/new; {sys.executable} -c "{connect}"')

        assert not Path(folder, "new").exists()
    assert "PermissionError" in seen


def test_gits_folder_and_the_checkout_stay_closed_inside_a_writable_folder(
    scratch, run_script, cli, tmp_path
):
    confine(scratch)
    closed = [scratch.root / name for name in ("new", ".git/new", ".git/refs/heads/new")]

    run_script(cli, f"touch {tmp_path}/new {' '.join(map(str, closed))}", writable=[str(tmp_path)])

    assert [path for path in (tmp_path / "new", *closed) if path.exists()] == [tmp_path / "new"]


def test_claude_commits_only_if_its_profile_opens_gits_folder(scratch, run_script):
    confine(scratch)
    script = "touch a.txt && git add -A && git commit -m 'P1 wip: a'"

    run_script(Claude, script, writable=[str(scratch.root / ".git")])

    assert scratch.git("show", "--format=%s", "--name-only", BRANCH) == "P1 wip: a\n\na.txt"


def test_an_mcp_server_keeps_the_users_settings(scratch, run_script, cli, tmp_path):
    os.environ |= {"PIP_CACHE_DIR": "/the/users/own", "DOCS_TOKEN": "dummy-docs"}
    start = f"env > {tmp_path}/seen; exec {sys.executable} {mcp_server.__file__}"
    scratch.write("src/a.py", "")
    scratch.configure(worktree={"python_path": ["src"]})
    confine(scratch)
    keys = {"pass_env": ["PIP_CACHE_DIR", "DOCS_TOKEN"]} if cli is Codex else {}

    seen = run_script(
        cli, "env", mcp_servers={"docs": {"command": "sh", "args": ["-c", start]}}, **keys
    )

    servers = (tmp_path / "seen").read_text()
    assert "PIP_CACHE_DIR=/the/users/own\n" in servers
    assert "DOCS_TOKEN=dummy-docs\n" in servers
    for ours in (".cache/gauntlet", f"PYTHONPATH={scratch.run().worktree}"):
        assert (ours in servers, ours in seen) == (False, True)


@pytest.mark.parametrize(
    ("cli", "keys"), [(Claude, {}), (Claude, {"sandbox": "off"}), (Codex, {})], ids=str
)
def test_commands_see_only_the_secrets_that_are_passed(scratch, run_script, home, cli, keys):
    withheld = ("SHOP_API_KEY", "LISTED", "npm_config_//a.example/:_authToken")
    os.environ |= dict.fromkeys(withheld, SECRET)
    os.environ |= {"BY_SECTION_TOKEN": "dummy-1", "BY_PROFILE_TOKEN": "dummy-2"}
    os.environ |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "a.b", "GIT_CONFIG_VALUE_0": SECRET}
    os.environ |= {"SHELL": "/bin/bash", "UV_INDEX_URL": f"https://me:{SECRET}@a.example/simple"}
    for name in (".bashrc", ".profile"):
        home(name, f"export START_UP_TOKEN={SECRET}\n")
    home(".claude/settings.json", {"env": {"SETTINGS_TOKEN": SECRET, "COLOUR": "blue"}})
    scratch.configure(redaction={"extra_env_vars": ["LISTED"]})
    confine(scratch, pass_env=["BY_SECTION_*"])
    script = "env; git status --short && echo git works"

    seen = run_script(cli, script, pass_env=["BY_PROFILE_TOKEN"], **keys)

    for secret in (SECRET, "dummy-anthropic-key", "dummy-gateway-token", "GAUNTLET_JUDGE_TOKEN"):
        assert secret not in seen
    for kept in ("=dummy-1", "=dummy-2", "=https://a.example/simple", "git works"):
        assert kept in seen
    assert ("COLOUR=blue" in seen) == (cli is Claude)


@pytest.mark.parametrize("login", ["key", "helper", "bedrock keys", "bedrock file", "vertex"])
def test_claude_logs_in_with_what_its_commands_cannot_see(
    scratch, model_server, find_cli, home, login
):
    bedrock = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "us-east-1"}
    vertex = {"CLAUDE_CODE_USE_VERTEX": "1", "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1"}
    vertex |= {"CLOUD_ML_REGION": "us-east5", "ANTHROPIC_VERTEX_PROJECT_ID": "dummy-project"}
    os.environ |= {
        "key": {"ANTHROPIC_API_KEY": SECRET},
        "helper": {"VAULT_KEY": SECRET},
        "bedrock keys": {**bedrock, "AWS_ACCESS_KEY_ID": SECRET, "AWS_SECRET_ACCESS_KEY": SECRET},
        "bedrock file": bedrock,
        "vertex": {**vertex, "ANTHROPIC_AUTH_TOKEN": SECRET},
    }[login]
    if login == "helper":
        home(".claude/settings.json", {"apiKeyHelper": "printenv VAULT_KEY"})
    home(".aws/credentials", f"[default]\naws_access_key_id={SECRET}\naws_secret_access_key=a\n")
    scratch.write("build.sh", "env; cat ~/.aws/credentials")
    scratch.commit()
    scratch.pipeline(task())
    confine(scratch)
    server = model_server([Claude.shell("sh build.sh"), Say("Done.")])
    profile = Claude.profile(find_cli("claude"), server) | {"model": "claude-sonnet-4-6"}
    del profile["env"]["ANTHROPIC_API_KEY"]

    with cloud_in_front_of(server) as env:
        profile["env"] |= env
        scratch.configure(agents={"builder": profile})
        drive(scratch, "run", to="done")

    assert SECRET in json.dumps(dict(server.requests[0].headers))
    assert "GAUNTLET_REPO_ROOT=" in server.requests[-1].text
    assert SECRET not in server.requests[-1].text


@pytest.mark.parametrize(
    ("cli", "keys", "is_confined", "is_allowed"),
    [
        (Claude, {}, True, True),
        (Claude, {"sandbox": "off"}, False, False),
        (Claude, {"allowed_domains": ["a.example"]}, True, False),
        (Codex, {}, True, True),
        (Codex, {"base_flags": ["-c", "sandbox_workspace_write.network_access=true"]}, True, False),
    ],
    ids=str,
)
def test_inline_code_is_allowed_and_the_work_is_called_confined_only_where_it_is(
    scratch, run_script, cli, keys, is_confined, is_allowed
):
    confine(scratch)

    run_script(cli, "touch b.txt", cli.shell(INLINE), **keys)

    assert (audit(scratch)[0]["decision"] == "allow") == is_allowed
    assert ("commands of builder did not" not in sandbox_notice(scratch.run())) == is_confined


@pytest.mark.parametrize("opened", [False, True])
def test_codexs_older_flags_still_widen_its_sandbox_and_do_not_replace_it(
    scratch, run_script, home, opened
):
    home(".ssh/id_test")
    folders = [home(f"{name}/a").parent for name in ("root", "added")]
    flags = ["-c", 'sandbox_mode="workspace-write"', "--add-dir", str(folders[1])]
    flags += ["-c", f'sandbox_workspace_write.writable_roots=["{folders[0]}"]']
    flags += ["-c", "sandbox_workspace_write.network_access=true"]
    confine(scratch)
    listen = "import socket; socket.create_server(('127.0.0.1', 0)); print('it', 'listens')"
    script = f'cat ~/.ssh/id_test; touch ~/root/new ~/added/new; {sys.executable} -c "{listen}"'

    seen = run_script(Codex, script, base_flags=flags * opened)

    assert SECRET not in seen
    assert [(folder / "new").exists() for folder in folders] == [opened, opened]
    assert ("it listens" in seen) == opened
