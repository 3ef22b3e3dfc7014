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
def manage(tmp_path):
    """Runs a verb of pip or uv on a new environment."""
    venv = tmp_path / "venv"
    run(*PYTHON, "venv", "--without-pip", venv)

    def manage_with(installer, verb, *arguments):
        python = ("--python", venv / "bin" / "python")
        if installer == "pip":
            command = ("pip", *python, verb, "--no-compile" if verb == "install" else "--yes")
        else:
            command = ("uv", "pip", verb, *python)
        run(*PYTHON, *command, "--quiet", *arguments)

    yield manage_with
    shutil.rmtree(venv)


@pytest.fixture
def install(tmp_path, manage):
    """Installs into that environment, and returns a function that runs one of its programs."""
    (tmp_path / "home").mkdir()

    def use(program, *args, cwd=tmp_path):
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home")}
        return run(tmp_path / "venv/bin" / program, *args, cwd=cwd, env=env)

    def install_with(installer, *targets):
        manage(installer, "install", "--constraint", ROOT / "constraints.txt", *targets)
        return use

    return install_with
