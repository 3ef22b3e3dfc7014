import os
import shutil

import pytest

from installing import IDENTITY, PYTHON, ROOT, run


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
