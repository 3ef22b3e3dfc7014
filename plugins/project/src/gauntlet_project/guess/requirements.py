"""What a Python project lists outside its manifest: in requirements files, and for tox."""

import configparser
import re
import tomllib
from collections.abc import Iterable, Mapping

from gauntlet_project.guess.model import Folder

USUAL_NAMES = ("test", "tests", "testing", "dev")
FILES = ("requirements*.txt", "*[-_]requirements.txt", "requirements/*.txt")

_FILES_BESIDE_TESTS = ("test/requirements.txt", "tests/requirements.txt")
_PYTEST_OR_PLUGIN = re.compile(r"\s*pytest\b", re.IGNORECASE)
_TOX_OPTION = re.compile(r"(-[rc])\s*(\S+)")
# Not a line for some environments only, such as `py27: mock`, nor one with a substitution.
_PLAIN_REQUIREMENT = re.compile(r"\w[^:{}]*")


def main_files(folder: Folder) -> list[str]:
    return [name for purpose, name in _by_purpose(folder).items() if purpose in ("", "base")]


def for_tests(folder: Folder, *, has_pytest: bool) -> list[str]:
    """Return pip's arguments for what the tests need.

    That is the file for tests or else for development. If nothing else names pytest, it is also
    what tox installs.
    """
    files = _by_purpose(folder)
    listed = {purpose: folder.read(name).splitlines() for purpose, name in files.items()}
    found = with_pytest(listed)
    purpose = next((name for name in (found, *USUAL_NAMES) if name in listed), "")
    own = [] if purpose in ("", "base") else ["-r", files[purpose]]
    return own if has_pytest or found is not None else [*own, *_tox_arguments(folder)]


def with_pytest(lists: Mapping[str, Iterable[object]]) -> str | None:
    """The name of a list of dependencies that has pytest, preferably one named for tests."""
    candidates = [
        name
        for name, needs in lists.items()
        if any(_PYTEST_OR_PLUGIN.match(str(need)) for need in needs)
    ]
    return next((name for name in (*USUAL_NAMES, *candidates) if name in candidates), None)


def _by_purpose(folder: Folder) -> dict[str, str]:
    beside = {path.parent.name: str(path) for path in folder.find(*_FILES_BESIDE_TESTS)}
    return beside | {
        path.stem.replace("requirements", "").strip("-_."): str(path)
        for path in folder.find(*FILES)
    }


def _tox_arguments(folder: Folder) -> list[str]:
    arguments: list[str] = []
    for line in _tox_dependencies(folder):
        need = re.sub(r"\s#.*|\{(toxinidir|tox_root)\}(/|\{/\})", "", str(line)).strip()
        if (option := _TOX_OPTION.fullmatch(need)) and (folder.path / option[2]).is_file():
            arguments += option.groups()
        elif _PLAIN_REQUIREMENT.fullmatch(need):
            arguments.append(need)
    return arguments


def _tox_dependencies(folder: Folder) -> Iterable[object]:
    """The `deps` of tox's default environment."""
    ini = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        ini.read_string(folder.read("tox.ini") or folder.read("setup.cfg"))
    except configparser.Error:
        return []
    if ini.has_option("testenv", "deps"):
        return ini["testenv"]["deps"].splitlines()
    shared = tomllib.loads(folder.read("pyproject.toml")).get("tool", {}).get("tox", {})
    settings = tomllib.loads(folder.read("tox.toml")) or shared
    return list(settings.get("env_run_base", {}).get("deps", []))
