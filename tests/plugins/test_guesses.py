"""What `init` makes of a repository's build files. tests/toolchains runs its guesses for real."""

import json
import shutil
import subprocess
import sys
from fnmatch import fnmatchcase

import pytest

import gauntlet
from helpers import executable, only_on_path

CONFIG = ".gauntlet/config.yaml"
ORIGINS = ".gauntlet/origins.json"
IN_VENV = ". .venv/bin/activate && python -m pytest"
PROJECT = '[project]\nname = "a"\n'
BUILT = f"{PROJECT}[build-system]\n"
TOX = """\
[testenv]
deps =
    pytest-cov
    # The clock:
    freezegun >=1  # is frozen
    py27,pypy: mock
    {[base]deps}
    -r{toxinidir}/ci/pins.txt
[testenv:docs]
deps = sphinx
"""


@pytest.fixture
def init(scratch):
    """Call it to run `init` on these files, for the config that it writes."""
    shutil.rmtree(scratch.root / ".gauntlet")

    def init_with(files):
        for name, content in files.items():
            scratch.write(name, content)
        assert scratch.cli("init").exit_code == 0
        return gauntlet.Project(scratch.root).config.values

    return init_with


def package(test, *needs, **keys):
    scripts = {"test": test, **keys.pop("scripts", {})}
    return {"scripts": scripts, "devDependencies": dict.fromkeys(needs, "1"), **keys}


PYTHON = [
    ({"tests/test_a.py": "", "package.json": "{"}, "python3 -m pytest", None),
    ({"pyproject.toml": "", "uv.lock": 'name = "pytest"'}, IN_VENV, "* uv sync --frozen"),
    (
        {"pyproject.toml": "[tool.tox.env_run_base]\ndeps = ['pytest-cov']", "uv.lock": ""},
        IN_VENV,
        "* --python .venv pytest-cov pytest",
    ),
    ({"pyproject.toml": "[tool.poetry]\n[tool.pytest]"}, IN_VENV, "*install && * --quiet pytest"),
    (
        {"pyproject.toml": '[project.optional-dependencies]\nqa = ["pytest>=8"]', "uv.lock": ""},
        IN_VENV,
        "* uv sync --frozen --extra qa",
    ),
    (
        {"pyproject.toml": "[tool.poetry.group.ci]\noptional = true\ndependencies.pytest = '*'"},
        IN_VENV,
        "*IN_PROJECT=true\npoetry install --with ci",
    ),
    (
        dict.fromkeys(("requirements.txt", "requirements-docs.txt"), "")
        | {"requirements/ci.txt": "pytest-cov\r\n"},
        IN_VENV,
        "* --quiet -r requirements.txt -r requirements/ci.txt pytest",
    ),
    (
        {"setup.py": "", "tox.ini": TOX, "ci/pins.txt": "", "test_requirements.txt": "mock"}
        | {".gitignore": "requirements.txt", "requirements.txt": ""},
        IN_VENV,
        "* --quiet -r test_requirements.txt pytest-cov 'freezegun >=1' -r ci/pins.txt -e . pytest",
    ),
    (
        {"setup.py": "", "tox.ini": TOX, "tests/requirements.txt": "pytest==8 --hash=sha256:0"},
        IN_VENV,
        "* --quiet -r tests/requirements.txt && * --quiet -e . pytest",
    ),
    ({"setup.py": "setup(extras_require={'dev': []})"}, IN_VENV, "* -e '.[[]dev]' pytest"),
    (
        {"pyproject.toml": f'\ufeff{BUILT}[dependency-groups]\r\ntest = ["pytest"]\r\n'},
        IN_VENV,
        "* -e . --group test pytest",
    ),
]
UNLOCKED = "npm install --no-package-lock"
NODE = [
    ({"package.json": {}}, "node --test --test-reporter=*", UNLOCKED),
    (
        {"package.json": package("node --test test/")},
        "node --test --test-reporter=* test/",
        UNLOCKED,
    ),
    (
        {"package.json": package("vitest", "vitest"), "package-lock.json": ""},
        "npm run test -- --run --reporter=*",
        "npm ci",
    ),
    (
        {"package.json": package("vitest --run", "vitest", packageManager="pnpm@9.0.6")},
        "pnpm run test --reporter=*",
        "pnpm install --no-lockfile",
    ),
    (
        {"package.json": package("jest", "jest"), "yarn.lock": "", "pyproject.toml": "[tool.ruff]"},
        "yarn run test --watchAll=false --json *",
        "yarn install --frozen-lockfile",
    ),
    (
        {"package.json": package("npm run lint && npm run unit", scripts={"unit": "jest"})},
        "npm run lint && npm run unit -- --watchAll=false --json *",
        UNLOCKED,
    ),
    (
        {"package.json": package("vitest && eslint .")},
        "export * && vitest --run * && eslint .",
        UNLOCKED,
    ),
    ({"package.json": package("", "jest")}, "node_modules/.bin/jest *", UNLOCKED),
    ({"package.json": package("npm test")}, "npm test", UNLOCKED),
    (
        {
            "package.json": package("pnpm -r test"),
            "pnpm-lock.yaml": "",
            "pnpm-workspace.yaml": "packages: ['packages/*']",
            "packages/a/package.json": package("vitest run", "vitest"),
            "packages/b/package.json": {},
        },
        "cd packages/a && pnpm run test --reporter=*",
        "pnpm install --frozen-lockfile",
    ),
]
OTHERS = [
    (
        {"go.mod": "", "Makefile": "test:", "requirements.txt": ""},
        "go test -json *",
        "go mod download",
    ),
    ({"go.mod": "", "vendor/modules.txt": "", "sub/go.mod": ""}, "go test -json ./...", None),
    ({"Cargo.toml": "", "docs/package.json": package("jest")}, "cargo test --no-fail-fast", "*"),
    ({"Cargo.toml": "[workspace]"}, "cargo test --workspace --no-fail-fast", "cargo fetch"),
    ({"Cargo.toml": "", "Cargo.lock": ""}, "cargo test *", "cargo fetch --locked"),
    ({"Cargo.toml": "", "Cargo.lock": "", ".gitignore": "*.lock"}, "cargo test *", "cargo fetch"),
    ({"pom.xml": "", "mvnw": ""}, "./mvnw * test", None),
    ({"build.gradle.kts": ""}, "gradle test --continue", None),
    ({"it's here/go.mod": ""}, "cd 'it'\"'\"'s here' && go test -json ./...", "cd * download"),
    ({".gitignore": "out/", "out/go.mod": "", "Makefile": "test: all"}, "make test", None),
    ({"Makefile": "all:", "Cargo.toml": "["}, "", None),
]


@pytest.mark.parametrize(("files", "command", "setup"), [*PYTHON, *NODE, *OTHERS])
def test_init_guesses_how_to_set_up_and_run_the_tests(scratch, init, files, command, setup):
    config = init(files)

    assert fnmatchcase(config["test_command"], command)
    assert fnmatchcase(config["worktree"]["setup"] or "", setup or "")
    assert bool(advice_on_reports(scratch)) == (command in ("npm test", "make test"))


def test_an_applications_dependencies_are_read_at_each_set_up(scratch, init):
    setup = init({"pyproject.toml": f'{PROJECT}dependencies = ["a"]'})["worktree"]["setup"]
    *_, for_any_python, listing, install = setup.split(" && ")
    scratch.write("tomli.py", "from tomllib import load")
    scratch.write("pyproject.toml", f'{PROJECT}dependencies = ["a>1", "added"]')
    (scratch.root / ".venv/bin").mkdir(parents=True)
    executable(scratch.root / ".venv/bin/python", f'#!/bin/sh\nexec "{sys.executable}" "$@"')

    subprocess.run(listing, shell=True, cwd=scratch.root, check=True)

    assert for_any_python.endswith(" tomli")
    assert "tomllib" not in listing
    assert install.endswith(" -r .venv/requirements.txt pytest")
    assert (scratch.root / ".venv/requirements.txt").read_text() == "a>1\nadded\n"


# Projects with the same command differ only in their set-up.
BY_COMMAND = {command: files for files, command, _ in (*PYTHON, *NODE, *OTHERS) if command}


@pytest.mark.parametrize("folders", [[""], ["api/", "web/"]], ids=["top", "two"])
@pytest.mark.parametrize("files", BY_COMMAND.values())
def test_the_rules_allow_an_agent_to_repeat_the_test_command(scratch, init, files, folders):
    config = init({folder + name: text for folder in folders for name, text in files.items()})

    checked = scratch.cli("judge", "check", config["test_command"] or "make test").stdout

    assert checked.startswith("allow"), checked


@pytest.mark.parametrize("failing", ["api", "web", "neither"])
def test_every_project_is_tested_and_any_failure_counts(scratch, init, failing):
    command = init({"api/go.mod": "", "web/go.mod": ""})["test_command"]
    executable(
        only_on_path("sh") / "go", f'#!/bin/sh\necho "$PWD"; [ "${{PWD##*/}}" != {failing} ]'
    )

    done = subprocess.run(command, shell=True, cwd=scratch.root, capture_output=True, text=True)

    assert done.stdout.split() == [str(scratch.root / "api"), str(scratch.root / "web")]
    assert done.returncode == (failing != "neither")


@pytest.mark.parametrize(
    ("files", "style"),
    [
        ({"commitlint.config.mjs": ""}, "conventional"),
        ({"package.json": package("jest", "@commitlint/cli")}, "conventional"),
        ({"pyproject.toml": "[tool.commitizen]"}, "conventional"),
        ({".pre-commit-config.yaml": "- id: conventional-pre-commit"}, "conventional"),
        ({"package.json": package("jest"), ".pre-commit-config.yaml": "- id: ruff"}, "plain"),
    ],
)
def test_init_follows_a_repositorys_style_of_commits(init, files, style):
    assert init(files)["commit_style"] == style


def advice_on_reports(scratch):
    skipped = (f"--skip={name}" for name in ("gate", "pipelines", "agents", "model-rung"))
    checks = json.loads(scratch.cli("doctor", "--json", *skipped).stdout)["checks"]
    return " ".join(check["remedy"] for check in checks if check["check"] == "junit")


def test_doctor_does_not_advise_an_init_that_would_change_nothing(scratch, init):
    init({"Makefile": "test:"})

    assert "$GAUNTLET_JUNIT_REPORT" in advice_on_reports(scratch)
    assert "gauntlet init" not in advice_on_reports(scratch)


@pytest.mark.parametrize("edited", [False, True])
def test_doctors_advice_on_an_older_guess_ends_its_warning(scratch, init, edited):
    init({"go.mod": ""})
    today = (scratch.root / CONFIG).read_text()
    older = today.replace("go test -json", "go test")
    origins = json.loads((scratch.root / ORIGINS).read_text())
    origins["files"][CONFIG] = gauntlet.digest(older)
    origins["tests"] |= {"command": "go test ./...", "lack": "install gotestsum"}
    scratch.write(ORIGINS, origins)
    scratch.write(CONFIG, f"{older}# Ours.\n" if edited else older)

    if edited:
        assert advice_on_reports(scratch) == "set test_command to `go test -json ./...`"
        scratch.write(CONFIG, f"{today}# Ours.\n")
    else:
        assert "run `gauntlet init`" in advice_on_reports(scratch)
        assert init({})["test_command"] == "go test -json ./..."

    assert advice_on_reports(scratch) == ""
