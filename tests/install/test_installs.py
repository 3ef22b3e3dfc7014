"""Real installs into fresh environments, used from outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PYTHON = (sys.executable, "-m")
IDENTITY = ("-c", "user.name=Tester", "-c", "user.email=tester@example.com")


def run(*command, cwd=None, env=None):
    words = list(map(str, command))
    done = subprocess.run(words, cwd=cwd, env=env, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the files as they are now, committed or not."""
    copy = tmp_path_factory.mktemp("source")
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: os.path.lexists(ROOT / name), listing.split("\0")[:-1]):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name, follow_symlinks=False)
    for command in (["init"], ["add", "--all"], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run("git", *IDENTITY, *command, cwd=copy)
    return copy


@pytest.fixture
def install(tmp_path):
    """Installs into a new environment, and returns a function that runs one of its programs."""
    venv = tmp_path / "venv"
    (tmp_path / "home").mkdir()

    def use(program, *args, cwd=tmp_path):
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home")}
        return run(venv / "bin" / program, *args, cwd=cwd, env=env)

    def install_with(installer, *targets):
        run(*PYTHON, "venv", "--without-pip", venv)
        python = ("--python", venv / "bin" / "python")
        verb = (
            ("pip", *python, "install", "--no-compile")
            if installer == "pip"
            else ("uv", "pip", "install", *python)
        )
        run(*PYTHON, *verb, "--quiet", "--constraint", ROOT / "constraints.txt", *targets)
        return use

    yield install_with
    shutil.rmtree(venv)


@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_runs_from_an_install(source, install, tmp_path, installer, origin):
    target = f"git+{source.as_uri()}"
    if origin == "wheel":
        run(*PYTHON, "uv", "build", "--quiet", "--out-dir", tmp_path / "dist", source)
        (target,) = tmp_path.glob("dist/*.whl")

    use = install(installer, target)

    assert "run status: done" in use("gauntlet", "demo", tmp_path / "demo")


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_kernel_and_one_plugin_make_a_working_lean_install(
    source, install, tmp_path, installer
):
    use = install(installer, source / "gauntlet_core", source / "step_types" / "shell")
    repo = tmp_path / "repo"
    (repo / ".gauntlet/runs/job").mkdir(parents=True)
    (repo / ".gauntlet/runs/job/prd.md").write_text("Say hello.\n")
    stage = {"id": "only", "steps": [{"id": "greet", "type": "shell", "run": "echo hello"}]}
    (repo / "job.yaml").write_text(json.dumps({"name": "job", "stages": [stage]}))
    run("git", "init", cwd=repo)
    run("git", *IDENTITY, "commit", "--allow-empty", "--no-gpg-sign", "-m", "Start", cwd=repo)

    output = use("gauntlet", "run", "job", "--pipeline-file", "job.yaml", cwd=repo)

    assert "run status: done" in output
    assert [line.split()[0] for line in use("gauntlet", "plugins").splitlines()] == [
        "runs",
        "shell",
    ]
    assert not [*tmp_path.glob("venv/**/site-packages/litellm"), *tmp_path.glob("venv/**/flask")]
