"""pytest, in an environment that uv, Poetry or pip makes in the tree's own `.venv`."""

import re
import shlex
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from gauntlet_project.guess.model import Folder, Tests

_MARKER_FILES = ("uv.lock", "poetry.lock", "setup.py", "pytest.ini", "test*/test_*.py", "test_*.py")
_PYTEST_OR_PLUGIN = re.compile(r"\s*pytest\b", re.IGNORECASE)
_USUAL_NAMES = ("test", "tests", "testing", "dev")
_REQUIREMENTS = ("requirements*.txt", "*-requirements.txt", "requirements/*.txt")

# Activated, so that the tests also find the programs that the project installs. Unlike `uv run`, it
# works in a sandbox that may not write to a cache.
_IN_VENV = ". .venv/bin/activate && python -m pytest"
# Before Python 3.13, venv does not hide its folder from git.
_MAKE_VENV = "python3 -m venv .venv && echo '*' > .venv/.gitignore"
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
    hinted = folder.has("pyproject.toml", *_REQUIREMENTS) and not folder.has("package.json")
    if not (declared or hinted or folder.has(*_MARKER_FILES)):
        return None
    if folder.has("uv.lock") or ("uv" in tools and not folder.has("poetry.lock")):
        return _uv(folder, manifest)
    if folder.has("poetry.lock") or "poetry" in tools:
        return _poetry(folder, manifest)
    return _pip(folder, manifest)


def _uv(folder: Folder, manifest: _Manifest) -> Tests:
    by_default = manifest.table("tool", "uv").get("default-groups", ["dev"])
    group, extra = _with_pytest(manifest.groups), _with_pytest(manifest.extras)
    flags = ["--frozen"] if folder.has("uv.lock") else []
    if manifest.table("tool", "uv", "workspace"):
        flags.append("--all-packages")
    if group and by_default != "all" and group not in by_default:
        flags += ["--group", group]
    elif extra and not group:
        flags += ["--extra", extra]
    declared = "pytest" in folder.read("pyproject.toml").replace("tool.pytest", "")
    setup = f"{_UV_IN_TREE} {shlex.join(['uv', 'sync', *flags])}"
    if not declared and '"pytest"' not in folder.read("uv.lock"):
        setup += " && uv pip install --python .venv pytest"
    return Tests(_IN_VENV, setup=setup, lock="uv lock" if folder.has("uv.lock") else None)


def _poetry(folder: Folder, manifest: _Manifest) -> Tests:
    install = ["poetry", "install"]
    group, extra = _with_pytest(manifest.groups), _with_pytest(manifest.extras)
    if group and manifest.table("tool", "poetry", "group", group).get("optional"):
        install += ["--with", group]
    elif extra and not group:
        install += ["--extras", extra]
    # Poetry 1 would otherwise update every package, and Poetry 2 refuses the flag.
    lock = "poetry lock --no-update || poetry lock" if folder.has("poetry.lock") else None
    return Tests(_IN_VENV, setup=f"{_POETRY_IN_TREE}\n{shlex.join(install)}", lock=lock)


def _pip(folder: Folder, manifest: _Manifest) -> Tests:
    pip, wanted = ".venv/bin/python -m pip install --quiet", list[str]()
    steps = [_MAKE_VENV]
    for name in _requirements_files(folder):
        wanted += ["-r", name]
    if _is_package(folder, manifest):
        extra = _with_pytest(manifest.extras) or _extra_of_setuptools(folder)
        wanted += ["-e", f".[{extra}]" if extra else "."]
    elif not wanted:
        wanted += manifest.table("project").get("dependencies", [])
    if group := _with_pytest(manifest.groups):
        steps.append(f"{pip} 'pip>=25.1'")  # The first that reads dependency groups.
        wanted += ["--group", group]
    if not wanted:
        # Nothing lists what the code needs, so use the user's own Python.
        return Tests("python3 -m pytest")
    steps.append(f"{pip} {shlex.join([*wanted, 'pytest'])}")
    return Tests(_IN_VENV, setup=" && ".join(steps))


def _is_package(folder: Folder, manifest: _Manifest) -> bool:
    """An application may have a `[project]` table, and yet nothing that pip could build."""
    laid_out = "project" in manifest.data and folder.has("src/*/__init__.py")
    return laid_out or "build-system" in manifest.data or folder.has("setup.py")


def _requirements_files(folder: Folder) -> list[str]:
    """The main file, and the one for tests or else for development."""
    by_purpose = {}
    for path in sorted(path for pattern in _REQUIREMENTS for path in folder.path.glob(pattern)):
        purpose = path.stem.replace("requirements", "").strip("-_.")
        by_purpose[purpose] = path.relative_to(folder.path).as_posix()
    listed = {purpose: folder.read(name).splitlines() for purpose, name in by_purpose.items()}
    for_tests = _with_pytest(listed)
    if for_tests is None:
        for_tests = next((name for name in _USUAL_NAMES if name in listed), None)
    return [name for purpose, name in by_purpose.items() if purpose in ("", "base", for_tests)]


def _extra_of_setuptools(folder: Folder) -> str | None:
    text = folder.read("setup.py") + folder.read("setup.cfg")
    extras = text.partition("extras_require")[2]
    named = (name for name in _USUAL_NAMES if re.search(rf"\b{name}['\"]?\s*[:=]", extras))
    return next(named, None)


def _with_pytest(lists: Mapping[str, Iterable[object]]) -> str | None:
    """The name of a list of dependencies that has pytest, preferably one named for tests."""
    candidates = [
        name
        for name, needs in lists.items()
        if any(_PYTEST_OR_PLUGIN.match(str(need)) for need in needs)
    ]
    return next((name for name in (*_USUAL_NAMES, *candidates) if name in candidates), None)
