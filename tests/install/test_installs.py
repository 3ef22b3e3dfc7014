"""Real installs into fresh environments, used from outside the checkout."""

import json
from pathlib import Path
from zipfile import ZipFile

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from installing import PLUGINS, PYTHON, ROOT, project, run

pytestmark = pytest.mark.slow

BUNDLED = set(project(ROOT / "gauntlet_core")["entry-points"]["gauntlet"])
WHERE_IS_RUNS = "import gauntlet_runs; print(gauntlet_runs.__file__)"
IMPORT_ALL = """
import importlib, pkgutil, sys
for name in sys.argv[1:]:
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, name + "."):
        importlib.import_module(module.name)
"""


def listed_plugins(use):
    return {line.split()[0] for line in use("gauntlet", "plugins").splitlines()}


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
    stage = {"id": "only", "steps": [{"id": "greet", "type": "shell", "run": "echo hello > hello"}]}
    (repo / "job.yaml").write_text(json.dumps({"name": "job", "stages": [stage]}))
    run("git", "init", "--initial-branch=main", cwd=repo)
    run("git", "config", "user.name", "Tester", cwd=repo)
    run("git", "config", "user.email", "tester@example.com", cwd=repo)
    run("git", "commit", "--allow-empty", "--no-gpg-sign", "-m", "Start", cwd=repo)

    output = use("gauntlet", "run", "job", "--pipeline-file", "job.yaml", cwd=repo)

    assert "run status: done" in output
    use("gauntlet", "finish", "job", cwd=repo)
    assert (repo / "hello").read_text() == "hello\n"
    assert listed_plugins(use) == {*BUNDLED, "shell"}
    use("python", "-c", "from gauntlet import CliAdapter; import gauntlet.scripted_model")
    assert not [*tmp_path.glob("venv/**/site-packages/litellm"), *tmp_path.glob("venv/**/flask")]


@pytest.fixture(scope="module")
def wheels(source, tmp_path_factory):
    """Of the kernel and of each plugin, by the name of its distribution."""
    folder = tmp_path_factory.mktemp("wheels")

    def build(part):
        builder = WheelBuilder(str(source / part.relative_to(ROOT)))
        built = next(builder.build(directory=str(folder)))
        return project(part)["name"], built

    return dict(map(build, [ROOT / "gauntlet_core", *PLUGINS]))


@pytest.fixture(scope="module")
def full_wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("full")
    return next(WheelBuilder(str(source)).build(directory=str(folder)))


def files_in(path):
    with ZipFile(path) as wheel:
        return set(wheel.namelist())


def test_the_full_wheel_has_the_files_of_all_others_and_shares_none_with_a_plugin(
    wheels, full_wheel
):
    plugins = {name: files_in(wheel) for name, wheel in wheels.items()}
    core, full = plugins.pop("gauntlet-harness"), files_in(full_wheel)
    separate = set().union(*plugins.values())

    assert not separate & (full | core)
    expected = core | {f"gauntlet_bundled/{name}" for name in separate}
    assert {name for name in expected ^ full if ".dist-info/" not in name} == set()


@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize("build", ["full", "core"])
def test_uninstalling_a_plugin_leaves_the_bundled_copy_whole(
    wheels, full_wheel, install, manage, tmp_path, installer, build
):
    names = ["gauntlet-runs", "gauntlet-judge-service"]
    use = install(installer, full_wheel if build == "full" else wheels["gauntlet-harness"])
    before = listed_plugins(use)
    files = [path for path in (tmp_path / "venv").rglob("*") if path.is_file()]

    install(installer, *(wheels[name] for name in names))
    assert "site-packages/gauntlet_runs/" in use("python", "-c", WHERE_IS_RUNS)
    assert listed_plugins(use) == before | {"judge-service"}
    manage(installer, "uninstall", *names)

    assert tmp_path / "venv/bin/gauntlet-judge-hook" in files
    assert [path for path in files if not path.exists()] == []
    assert "site-packages/gauntlet_bundled/gauntlet_runs/" in use("python", "-c", WHERE_IS_RUNS)
    assert listed_plugins(use) == before


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_an_installer_prefers_the_full_build_and_upgrades_to_it(
    wheels, full_wheel, manage, tmp_path, installer
):
    both = [f"--find-links={Path(w).parent}" for w in (full_wheel, wheels["gauntlet-harness"])]

    def install_and_name_build(*arguments):
        manage(installer, "install", "--no-index", "--no-deps", *both, *arguments)
        (installed,) = tmp_path.glob("venv/lib/*/site-packages/gauntlet_harness-*.dist-info")
        return installed.stem.partition("+")[2]

    assert install_and_name_build("gauntlet-harness") == "full"
    assert install_and_name_build(wheels["gauntlet-harness"]) == "core"
    assert install_and_name_build("--upgrade", "gauntlet-harness") == "full"


def with_its_needs(folder):
    needs = {Requirement(need).name for need in project(folder)["dependencies"]}
    others = (other for other in PLUGINS if project(other)["name"] in needs)
    return {folder}.union(*map(with_its_needs, others))


@pytest.mark.parametrize("folder", PLUGINS, ids=lambda folder: folder.name)
def test_each_plugin_loads_with_only_what_it_declares(wheels, install, folder):
    parts = [project(part) for part in with_its_needs(folder)]
    use = install("uv", wheels["gauntlet-harness"], *(wheels[part["name"]] for part in parts))

    use("python", "-c", IMPORT_ALL, *(package.name for package in folder.glob("src/gauntlet*")))

    assert listed_plugins(use) == BUNDLED.union(*(p["entry-points"]["gauntlet"] for p in parts))
