"""Confined commands find a toolchain wherever its installer has put it."""

import json
import os
import platform
import sys
import sysconfig
from pathlib import Path

import pytest

from gauntlet import write_text
from helpers import drive, shell, step_file
from installing import run
from sample_projects import assert_confined


def script(path, body):
    write_text(path, f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def nvm(home):
    version = home / ".nvm/versions/node/v22.1.0"
    script(version / "lib/node_modules/npm/bin/cli", "echo found")
    link(version / "bin/tool", "../lib/node_modules/npm/bin/cli")
    return version / "bin"


def pyenv(home):
    write_text(home / ".pyenv/version", "3.12.1\n")
    script(home / ".pyenv/versions/3.12.1/bin/tool", "echo found")
    script(home / ".pyenv/shims/tool", "exec ~/.pyenv/versions/$(cat ~/.pyenv/version)/bin/tool")
    return home / ".pyenv/shims"


def uv_tool(home):
    script(home / ".local/share/uv/tools/tool/bin/tool", "echo found")
    link(home / ".local/bin/tool", home / ".local/share/uv/tools/tool/bin/tool")
    return home / ".local/bin"


def rustup(home):
    write_text(home / ".cargo/credentials.toml", '[registry]\ntoken = "beside-the-programs"\n')
    script(home / ".rustup/toolchains/stable/bin/tool", "echo found")
    script(home / ".cargo/bin/rustup", 'exec ~/.rustup/toolchains/stable/bin/"${0##*/}"')
    link(home / ".cargo/bin/tool", "rustup")
    return home / ".cargo/bin"


def conda(home):
    os.environ["CONDA_PREFIX"] = str(prefix := home / "miniconda3/envs/work")
    write_text(prefix / "share/word", "found\n")
    script(prefix / "bin/tool", 'cat "$CONDA_PREFIX/share/word"')
    return prefix / "bin"


def output_of(scratch, command):
    """Run `command` as set-up and as the tests."""
    scratch.configure(sandbox={"mode": "auto"}, worktree={"setup": command}, test_command=command)
    scratch.pipeline(shell("tests", "{{config.test_command}}"))
    drive(scratch, "run", to="done")
    assert_confined(scratch.run())
    return step_file(scratch, "tests/output.txt").splitlines()[-1]


@pytest.mark.parametrize("install", [nvm, pyenv, uv_tool, rustup, conda])
def test_a_toolchain_in_the_home_folder(scratch, use_programs, install):
    os.environ["PATH"] = f"{install(Path.home())}{os.pathsep}{os.environ['PATH']}"

    assert output_of(scratch, "tool") == "found"


def test_uv_finds_the_users_pythons_and_may_install_others(scratch, use_programs):
    use_programs(["uv"])
    listing = ("python", "list", "--offline", "--only-installed", "--output-format=json")
    env = os.environ | {"PATH": sysconfig.get_config_var("BINDIR")}
    found = json.loads(run(Path.home() / "bin/uv", *listing, env=env))
    key = next(each["key"] for each in found if each["version"] == platform.python_version())
    for name in ("python3", f"python{sysconfig.get_python_version()}"):
        path = Path.home() / ".local/share/uv/python" / key / "bin" / name
        link(path, Path(sys.executable).resolve())

    command = 'touch "$(uv python dir)/new" && uv python find --offline --managed-python'

    assert f"/{key}/bin/python" in output_of(scratch, command)
    assert not (Path.home() / ".local/share/uv/python/new").exists()


@pytest.mark.parametrize("is_active", [True, False])
def test_the_checkouts_own_environment(scratch, use_programs, is_active):
    venv = scratch.root / ".venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    write_text(next(venv.glob("lib/*/site-packages")) / "installed.py", "print('found')\n")
    scratch.write(".venv/.gitignore", "*\n")
    python = venv / "bin/python"
    if is_active:
        python, path = "python", f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}"
        os.environ |= {"VIRTUAL_ENV": str(venv), "PATH": path}

    assert output_of(scratch, f"{python} -m installed") == "found"
