"""The full distribution agrees with the plugins' own metadata."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from installing import PLUGINS, ROOT, project


def test_the_full_wheel_has_every_package_entry_point_and_dependency():
    full, core, plugins = (
        project(ROOT),
        project(ROOT / "gauntlet_core"),
        list(map(project, PLUGINS)),
    )
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    packages = [
        p for folder in (ROOT / "gauntlet_core", *PLUGINS) for p in folder.glob("src/gauntlet*")
    ]

    assert {ROOT / name for name in build["targets"]["wheel"]["packages"]} == set(packages)
    assert full["entry-points"]["gauntlet"] == {
        name: module for p in plugins for name, module in p["entry-points"]["gauntlet"].items()
    }
    assert full["scripts"] == {
        k: v for p in (core, *plugins) for k, v in p.get("scripts", {}).items()
    }
    needed = {need for p in (core, *plugins) for need in p["dependencies"]}
    assert {*full["dependencies"], *full["optional-dependencies"]["dask"]} == {
        need for need in needed if not need.startswith("gauntlet-")
    }
    assert core["version"] == full["version"] + "+core"
    assert {p["version"] for p in plugins} == {full["version"]}


def imported_modules(folder):
    for source in folder.glob("src/**/*.py"):
        for node in ast.walk(ast.parse(source.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


@pytest.fixture(scope="module")
def distributions():
    return packages_distributions()


@pytest.mark.parametrize("folder", PLUGINS, ids=lambda folder: folder.name)
def test_a_plugin_declares_exactly_what_it_imports(folder, distributions):
    names = set(imported_modules(folder)) - sys.stdlib_module_names
    bundled = (ROOT / "gauntlet_core" / "bundled").iterdir()
    names -= {"gauntlet", *(package.name for package in (*bundled, *folder.glob("src/*")))}
    imported = {name if name.startswith("gauntlet") else distributions[name][0] for name in names}
    declared = {Requirement(need).name for need in project(folder)["dependencies"]}

    assert set(map(canonicalize_name, imported)) == declared - {"gauntlet-harness"}
