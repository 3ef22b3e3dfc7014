"""A run's commits go through real husky, lint-staged and pre-commit, all of them confined."""

import json
import os
import shutil
from pathlib import Path

import attrs
import pytest

from helpers import BRANCH, DOCUMENTS, commit, drive, on_branch, shell
from installing import run
from sample_projects import SAMPLES, Sample, assert_confined

pytestmark = pytest.mark.slow

# It capitalises the files that it is given, and refuses the word "bad".
FORMATTER = """\
#!/bin/sh
touch ~/escaped 2> /dev/null
for file; do
  grep bad "$file" && echo "$file has a bad word" && exit 1
  text=$(tr a-z A-Z < "$file"); echo "$text" > "$file"
done
"""
PRE_COMMIT_CONFIG = """\
repos:
  - repo: local
    hooks:
      - {id: format, name: format, language: system, entry: sh format.sh, files: '\\.txt$'}
"""
HOOK_WITH_AN_ENVIRONMENT = """\
      - {id: six, name: six, language: python, entry: python -c 'import six', files: '\\.txt$',
         additional_dependencies: [six]}
"""


def husky(version, prepare, hook):
    manifest = {
        "scripts": {"test": "node --test", "prepare": prepare},
        "devDependencies": {"husky": version, "lint-staged": "15.5.2"},
        "lint-staged": {"*.txt": "sh format.sh"},
    }
    files = {
        ".gitignore": "node_modules/\n",
        "package.json": json.dumps(manifest),
        "format.sh": FORMATTER,
        ".husky/pre-commit": hook,
    }
    lock = "chmod +x .husky/pre-commit && npm install --package-lock-only --ignore-scripts"
    return Sample(programs=["node", "npm"], files=files, change={}, cited=[], lock=lock), "npm ci"


def pre_commit(config, install):
    uv = SAMPLES["uv"]
    files = {
        "pyproject.toml": uv.files["pyproject.toml"] + 'dev = ["pre-commit"]\n',
        ".pre-commit-config.yaml": config,
        "format.sh": FORMATTER,
    }
    return attrs.evolve(uv, files=uv.files | files), f"uv run pre-commit {install}"


MANAGERS = {
    "husky-9": husky("9.1.7", "husky", "npx lint-staged\n"),
    "husky-8": husky(
        "8.0.3", "husky install", '#!/bin/sh\n. "$(dirname "$0")/_/husky.sh"\nnpx lint-staged\n'
    ),
    "pre-commit": pre_commit(PRE_COMMIT_CONFIG, "install"),
    "pre-commit-environment": pre_commit(
        PRE_COMMIT_CONFIG + HOOK_WITH_AN_ENVIRONMENT, "install --install-hooks"
    ),
}


@pytest.fixture
def install_hooks(scratch, init_sample):
    """Call it to run `init`, and then install the hooks in the checkout as their user would."""

    def install(sample, command):
        init_sample(sample)
        scratch.commit("Set Gauntlet up")
        scratch.write(f"{DOCUMENTS}/prd.md", "# Words\n\nFR-1: They are loud.\n")
        run("sh", "-c", command, cwd=scratch.root, env=os.environ)

    return install


@pytest.mark.parametrize("name", MANAGERS)
def test_the_hooks_format_one_commit_and_refuse_another(scratch, install_hooks, name):
    install_hooks(*MANAGERS[name])
    settings = (scratch.root / ".git/config").read_text()
    scratch.pipeline(
        shell("a", "echo good > a.txt"),
        commit(message="P1: Add a"),
        shell("b", "echo bad > b.txt"),
        commit(message="P2: Add b") | {"id": "commit-b"},
    )

    output = drive(scratch, "run", to="halted").stdout

    assert on_branch(scratch, "a.txt") == "GOOD"
    assert scratch.git("log", "-1", "--format=%s", BRANCH) == "P1: Add a"
    assert "b.txt has a bad word" in output
    assert "gauntlet: the sandbox" not in output
    assert (scratch.run().worktree / "b.txt").read_text() == "bad\n"
    assert_confined(scratch.run())
    # On a busy machine, a slow hook is mentioned.
    assert [each for each in scratch.run().state.warnings if "is waiting for" not in each] == []
    assert not (Path.home() / "escaped").exists()
    assert scratch.git("stash", "list") == ""
    assert (scratch.root / ".git/config").read_text() == settings


@pytest.mark.parametrize("has_store", [True, False])
def test_an_environment_that_pre_commit_lacks_is_explained(scratch, install_hooks, has_store):
    install_hooks(*pre_commit(PRE_COMMIT_CONFIG + HOOK_WITH_AN_ENVIRONMENT, "install"))
    shutil.rmtree(store := Path(os.environ["XDG_CACHE_HOME"], "pre-commit"), ignore_errors=True)
    if has_store:
        run("uv", "run", "pre-commit", "gc", cwd=scratch.root, env=os.environ)
    assert store.exists() == has_store
    os.environ["PIP_RETRIES"] = "0"
    scratch.pipeline(shell("a", "echo good > a.txt"), commit(message="P1: Add a"))

    refused = scratch.cli("run", "feature")

    assert "run `pre-commit install-hooks` in your checkout" in refused.stdout + refused.stderr
    run("uv", "run", "pre-commit", "install-hooks", cwd=scratch.root, env=os.environ)
    drive(scratch, "resume", to="done")
    assert on_branch(scratch, "a.txt") == "GOOD"
