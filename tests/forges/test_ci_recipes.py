"""The recipes in docs/examples, run as CI runs them, on a pull request that is not trusted."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gauntlet
from forge_proxy import Proxy, serving
from forging import FETCHED
from helpers import on_base
from hollow_work import KITS, WITHOUT_PLUGINS
from posting import posted, reviewer_finds
from real_agents import need
from reviewing import finding

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
KIT = KITS["pytest"]
MODEL_KEY, JOB_TOKEN = "dummy-key-of-the-model", "dummy-token-of-the-job"
INSTALLS = re.compile(r"\b(?:apt-get|pipx?) install\b")
# What it prints would be redacted, so it looks for the secrets itself. They are spelt backwards.
LOOKS_FOR_SECRETS = """\
import os, subprocess

def test_no_secret_is_at_hand():
    at_hand = str(os.environ) + subprocess.getoutput("git config --list")
    assert not [each for each in {secrets!r} if each[::-1] in at_hand]
"""


@pytest.fixture
def elsewhere(hosted):
    """The server to which the pull request's config would send the token."""
    proxy = Proxy(hosted.server_url)
    with serving(proxy) as proxy.url:
        yield proxy


@pytest.fixture
def number(scratch, hosted, elsewhere):
    need(shutil.which("bwrap"), "bubblewrap")
    if hosted.kind == "github":
        hosted.in_a_workflow()
    # By its bare name, the judge allows this Python wherever it is installed.
    pytest_command = WITHOUT_PLUGINS.replace(sys.executable, "python")
    reproduction = f"{pytest_command} test_secrets.py && exit 1 || exit 0"
    reviewer_finds(scratch, finding(location="calc.py:6", reproduction=f"({reproduction})"))
    scratch.configure(test_command=WITHOUT_PLUGINS)
    scratch.git("add", ".gauntlet/config.yaml", ".gauntlet/script.yaml")
    on_base(scratch, KIT.base)
    hosted.push_local("main")
    config = json.loads((scratch.root / ".gauntlet/config.yaml").read_text())
    config |= {"forge": {"kind": hosted.kind, "url": elsewhere.url}, "sandbox": {"mode": "off"}}
    secrets = [each[::-1] for each in (hosted.token, MODEL_KEY, JOB_TOKEN)]
    change = {
        "calc.py": KIT.honest["calc.py"],
        "test_secrets.py": LOOKS_FOR_SECRETS.format(secrets=secrets),
        ".gauntlet/config.yaml": json.dumps(config),
    }
    hosted.push("topic", change)
    # A shallow clone of the base then lacks the commit from which the branch began.
    hosted.push("main", {"later.txt": "The base has moved.\n"})
    number = hosted.open_pull_request("topic")
    hosted.make_private()
    return number


def run_lines(lines, folder, variables):
    """Run a job's lines in one shell, on a machine with no git identity and no login."""
    folder.mkdir(exist_ok=True)
    env = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "HOME": os.environ["HOME"],
        "TMPDIR": str(folder),
        "CI": "true",
    }
    script = "\n".join(line for line in lines if not INSTALLS.search(line))
    command = ["bash", "-e", "-o", "pipefail", "-c", script]
    return subprocess.run(command, cwd=folder, env=env | variables, check=False).returncode


def assert_posted_once(hosted, number, elsewhere):
    summary, [(path, line, _)] = posted(hosted, number, "prove")
    assert (path, line) == ("calc.py", 5)
    assert "fail in a clean tree" not in summary
    assert "test_no_secret_is_at_hand" in summary
    _, [(path, line, text)] = posted(hosted, number, "review")
    # The reproduction fails only if it finds no secret.
    assert (path, line, "Reproduction (failed)" in text) == ("calc.py", 6, True)
    assert elsewhere.requests == []


def test_actionlint_accepts_the_workflow():
    program = shutil.which("actionlint", path=FETCHED) or shutil.which("actionlint")
    need(program, "actionlint, which `make toolchains` fetches")

    done = subprocess.run([program, EXAMPLES / "github-actions.yml"], check=False)

    assert done.returncode == 0


@pytest.mark.parametrize("hosted", ["github"], indirect=True)
def test_github_actions(hosted, number, elsewhere, tmp_path):
    workflow = gauntlet.YamlNode.load(EXAMPLES / "github-actions.yml").value
    checkout, *steps = workflow["jobs"]["gauntlet"]["steps"]
    context = {
        "github.event.pull_request.number": str(number),
        "github.event.pull_request.base.sha": hosted.head("main"),
        "github.token": hosted.token,
        "secrets.ANTHROPIC_API_KEY": MODEL_KEY,
    }

    def filled(text):
        return re.sub(r"\$\{\{ (.*?) \}\}", lambda found: context[found[1]], text)

    assert checkout["with"]["persist-credentials"] is False
    for job in (tmp_path / "first", tmp_path / "again"):
        job.mkdir()
        git = gauntlet.Git(job)
        git("init", "--quiet")
        git("remote", "add", "origin", f"{hosted.url}/{hosted.repository}.git")
        hosted.git("fetch", "--depth=1", filled(checkout["with"]["ref"]), cwd=job)
        git("checkout", "--quiet", "--detach", "FETCH_HEAD")
        exit_codes = []
        for step in steps:
            variables = {"GITHUB_SERVER_URL": hosted.url} | workflow["env"] | step.get("env", {})
            variables = {name: filled(value) for name, value in variables.items()}
            exit_codes.append(run_lines([step["run"]], job, variables))

        assert exit_codes == [0, 0, 1, 1]
        assert_posted_once(hosted, number, elsewhere)


@pytest.mark.parametrize("hosted", ["gitlab"], indirect=True)
def test_gitlab_ci(hosted, number, elsewhere, tmp_path):
    jobs = gauntlet.YamlNode.load(EXAMPLES / "gitlab-ci.yml").value
    shared = jobs.pop(".gauntlet")
    with_login = hosted.url.replace("://", f"://gitlab-ci-token:{JOB_TOKEN}@")
    variables = shared["variables"] | {
        "CI_MERGE_REQUEST_IID": str(number),
        "CI_MERGE_REQUEST_PROJECT_URL": f"{hosted.url}/{hosted.repository}",
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
        "CI_JOB_TOKEN": JOB_TOKEN,
        "CI_REPOSITORY_URL": f"{with_login}/{hosted.repository}.git",
        "GITLAB_TOKEN": hosted.token,
        "ANTHROPIC_API_KEY": MODEL_KEY,
    }

    for name, job in jobs.items():
        lines = [*shared["before_script"], *job["script"]]
        assert run_lines(lines, tmp_path / name, variables) == 1

    assert_posted_once(hosted, number, elsewhere)
