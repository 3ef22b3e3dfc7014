import os
import shutil

import pytest

from helpers import DOCUMENTS, assert_refused, drive, shell

CONFIG = ".gauntlet/config.yaml"


@pytest.fixture
def fresh(scratch):
    shutil.rmtree(scratch.root / ".gauntlet")
    return scratch


def test_init_needs_no_agent_cli_and_what_it_writes_is_valid(fresh, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "git").symlink_to(shutil.which("git"))
    os.environ["PATH"] = str(tmp_path / "bin")

    assert fresh.cli("init").exit_code == 0

    result = fresh.cli("validate")
    assert result.exit_code == 0
    assert "ok: pipeline standard" in result.stdout
    for lack in ("test_command holds no text", "claude was not found", "needs OPENAI_API_KEY"):
        assert lack in result.stdout
    assert "has no effect" not in result.stdout


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (["pyproject.toml", "uv.lock"], "uv run pytest"),
        (["package.json"], "npm test"),
        (["go.mod", "Makefile"], "go test ./..."),
    ],
)
def test_init_guesses_the_test_command(fresh, files, command):
    for name in files:
        fresh.write(name, "")

    fresh.cli("init")

    assert f"\ntest_command: {command}\n" in (fresh.root / CONFIG).read_text()


def test_init_keeps_an_existing_config(scratch):
    before = (scratch.root / CONFIG).read_bytes()

    assert scratch.cli("init").exit_code == 0

    assert (scratch.root / CONFIG).read_bytes() == before


def test_outside_a_repository_there_is_one_line(scratch, tmp_path):
    (tmp_path / ".git").mkdir()

    assert_refused(scratch.cli("init", cwd=tmp_path), "not a git repository")


def test_a_run_before_init_says_to_run_it(fresh):
    fresh.write(f"{DOCUMENTS}/prd.md", "Do it.\n")

    assert_refused(fresh.cli("run", "feature"), "gauntlet init")


@pytest.mark.parametrize("slug", ["../x", "a/b", ".hidden", "a b", "", "x.lock", "x" * 65])
@pytest.mark.parametrize("verb", ["new", "run", "status", "clean"])
def test_a_slug_that_is_no_plain_name_is_refused(scratch, verb, slug):
    before = set(scratch.root.rglob("*"))

    assert_refused(scratch.cli(verb, slug), "cannot be a slug")

    assert set(scratch.root.rglob("*")) == before


def test_new_never_overwrites_a_prd(scratch):
    assert_refused(scratch.cli("new", "feature"), "prd.md exists")


def test_a_run_waits_for_the_stub_to_be_filled_in(scratch):
    scratch.pipeline(shell("a"))
    prd = scratch.root / DOCUMENTS / "prd.md"
    prd.unlink()
    assert_refused(scratch.cli("run", "feature"), "gauntlet new feature")
    scratch.cli("new", "feature")
    assert_refused(scratch.cli("run", "feature"), "prd.md:1: this is still the stub")
    prd.write_text(prd.read_text().partition("\n")[2].replace("# Title", "# Mine"), newline="\r\n")
    assert_refused(scratch.cli("run", "feature"), "adds nothing to the stub")

    prd.write_text(prd.read_text() + "FR-1: It works.\n")

    drive(scratch, "run", to="done")
