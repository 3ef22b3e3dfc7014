"""The full distribution agrees with the plugins' own metadata."""

import ast
import sys
import tomllib
from importlib.metadata import distribution, packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from installing import PLUGINS, ROOT, project

FULL, CORE = project(ROOT), project(ROOT / "gauntlet_core")


def test_the_full_wheel_has_every_entry_point_and_dependency():
    plugins = list(map(project, PLUGINS))
    installed = distribution("gauntlet-harness").entry_points.select(group="gauntlet")

    assert {point.name: point.value for point in installed} == {
        name: module for p in plugins for name, module in p["entry-points"]["gauntlet"].items()
    }
    needed = {need for p in (CORE, *plugins) for need in p["dependencies"]}
    assert {*FULL["dependencies"], *FULL["optional-dependencies"]["dask"]} == {
        need for need in needed if not need.startswith("gauntlet-")
    }


def test_only_the_two_builds_own_scripts():
    assert FULL["scripts"] == CORE["scripts"]
    assert [folder.name for folder in PLUGINS if "scripts" in project(folder)] == []


def test_the_full_build_sorts_above_the_core_build_of_the_same_release():
    full, core = Version(FULL["version"]), Version(CORE["version"])

    assert core < full
    assert {project(folder)["version"] for folder in PLUGINS} == {full.public} == {core.public}


def test_import_linter_checks_every_plugin():
    checked = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    modules = {
        m for folder in PLUGINS for m in project(folder)["entry-points"]["gauntlet"].values()
    }

    assert set(checked["root_packages"]) == {"gauntlet", *modules}


def imported_modules(*folders):
    for source in (path for folder in folders for path in folder.rglob("*.py")):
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
    names = set(imported_modules(folder / "src")) - sys.stdlib_module_names
    names -= {"gauntlet", *(package.name for package in folder.glob("src/*"))}
    imported = {distributions[name][0] for name in names}
    needs = project(folder)["dependencies"]
    declared = {canonicalize_name(Requirement(need).name) for need in needs}

    # A plugin never imports another, but may need one for what it offers, such as a step type.
    assert set(map(canonicalize_name, imported)) == {
        name for name in declared if not name.startswith("gauntlet-")
    }


def test_the_core_build_declares_exactly_what_it_imports(distributions):
    core = ROOT / "gauntlet_core"
    folders = (core / "src", core / "bundled/gauntlet", *core.glob("bundled/gauntlet_bundled/*"))
    # Only `gauntlet.testing` imports pytest, and only pytest loads that module.
    names = set(imported_modules(*folders)) - sys.stdlib_module_names - {"pytest"}
    imported = {distributions[name][0] for name in names if not name.startswith("gauntlet")}

    assert set(map(canonicalize_name, imported)) == {
        canonicalize_name(Requirement(need).name) for need in CORE["dependencies"]
    }
