import json
import os
import re
import shutil

import pytest

import gauntlet
from helpers import DOCUMENTS, STATUS_SCHEMA, assert_refused, drive, only_on_path, shell

CONFIG = ".gauntlet/config.yaml"
ORIGINS = ".gauntlet/origins.json"
SKILL = ".claude/skills/gauntlet-operator/SKILL.md"


@pytest.fixture
def fresh(scratch):
    shutil.rmtree(scratch.root / ".gauntlet")
    return scratch


def test_init_needs_no_agent_cli_and_what_it_writes_is_valid(fresh):
    only_on_path("git")

    assert fresh.cli("init").exit_code == 0

    result = fresh.cli("validate")
    assert result.exit_code == 0
    assert "ok: pipeline standard" in result.stdout
    for lack in ("test_command holds no text", "claude was not found", "needs OPENAI_API_KEY"):
        assert lack in result.stdout
    assert "has no effect" not in result.stdout


def config_of(scratch):
    return gauntlet.Project(scratch.root).config


def files_of(scratch):
    paths = (path for name in (".gauntlet", ".claude") for path in (scratch.root / name).rglob("*"))
    return {path: path.read_bytes() for path in paths if path.is_file()}


@pytest.mark.parametrize(
    ("programs", "key", "builder", "reviewer", "triage"),
    [
        (["claude"], "dummy", "claude-code", "claude-code", "claude-code"),
        (["codex"], "", "codex", "codex", "codex"),
        (["claude", "codex"], "", "claude-code", "codex", "claude-code"),
        (["claude", "codex"], "dummy", "claude-code", "codex", "api"),
        (["gemini", "claude", "opencode"], "", "claude-code", "acp:gemini", "claude-code"),
        (["qwen", "opencode"], "", "acp:qwen", "acp:qwen", "acp:qwen"),
        (["copilot", "opencode"], "", "acp:opencode", "acp:copilot", "acp:opencode"),
    ],
)
def test_init_casts_the_agents_that_are_here(fresh, programs, key, builder, reviewer, triage):
    only_on_path("git", **dict.fromkeys(programs, "/bin/true"))
    os.environ["OPENAI_API_KEY"] = key

    fresh.cli("init")

    cast = {name: profile.kind for name, profile in config_of(fresh).profiles.items()}
    assert (cast["builder"], cast["reviewer"], cast["triage"]) == (builder, reviewer, triage)
    assert set(cast.values()) == {builder, reviewer, triage}


def test_init_again_changes_nothing_on_any_machine_until_it_is_told_to(fresh):
    fresh.cli("init", "--agents=codex")
    for path in files_of(fresh).keys() - {fresh.root / ORIGINS}:
        path.write_text("\ufeff" + path.read_text(), newline="\r\n")
    before = files_of(fresh)
    only_on_path("git", claude="/bin/true")

    assert "Wrote" not in fresh.cli("init").stdout
    assert files_of(fresh) == before
    fresh.cli("init", "--agents=claude")
    assert config_of(fresh).profile("builder").adapter == "claude-code"


def test_a_config_that_was_edited_before_there_was_a_cli_is_offered_its_agents(fresh):
    only_on_path("git")
    fresh.cli("init")
    edited = fresh.write(CONFIG, (fresh.root / CONFIG).read_text() + "# mine\n").read_text()
    only_on_path("git", codex="/bin/true")

    assert "builder:    {adapter: codex}" in fresh.cli("init").stdout
    assert (fresh.root / CONFIG).read_text() == edited


def as_an_earlier_release_wrote_it(scratch, name, text):
    origins = json.loads((scratch.root / ORIGINS).read_text())
    origins["files"][name] = gauntlet.digest(text)
    scratch.write(ORIGINS, origins)
    scratch.write(name, text)


def test_an_upgrade_refreshes_only_what_is_unedited(fresh):
    fresh.cli("init")
    fresh.cli("eject", "triage", "standard")
    old = (CONFIG, SKILL, ".gauntlet/prompts/triage.md", ".gauntlet/pipelines/standard.yaml")
    today = {name: (fresh.root / name).read_text() for name in old}
    for name in old:
        as_an_earlier_release_wrote_it(fresh, name, f"{today[name]}# old\n")
    edited = fresh.write(old[-1], f"{today.pop(old[-1])}# mine\n")
    assert "older ones: prompts/triage.md" in findings(fresh, "assets")

    fresh.cli("init")

    assert {name: (fresh.root / name).read_text() for name in today} == today
    assert edited.read_text().endswith("# mine\n")
    assert findings(fresh, "assets").endswith("built-in ones: pipelines/standard.yaml")
    assert "+# mine" in fresh.cli("eject", "--diff").stdout
    fresh.cli("eject", "standard", "--keep")
    assert "none of yours has drifted" in findings(fresh, "assets")


def findings(scratch, check):
    report = json.loads(
        scratch.cli(
            "doctor",
            "--json",
            "--skip=gate",
            "--skip=pipelines",
            "--skip=agents",
            "--skip=model-rung",
        ).stdout
    )
    return " ".join(each["finding"] for each in report["checks"] if each["check"] == check)


def test_the_skills_point_to_playbooks_that_cover_every_stop(fresh):
    fresh.cli("init")

    playbook = re.search("`(.*?)`", (fresh.root / SKILL).read_text())[1]

    states = set(STATUS_SCHEMA.schema["properties"]["state"]["enum"]) - {"aborted", "unknown"}
    assert [s for s in states if f"`{s}`" not in (fresh.root / playbook).read_text()] == []
    assert findings(fresh, "skills").count("in place") == 2
    fresh.write(SKILL, "No front matter.")
    assert "does not begin with a name" in findings(fresh, "skills")


def test_a_teammate_is_wired_to_nothing_and_changes_nothing(fresh):
    assert_refused(fresh.cli("init", "--from-repo"), "run `gauntlet init`")
    fresh.cli("init", "--agents=codex")
    (fresh.root / SKILL).unlink()
    before = files_of(fresh)
    only_on_path("git")

    said = fresh.cli("init", "--from-repo").stdout

    assert f"Missing {SKILL}" in said
    assert "codex was not found" in said
    assert files_of(fresh) == before
    assert {path.name for path in (fresh.root / ".claude").iterdir()} == {"skills"}
    assert not (fresh.root / ".codex").exists()


def test_eject_lists_and_copies_and_never_overwrites(scratch):
    assert_refused(scratch.cli("eject", "../config"), "names no single asset")
    assert "Wrote .gauntlet/policy.yaml" in scratch.cli("eject", "policy").stdout
    own = scratch.write(".gauntlet/policy.yaml", "version: 1\n")

    assert "--diff" in scratch.cli("eject", "policy.yaml").stdout

    assert own.read_text() == "version: 1\n"
    assert "policy.yaml  (yours)" in scratch.cli("eject").stdout


def test_a_teams_own_stub_is_used(fresh):
    fresh.cli("init")
    fresh.write(".gauntlet/prd-stub.md", "# Ours\n")

    fresh.cli("new", "feature")

    assert (fresh.root / DOCUMENTS / "prd.md").read_text() == "# Ours\n"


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
