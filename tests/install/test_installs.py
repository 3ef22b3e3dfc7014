"""Real installs into fresh environments, used from outside the checkout."""

import json

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from installing import IDENTITY, PLUGINS, PYTHON, ROOT, project, run

pytestmark = pytest.mark.slow

IMPORT_ALL = """
import importlib, pkgutil, sys
for name in sys.argv[1:]:
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, name + "."):
        importlib.import_module(module.name)
"""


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


@pytest.fixture(scope="module")
def wheels(source, tmp_path_factory):
    """Of the kernel and of each plugin, by the name of its distribution."""
    folder = tmp_path_factory.mktemp("wheels")

    def build(part):
        builder = WheelBuilder(str(source / part.relative_to(ROOT)))
        built = next(builder.build(directory=str(folder)))
        return project(part)["name"], built

    return dict(map(build, [ROOT / "gauntlet_core", *PLUGINS]))


def with_its_needs(folder):
    needs = {Requirement(need).name for need in project(folder)["dependencies"]}
    others = (other for other in PLUGINS if project(other)["name"] in needs)
    return {folder}.union(*map(with_its_needs, others))


@pytest.mark.parametrize("folder", PLUGINS, ids=lambda folder: folder.name)
def test_each_plugin_loads_with_only_what_it_declares(wheels, install, folder):
    parts = [project(part) for part in with_its_needs(folder)]
    use = install("uv", wheels["gauntlet-harness"], *(wheels[part["name"]] for part in parts))

    use("python", "-c", IMPORT_ALL, *(package.name for package in folder.glob("src/gauntlet*")))
    listed = {line.split()[0] for line in use("gauntlet", "plugins").splitlines()}

    bundled = {"runs"}
    assert listed == bundled.union(*(part["entry-points"]["gauntlet"] for part in parts))
