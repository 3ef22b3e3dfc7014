"""Each real toolchain, from `init` to a verified clause. Only the builder is scripted."""

import json
import os
import shutil
import sys

import attrs
import pytest

from gauntlet import YamlNode
from helpers import (
    BRANCH,
    DOCUMENTS,
    ONE_PHASE_PLAN,
    commit,
    drive,
    script,
    shell,
    task,
    write,
)
from installing import run
from sample_projects import SAMPLES

pytestmark = pytest.mark.slow

STEPS = [
    task(),
    shell("tests", "{{config.test_command}}"),
    commit(message="P1: Add double"),
    {"id": "accept", "type": "acceptance_gate"},
]


@pytest.fixture
def build(scratch, use_programs):
    """Call it to commit a sample, run `init`, and have a run make the sample's change."""

    def build_sample(sample):
        use_programs(sample.programs)
        shutil.rmtree(scratch.root / ".gauntlet")
        for name, text in sample.files.items():
            scratch.write(name, text)
        run("sh", "-c", sample.lock, cwd=scratch.root)
        scratch.commit()
        assert scratch.cli("init").exit_code == 0
        scratch.configure(**YamlNode.load(scratch.root / ".gauntlet/config.yaml").value)
        script(scratch, {"tools": builders_calls(sample)})
        scratch.pipeline(stages=[{"id": "phases", "foreach": "plan.phases", "steps": STEPS}])
        scratch.commit("Set Gauntlet up")
        scratch.write(f"{DOCUMENTS}/prd.md", "# Double\n\nFR-1: It doubles.\n")
        scratch.write(f"{DOCUMENTS}/plan.md", ONE_PHASE_PLAN)

        drive(scratch, "run", to="done")

        assert scratch.run().state.steps[-1].note.startswith("1 clause met by tests that passed")

    return build_sample


def builders_calls(sample):
    clause = {"id": "P1-A1", "evidence": [{"id": name} for name in sample.cited]}
    mapped = json.dumps({"phase": "P1", "clauses": [clause]})
    files = sample.change | {f"{DOCUMENTS}/artifacts/acceptance-map.json": mapped}
    return [write(name, text) for name, text in files.items()]


def changed_files(scratch):
    listing = scratch.git("diff", "--name-only", f"main...{BRANCH}", "--", ".", ":!.gauntlet")
    return set(listing.splitlines())


@pytest.mark.parametrize("name", SAMPLES)
def test_the_config_from_init_verifies_a_clause_and_commits_only_the_change(scratch, build, name):
    build(SAMPLES[name])

    assert changed_files(scratch) == set(SAMPLES[name].change)


@pytest.mark.parametrize("name", ["uv", "poetry"])
def test_the_persons_active_environment_is_left_alone(build, tmp_path, name):
    active = tmp_path / "active"
    run(sys.executable, "-m", "venv", "--without-pip", active)
    os.environ |= dict.fromkeys(("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"), str(active))

    build(SAMPLES[name])

    assert list(active.glob("lib/*/site-packages/*")) == []


PYTHON_NEEDS = (
    ("pyproject.toml", "dependencies = []", 'dependencies = ["six"]'),
    ("tests/test_double.py", "import calc", "import calc, six"),
)
NODE_NEEDS = (
    ("package.json", '"devDependencies": {', '"devDependencies": {"is-number": "7.0.0", '),
    ("double.test.js", "import calc", 'import "is-number";\nimport calc'),
)


@pytest.mark.parametrize(
    ("name", "edits", "lock_file"),
    [
        ("uv", PYTHON_NEEDS, "uv.lock"),
        ("pnpm10-vitest", NODE_NEEDS, "pnpm-lock.yaml"),
        ("npm-vitest", NODE_NEEDS, "package-lock.json"),
    ],
    ids=["uv", "pnpm", "npm"],
)
def test_a_dependency_that_the_builder_adds_is_installed(scratch, build, name, edits, lock_file):
    sample = SAMPLES[name]
    texts = sample.files | sample.change
    change = sample.change | {file: texts[file].replace(old, new) for file, old, new in edits}

    build(attrs.evolve(sample, change=change))

    assert changed_files(scratch) == {*change, lock_file}
