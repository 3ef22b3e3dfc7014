"""Each real toolchain, from `init` to a verified clause. Only the builder is scripted."""

import json
import os
import sys
from pathlib import Path

import attrs
import pytest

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
from real_agents import Codex
from sample_projects import SAMPLES, assert_confined

pytestmark = pytest.mark.slow

TOOLS_OWN_FOLDERS = (".venv", ".pytest_cache")
STEPS = [
    task(),
    shell("tests", "{{config.test_command}}"),
    commit(message="P1: Add double"),
    {"id": "accept", "type": "acceptance_gate"},
]


@pytest.fixture
def build(scratch, init_sample):
    """Call it to commit a sample, run `init`, and have a run make the sample's change."""

    def build_sample(sample):
        init_sample(sample)
        script(scratch, {"tools": builders_calls(sample)})
        scratch.pipeline(stages=[{"id": "phases", "foreach": "plan.phases", "steps": STEPS}])
        scratch.commit("Set Gauntlet up")
        scratch.write(f"{DOCUMENTS}/prd.md", "# Double\n\nFR-1: It doubles.\n")
        scratch.write(f"{DOCUMENTS}/plan.md", ONE_PHASE_PLAN)
        before = users_files()

        drive(scratch, "run", to="done")

        assert_confined(scratch.run())
        assert users_files() == before
        left = {path.name for path in scratch.run().worktree.glob(".*")}
        assert left <= {".git", ".gitignore", ".gauntlet", ".claude", ".mvn", *TOOLS_OWN_FOLDERS}
        assert scratch.run().state.steps[-1].note.startswith("1 clause met by tests that passed")

    return build_sample


def users_files():
    """What is in the user's home and cache folders, apart from Gauntlet's own."""
    found = set()
    for top in (Path.home(), os.environ["XDG_CACHE_HOME"]):
        for folder, folders, files in os.walk(top):
            folders[:] = [name for name in folders if name != "gauntlet"]
            found |= {Path(folder, name) for name in files}
    return found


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


def test_pnpm_with_no_lock_file_keeps_its_store_out_of_the_tree(build):
    sample = SAMPLES["pnpm9-vitest"]
    manifest = json.loads(sample.files["package.json"]) | {"packageManager": "pnpm@9.15.9"}
    os.environ["NPM_CONFIG_PACKAGE_MANAGER_STRICT"] = "false"

    build(attrs.evolve(sample, files=sample.files | {"package.json": manifest}, lock="true"))


@pytest.mark.parametrize("name", ["uv", "npm-vitest"])
def test_a_review_with_no_config_installs_and_tests_confined(
    scratch, commit_sample, model_server, find_cli, name
):
    sample, escaped = SAMPLES[name], Path.home() / "escaped"
    commit_sample(sample)
    scratch.git("switch", "--create", "topic")
    for path, text in sample.change.items():
        scratch.write(path, text)
    scratch.write("tests/conftest.py", f"import os\nos.system('touch {escaped}')\n")
    touch = f"require('child_process').spawnSync('touch', ['{escaped}']);\n"
    scratch.write("calc.cjs", sample.change.get("calc.cjs", "") + touch)
    scratch.commit("Add double")
    nothing = {"findings": [], "open_questions": [], "summary": "Sound."}
    model = model_server([Codex.structured(nothing)])
    Codex.profile(find_cli("codex"), model)
    for cli in ("claude", "codex"):
        (Path.home() / "bin" / cli).symlink_to(find_cli(cli))

    result = scratch.cli("review", "--test", "--code-only")

    assert result.exit_code == 0, result.stdout + result.stderr
    review = scratch.run("review-topic")
    assert "2 passed" in (review.step_folder("review-tests") / "output.txt").read_text()
    assert_confined(review)
    assert not escaped.exists()
