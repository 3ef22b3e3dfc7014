"""Set-up installs from the user's private registry, once, and the tests do not see the login."""

import os
from pathlib import Path

import attrs
import pytest

from gauntlet import write_text
from helpers import drive, shell, step_file
from private_registry import LOGIN, USER, Registry
from sample_projects import SAMPLES, assert_confined

slow = pytest.mark.slow


@attrs.frozen
class Tool:
    programs: list[str]
    files: dict[str, object]
    setup: str
    tests: str


PACKAGE = {"package.json": {"dependencies": {"secretive": "1.0.0"}}}
IMPORT = "PYTHONPATH=packages python3 -c 'import secretive'"
NPM = Tool(["npm"], PACKAGE, "npm install", "node -e 'require(\"secretive\")'")
PNPM = attrs.evolve(NPM, programs=["pnpm10"], setup="pnpm install")
PIP = Tool(["python3"], {}, "python3 -m pip install --target packages secretive", IMPORT)
UV = Tool(["uv", "python3"], {}, "uv pip install --target packages secretive", IMPORT)
GO = Tool(
    ["go"],
    {"go.mod": "module calc\n\ngo 1.19\n\nrequire example.com/secretive v1.0.0\n"},
    "go mod download example.com/secretive",
    "go list example.com/secretive",
)
CARGO_TOML = SAMPLES["cargo"].files["Cargo.toml"] + '[dependencies]\nsecretive = "1"\n'
CARGO = Tool(["cargo"], {"Cargo.toml": CARGO_TOML, "src/lib.rs": ""}, "cargo fetch", "cargo check")

NPMRC = "registry={url}/npm/\nupdate-notifier=false\n//{host}/:_authToken="
NETRC = f"machine 127.0.0.1 login {USER} password {LOGIN}\n"
PIP_CONF = "[global]\nindex-url = {url_with_login}/simple\n"
CARGO_CONFIG = """\
[source.crates-io]
replace-with = "ours"
[registries.ours]
index = "sparse+{url}/cargo/"
credential-provider = "cargo:token"
[build]
target-dir = "{home}/builds"
"""
# Each has the user's variables, and their files, which begin with ~ unless they are committed.
CASES = {
    "npm-variable": (NPM, {"NPM_TOKEN": LOGIN, ".npmrc": NPMRC + "${{NPM_TOKEN}}"}),
    "npm-npmrc": (NPM, {"~/.npmrc": NPMRC + LOGIN}),
    "pip-url": (PIP, {"PIP_INDEX_URL": "{url_with_login}/simple"}),
    "pip-netrc": (PIP, {"PIP_INDEX_URL": "{url}/simple", "~/.netrc": NETRC}),
}
SLOW_CASES = {
    "npm-own-variable": (NPM, {"ACME_TOKEN": LOGIN, "~/.npmrc": NPMRC + "${{ACME_TOKEN}}"}),
    "npm-moved-file": (NPM, {"NPM_CONFIG_USERCONFIG": "{home}/rc", "~/rc": NPMRC + LOGIN}),
    "pnpm": (PNPM, {"~/.npmrc": NPMRC + LOGIN}),
    "pip-conf": (PIP, {"~/.config/pip/pip.conf": PIP_CONF}),
    "uv-netrc": (UV, {"~/.config/uv/uv.toml": 'index-url = "{url}/simple"', "~/.netrc": NETRC}),
    "go-env": (GO, {"~/.config/go/env": "GOPROXY={url}/go\nGOSUMDB=off\n"}),
    "cargo": (
        CARGO,
        {
            "~/.cargo/config.toml": CARGO_CONFIG,
            "~/.cargo/credentials.toml": f'[registries.ours]\ntoken = "{LOGIN}"\n',
        },
    ),
}
# The pattern does not match itself, as the command is in the config and the record.
LOOK_FOR_LOGIN = f"""\
pattern='{LOGIN[:-1]}[{LOGIN[-1]}]'
env | grep "$pattern" | sed 's/=.*//; s/^/FOUND /'
grep -Rls "$pattern" ~ . "${{NETRC:-.}}" | sed 's/^/FOUND /'
"""
MAVEN_SETTINGS = f"""\
<settings>
  <!-- <localRepository>/path/to/local/repo</localRepository> -->
  <localRepository>${{{{user.home}}}}/jars</localRepository>
  <servers><server>
    <id>ours</id><username>{USER}</username><password>{LOGIN}</password>
  </server></servers>
  <mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>{{url}}/maven</url></mirror></mirrors>
</settings>
"""


@pytest.fixture
def registry(use_programs):
    for name in [name for name in os.environ if name.upper().endswith(("INDEX_URL", "_REGISTRY"))]:
        del os.environ[name]
    # Over plain HTTP, pip caches only what comes from a trusted host.
    os.environ |= {"PIP_TRUSTED_HOST": "127.0.0.1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    with Registry() as server:
        yield server


def apply_settings(scratch, registry, settings):
    for name, template in settings.items():
        text = template.format(home=Path.home(), **vars(registry))
        if name.isupper():
            os.environ[name] = text
        else:
            write_text(scratch.root / Path(name).expanduser(), text)


def output_of_tests(scratch):
    scratch.pipeline(shell("tests", "{{config.test_command}}"))
    scratch.commit()
    drive(scratch, "run", to="done")
    assert_confined(scratch.run())
    assert not (scratch.run().worktree / ".pnpm-store").exists()
    return step_file(scratch, "tests/output.txt")


def assert_second_run_downloads_nothing(scratch, registry):
    assert registry.downloads
    registry.downloads.clear()
    scratch.write(".gauntlet/runs/second/prd.md", "# Second\n\nFR-1: It works.\n")
    assert scratch.cli("run", "second").exit_code == 0
    assert registry.downloads == []


@pytest.mark.parametrize("name", [*CASES, *(pytest.param(name, marks=slow) for name in SLOW_CASES)])
def test_only_set_up_has_the_login(scratch, use_programs, registry, name):
    tool, settings = (CASES | SLOW_CASES)[name]
    use_programs(tool.programs)
    apply_settings(scratch, registry, settings)
    for path, content in tool.files.items():
        scratch.write(path, content)
    scratch.configure(
        sandbox={"mode": "auto"},
        worktree={"setup": tool.setup},
        test_command=LOOK_FOR_LOGIN + tool.tests,
    )

    output = output_of_tests(scratch)

    assert [line for line in output.splitlines() if line.startswith("FOUND")] == []
    if name in SLOW_CASES:
        assert_second_run_downloads_nothing(scratch, registry)


def test_a_variable_that_the_settings_refer_to_is_empty_in_the_tests(scratch, use_programs):
    scratch.write(".yarnrc.yml", 'npmAuthToken: "${ACME_TOKEN}"\n')
    os.environ["ACME_TOKEN"] = LOGIN
    scratch.configure(sandbox={"mode": "auto"}, test_command='test "${ACME_TOKEN-unset}" = ""')
    scratch.pipeline(shell("tests", "{{config.test_command}}"))

    drive(scratch, "run", to="done")


@slow
def test_maven_uses_the_users_mirror_and_only_reads_their_repository(
    scratch, use_programs, registry
):
    use_programs(SAMPLES["maven"].programs)
    jars = Path.home() / "jars"
    jars.mkdir()
    # Java does not take the home folder from HOME.
    settings = {"MAVEN_OPTS": "-Duser.home={home}", "~/.m2/settings.xml": MAVEN_SETTINGS}
    apply_settings(scratch, registry, settings)
    for path, text in SAMPLES["maven"].files.items():
        if not path.startswith(".mvn"):
            scratch.write(path, text)
    command = "echo $MAVEN_OPTS; mvn --batch-mode test"
    scratch.configure(sandbox={"mode": "auto", "network": True}, test_command=command)

    output = output_of_tests(scratch)

    assert "Tests run: 1, Failures: 0" in output
    assert f"-Dmaven.repo.local.tail={jars}\n" in output
    assert list(jars.iterdir()) == []
    assert_second_run_downloads_nothing(scratch, registry)
