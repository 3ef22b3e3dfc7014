"""pytest, in an environment that uv, Poetry or pip makes in the tree's own `.venv`."""

import re
import shlex
import tomllib
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import attrs

from gauntlet_project.guess import requirements
from gauntlet_project.guess.model import Folder, Tests
from gauntlet_project.guess.requirements import USUAL_NAMES, with_pytest

_MARKER_FILES = ("uv.lock", "poetry.lock", "setup.py", "pytest.ini", "test*/test_*.py", "test_*.py")
_DEPENDENCY_TABLES = (
    ("project", "dependencies"),
    ("project", "optional-dependencies"),
    ("dependency-groups",),
    ("tool", "uv"),
    ("tool", "poetry"),
)

# Activated, so that the tests also find the programs that the project installs. Unlike `uv run`, it
# works in a sandbox that may not write to a cache.
_IN_VENV = ". .venv/bin/activate && python -m pytest"
# Before Python 3.13, venv does not hide its folder from git.
_MAKE_VENV = "python3 -m venv .venv && echo '*' > .venv/.gitignore"
_PIP_INSTALL = ".venv/bin/python -m pip install --quiet"
# pip cannot read them from a project that it cannot build. They are read at each set-up, because a
# run may add one, and with tomli, because the user's Python may be too old to have tomllib.
_LISTED = ".venv/requirements.txt"
_LIST_DEPENDENCIES = (
    f"{_PIP_INSTALL} tomli && .venv/bin/python -c 'import sys, tomli; "
    'print(*tomli.load(sys.stdin.buffer)["project"]["dependencies"], sep="\\n")\' '
    f"< pyproject.toml > {_LISTED}"
)
# Otherwise uv and Poetry could install into the user's own active environment.
_UV_IN_TREE = "UV_PROJECT_ENVIRONMENT=.venv"
_POETRY_IN_TREE = (
    "unset VIRTUAL_ENV CONDA_PREFIX\n"
    "export POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true"
)


@attrs.frozen
class _Manifest:
    """`pyproject.toml`, with each optional list of dependencies by its name."""

    data: Mapping[str, Any]

    def table(self, *keys: str) -> Any:
        found = self.data
        for key in keys:
            found = found.get(key, {})
        return found

    @property
    def extras(self) -> dict[str, Any]:
        return {
            **self.table("tool", "poetry", "extras"),
            **self.table("project", "optional-dependencies"),
        }

    @property
    def groups(self) -> dict[str, Any]:
        poetry = self.table("tool", "poetry", "group")
        listed = {name: group.get("dependencies", {}) for name, group in poetry.items()}
        return {**self.table("dependency-groups"), **listed}


def python(folder: Folder) -> Tests | None:
    manifest = _Manifest(tomllib.loads(folder.read("pyproject.toml")))
    tools = manifest.table("tool")
    declared = "project" in manifest.data or "poetry" in tools or "pytest" in tools
    # Next to a package.json, these files may only configure a linter.
    hinted = folder.has("pyproject.toml", *requirements.FILES) and not folder.has("package.json")
    if not (declared or hinted or folder.has(*_MARKER_FILES)):
        return None
    if folder.has("uv.lock") or ("uv" in tools and not folder.has("poetry.lock")):
        return _uv(folder, manifest)
    if folder.has("poetry.lock") or "poetry" in tools:
        return _poetry(folder, manifest)
    return _pip(folder, manifest)


def _uv(folder: Folder, manifest: _Manifest) -> Tests:
    by_default = manifest.table("tool", "uv").get("default-groups", ["dev"])
    group, extra = with_pytest(manifest.groups), with_pytest(manifest.extras)
    flags = ["--frozen"] if folder.has("uv.lock") else []
    if manifest.table("tool", "uv", "workspace"):
        flags.append("--all-packages")
    if group and by_default != "all" and group not in by_default:
        flags += ["--group", group]
    elif extra and not group:
        flags += ["--extra", extra]
    setup = f"{_UV_IN_TREE} {shlex.join(['uv', 'sync', *flags])}"
    if unlisted := _unlisted_test_tools(folder, manifest, "uv.lock"):
        setup += f" && uv pip install --python .venv {unlisted}"
    return Tests(_IN_VENV, setup=setup, lock="uv lock" if folder.has("uv.lock") else None)


def _poetry(folder: Folder, manifest: _Manifest) -> Tests:
    install = ["poetry", "install"]
    group, extra = with_pytest(manifest.groups), with_pytest(manifest.extras)
    if group and manifest.table("tool", "poetry", "group", group).get("optional"):
        install += ["--with", group]
    elif extra and not group:
        install += ["--extras", extra]
    # Poetry 1 would otherwise update every package, and Poetry 2 refuses the flag.
    lock = "poetry lock --no-update || poetry lock" if folder.has("poetry.lock") else None
    setup = f"{_POETRY_IN_TREE}\n{shlex.join(install)}"
    if unlisted := _unlisted_test_tools(folder, manifest, "poetry.lock"):
        setup += f" && {_PIP_INSTALL} {unlisted}"
    return Tests(_IN_VENV, setup=setup, lock=lock)


def _unlisted_test_tools(folder: Folder, manifest: _Manifest, lock_file: str) -> str | None:
    """What else to install, if neither the manifest nor its lock file has pytest."""
    tables = [manifest.table(*keys) for keys in _DEPENDENCY_TABLES]
    if "pytest" in repr(tables) or '"pytest"' in folder.read(lock_file):
        return None
    return shlex.join([*requirements.for_tests(folder, has_pytest=False), "pytest"])


def _pip(folder: Folder, manifest: _Manifest) -> Tests:
    group, extra = with_pytest(manifest.groups), with_pytest(manifest.extras)
    main = [word for name in requirements.main_files(folder) for word in ("-r", name)]
    wanted = [*main, *requirements.for_tests(folder, has_pytest=bool(group or extra))]
    steps = [_MAKE_VENV]
    if _has_hashes(folder, wanted):
        # Once one requirement has a hash, pip wants one for all that it installs with it.
        steps.append(f"{_PIP_INSTALL} {shlex.join(wanted)}")
        wanted = []
    if _is_package(folder, manifest):
        extra = extra or _extra_of_setuptools(folder)
        wanted += ["-e", f".[{extra}]" if extra else "."]
    elif not main and manifest.table("project").get("dependencies"):
        steps.append(_LIST_DEPENDENCIES)
        wanted += ["-r", _LISTED]
    if group:
        steps.append(f"{_PIP_INSTALL} 'pip>=25.1'")  # The first that reads dependency groups.
        wanted += ["--group", group]
    if not wanted and steps == [_MAKE_VENV]:
        # Nothing lists what the code needs, so use the user's own Python.
        return Tests("python3 -m pytest")
    if "pytest" not in wanted:
        wanted.append("pytest")
    steps.append(f"{_PIP_INSTALL} {shlex.join(wanted)}")
    return Tests(_IN_VENV, setup=" && ".join(steps))


def _has_hashes(folder: Folder, arguments: list[str]) -> bool:
    return any("--hash=" in folder.read(name) for flag, name in pairwise(arguments) if flag == "-r")


def _is_package(folder: Folder, manifest: _Manifest) -> bool:
    """An application may have a `[project]` table, and yet nothing that pip could build."""
    laid_out = "project" in manifest.data and folder.has("src/*/__init__.py")
    return laid_out or "build-system" in manifest.data or folder.has("setup.py")


def _extra_of_setuptools(folder: Folder) -> str | None:
    text = folder.read("setup.py") + folder.read("setup.cfg")
    extras = text.partition("extras_require")[2]
    named = (name for name in USUAL_NAMES if re.search(rf"\b{name}['\"]?\s*[:=]", extras))
    return next(named, None)
