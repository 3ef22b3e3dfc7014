"""What a confined command can write, read and reach, and the keys that allow more."""

import os
import shutil
import socket
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from crashing import is_running
from helpers import assert_refused, drive, executable, shell, step_file
from sandboxing import SECRET, confine

PYTHON = f"{sys.executable} -c"


@pytest.fixture
def run(scratch):
    """Call it with a command and keys of the section, to get the command's output."""

    def run_confined(command, to="done", **section):
        confine(scratch, **section)
        scratch.pipeline(shell("a", command, sandbox=True))
        drive(scratch, "run", to=to)
        return step_file(scratch, "a/output.txt").partition("\n")[2]

    return run_confined


def in_home(name, text=SECRET):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture
def unix_server():
    """A socket of the test's own, in a folder that a variable makes visible to the command."""
    with tempfile.TemporaryDirectory() as folder, closing(socket.socket(socket.AF_UNIX)) as server:
        server.bind(f"{folder}/agent.sock")
        server.listen()
        yield f"{folder}/agent.sock"


def connect(family, address):
    code = f"import socket; socket.socket(socket.{family}).connect({address!r}); print('in')"
    return f'{PYTHON} "{code}"'


def test_keys_logins_and_profiles_are_hidden(scratch, run):
    names = [
        ".gnupg/private-keys-v1.d/key",
        ".aws/credentials",
        ".config/gcloud/credentials.db",
        ".kube/config",
        ".config/gh/hosts.yml",
        ".git-credentials",
        ".netrc",
        ".docker/config.json",
        ".mozilla/firefox/profile/cookies.sqlite",
        ".config/google-chrome/Default/Cookies",
        ".claude/.credentials.json",
        ".claude.json",
        ".codex/auth.json",
        ".bash_history",
        ".local/state/gauntlet/console/credentials.json",
    ]
    paths = [*map(in_home, names), scratch.write(".env", SECRET)]
    paths += [scratch.write(name, SECRET) for name in ("api/.env", "apps/web/.env.local")]
    paths += [in_home(".npmrc", f"//registry.example/:_authToken={SECRET}")]
    paths += [in_home("elsewhere/cluster"), in_home("elsewhere/account.json"), in_home("mine/a")]
    os.environ["KUBECONFIG"] = str(paths[-3])
    os.environ["GOOGLE_APPLICATION_CREDENTIALS"] = str(paths[-2])
    (Path.home() / ".ssh").symlink_to(in_home("dotfiles/ssh/id").parent)
    paths += [Path.home() / "dotfiles/ssh/id", in_home("notes.txt", "plain-notes")]

    output = run(f"cat {' '.join(map(str, paths))}; true", hidden=["~/mine"])

    assert SECRET not in output
    assert "plain-notes" in output


def test_readable_opens_a_hidden_path_for_reading_only(run):
    in_home(".aws/config", "region")
    in_home(".ssh/known_hosts", "hosts")
    in_home(".ssh/id")

    output = run(
        "cat ~/.aws/config ~/.ssh/known_hosts ~/.ssh/id; touch ~/.aws/new; true",
        readable=["~/.aws", "~/.ssh/known_hosts"],
    )

    assert "regionhosts" in output
    assert SECRET not in output
    assert not (Path.home() / ".aws/new").exists()


def test_a_writable_home_leaves_keys_and_the_repository_closed(scratch, run):
    in_home(".ssh/id")
    outer = str(scratch.root.parent)

    output = run(
        f"touch ~/new {scratch.root}/new {scratch.root}/.git/new; cat ~/.ssh/id; true",
        writable=[outer],
    )

    assert (Path.home() / "new").exists()
    assert not list(scratch.root.rglob("new"))
    assert SECRET not in output


def test_it_cannot_change_gits_pointers_or_another_runs_tree(scratch, run):
    scratch.write(".gauntlet/runs/other/prd.md", "# Other\n\nFR-1: It works.\n")
    scratch.pipeline(shell("a"))
    started = scratch.cli("run", "other")
    assert started.exit_code == 0, started.stderr
    targets = f".git $(git rev-parse --git-dir)/commondir {scratch.run('other').worktree}/README.md"

    output = run(
        f"for f in {targets}; do echo x >> $f || echo refused; done; mv .git x; git status"
    )

    assert output.count("refused") == 3
    assert "On branch gauntlet/feature" in output


def test_its_temp_folder_is_its_own(run):
    with tempfile.NamedTemporaryFile() as users:
        output = run(f"test ! -e {users.name} && mktemp && echo x > /tmp/{Path(users.name).name}x")

    assert not Path(output.strip()).exists()
    assert not Path(f"{users.name}x").exists()


def test_the_caches_are_gauntlets_own_and_outlast_a_run(scratch, run):
    run('mkdir -p "$UV_CACHE_DIR" && echo warm > "$UV_CACHE_DIR/mark"')
    scratch.cli("clean", "feature", "--force")

    assert run('cat "$UV_CACHE_DIR/mark"; mkdir ~/.cache/uv; true').startswith("warm\n")
    assert not (Path.home() / ".cache/uv").exists()


def test_a_toolchain_works_from_the_home_folder(run):
    program = executable(in_home("odd/place/libexec/tool", ""), "#!/bin/sh\necho it-works\n")
    (Path.home() / "bin").mkdir()
    (Path.home() / "bin/tool").symlink_to(program)
    os.environ["PATH"] += f":{Path.home()}/bin"

    assert run("tool") == "it-works\n"


def test_secret_variables_are_withheld_unless_passed(run):
    secret = ("GITHUB_TOKEN", "PGPASSWORD", "MYSQL_PWD", "NPM_TOKEN", "ANTHROPIC_API_KEY")
    os.environ |= dict.fromkeys((*secret, "MY_SERVICE_KEY", "TOKENIZERS_PARALLELISM"), "false")
    os.environ["REDIS"] = "redis://me:word@db.example"
    os.environ["PIP_INDEX_URL"] = "https://me:word@index.example/simple"

    output = run("env; tr '\\0' '\\n' < /proc/1/environ", pass_env=["MY_*"])

    names = {line.partition("=")[0] for line in output.splitlines()}
    assert not names & {*secret, "REDIS", "GAUNTLET_JUDGE_TOKEN"}
    assert names >= {"MY_SERVICE_KEY", "TOKENIZERS_PARALLELISM", "HOME"}
    assert "PIP_INDEX_URL=https://index.example/simple\n" in output


def test_set_up_has_the_network_and_registry_logins_but_no_others(scratch):
    os.environ |= dict.fromkeys(("NPM_TOKEN", "OUR_TOKEN", "UV_PUBLISH_TOKEN", "GH_TOKEN"), "yes")
    in_home(".npmrc", "//registry.example/:_authToken=${OUR_TOKEN}\n")
    in_home(".netrc", "machine github.com login a password b\nmachine r.example login c password d")
    confine(scratch)
    with socket.create_server(("127.0.0.1", 0)) as server:
        reach = connect("AF_INET", server.getsockname())
        scratch.configure(worktree={"setup": f'{reach} && env | grep =yes; cat "$NETRC" ~/.npmrc'})
        scratch.pipeline(shell("a"))
        drive(scratch, "run", to="done")

    output = (scratch.run().folder / "setup/output.txt").read_text().partition("\n")[2]
    assert sorted(output.splitlines()) == [
        "//registry.example/:_authToken=${OUR_TOKEN}",
        "NPM_TOKEN=yes",
        "OUR_TOKEN=yes",
        "in",
        "machine r.example login c password d",
    ]


def test_it_reaches_its_own_servers_and_not_the_users(run):
    own = "import socket; s = socket.create_server(('127.0.0.1', 0))"
    own += "; socket.create_connection(s.getsockname()); print('own')"
    with socket.create_server(("127.0.0.1", 0)) as server:
        output = run(f'{PYTHON} "{own}"; {connect("AF_INET", server.getsockname())}', to="failed")

    assert output.startswith("own\n")
    assert "ConnectionRefusedError" in output


def test_network_opens_the_users_servers(run):
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert run(connect("AF_INET", server.getsockname()), network=True) == "in\n"


def test_a_socket_is_closed_even_in_a_folder_that_can_be_read(run, unix_server):
    os.environ["SOME_FOLDER"] = str(Path(unix_server).parent)

    output = run(f"ls $SOME_FOLDER; {connect('AF_UNIX', unix_server)}", to="failed", network=True)

    assert output.startswith("agent.sock\n")
    assert "ConnectionRefusedError" in output


def test_passing_a_variable_opens_its_socket(run, unix_server):
    os.environ["SSH_AUTH_SOCK"] = unix_server

    assert run(connect("AF_UNIX", unix_server), pass_env=["SSH_AUTH_SOCK"]) == "in\n"


def test_nothing_survives_the_command(scratch, run):
    daemon = f"{shutil.which('sh')} -c 'touch started; sleep 600; :' {scratch.root}"

    run(f"env -i PATH=$PATH setsid {daemon} >/dev/null 2>&1 & until [ -e started ]; do :; done")

    commands = (each.info["cmdline"] or [] for each in psutil.process_iter(["cmdline"]))
    assert not [command for command in commands if str(scratch.root) in command]


def test_nothing_survives_a_killed_driver(scratch):
    confine(scratch)
    scratch.pipeline(shell("a", "setsid sleep 600 & touch started; wait", sandbox=True))
    driver = scratch.spawn("run", "feature")
    scratch.wait_until(lambda: list(Path.home().rglob("started")))
    descendants = psutil.Process(driver.pid).children(recursive=True)
    names = [each.name() for each in descendants]

    driver.kill()

    assert "bwrap" in names
    scratch.wait_until(lambda: not any(map(is_running, descendants)))


@pytest.mark.parametrize(
    ("section", "fragment"),
    [
        ({"mode": "on"}, "auto"),
        ({"netwrok": True}, "network"),
        ({"writable": ["~nobody/x"]}, "is no path"),
        ({"readable": "~/.aws"}, "list"),
        ({"cache_name": "../x"}, "is no name"),
    ],
)
def test_a_mistake_in_the_section_is_refused(scratch, section, fragment):
    scratch.configure(sandbox=section)
    scratch.pipeline(shell("a"))

    assert_refused(scratch.cli("run", "feature"), "config.yaml", fragment)
