"""The record is under git's folder and the trees are in the data folder, so no run is lost."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from helpers import BRANCH, DOCUMENTS, commit, drive, gate, shell, status, trees
from real_agents import need


@pytest.fixture
def parked(scratch):
    """A run at a gate, with one commit and one loose file."""
    scratch.pipeline(
        shell("make", "echo new > new.txt"),
        commit(),
        shell("loose", "echo loose > loose.txt"),
        gate(),
        shell("see", "cat new.txt loose.txt"),
    )
    scratch.git("add", ".gauntlet/config.yaml", ".gauntlet/pipelines")
    scratch.git("commit", "--message", "Use Gauntlet")
    drive(scratch, "run", to="parked_gate")
    return scratch.run()


def approve_and_finish(scratch, root):
    for verb in ("approve", "finish"):
        result = scratch.cli(verb, "feature", cwd=root)
        assert result.exit_code == 0, result.stdout + result.stderr
    assert [(root / name).read_text() for name in ("new.txt", "loose.txt")] == ["new\n", "loose\n"]


def test_the_checkout_holds_only_documents_and_a_link(scratch, parked):
    link = scratch.root / DOCUMENTS / parked.id

    assert link.is_symlink()
    assert link.resolve() == scratch.root / ".git/gauntlet/runs/feature" / parked.id
    assert parked.worktree.is_relative_to(trees())
    assert list(scratch.root.rglob("new.txt")) == []


def test_git_clean_loses_nothing_and_any_verb_restores_the_link(scratch, parked):
    scratch.git("clean", "-ffdx")

    assert status(scratch)["state"] == "parked_gate"
    assert (scratch.root / DOCUMENTS / parked.id / "journal.jsonl").is_file()
    approve_and_finish(scratch, scratch.root)
    assert (scratch.root / DOCUMENTS / "prd.md").is_file()


def test_a_deleted_data_folder_loses_nothing(scratch, parked):
    shutil.rmtree(trees().parent)

    approve_and_finish(scratch, scratch.root)


def test_a_moved_repository_takes_its_runs_along(scratch, parked):
    moved = scratch.root.rename(scratch.root.with_name("new name"))

    approve_and_finish(scratch, moved)

    assert list(trees().glob("*/*")) == []


def test_a_copied_repository_leaves_the_original_its_worktree(scratch, parked):
    copy = shutil.copytree(scratch.root, scratch.root.with_name("copy"), symlinks=True)

    approve_and_finish(scratch, copy)

    assert status(scratch)["state"] == "parked_gate"
    assert (parked.worktree / "loose.txt").exists()
    approve_and_finish(scratch, scratch.root)


def test_a_new_clone_at_the_same_path_leaves_an_old_worktree_alone(scratch, parked):
    old = scratch.root.rename(scratch.root.with_name("old"))
    subprocess.run(["git", "clone", "--quiet", old, scratch.root], check=True)
    scratch.write(f"{DOCUMENTS}/prd.md", "Another.\n")

    drive(scratch, "run", "--run-id", parked.id, to="parked_gate")

    assert scratch.run().worktree != parked.worktree
    approve_and_finish(scratch, old)


def test_commands_work_from_inside_the_worktree(scratch, parked):
    report = json.loads(scratch.cli("status", "feature", "--json", cwd=parked.worktree).stdout)

    assert report["state"] == "parked_gate"


def test_the_trees_can_be_put_elsewhere(scratch, tmp_path):
    scratch.git("config", "gauntlet.trees", str(tmp_path / "fast disk"))
    scratch.pipeline(shell("a"))

    drive(scratch, "run", to="done")

    assert scratch.run().worktree.is_relative_to(tmp_path.resolve() / "fast disk")


def test_node_does_not_find_the_checkouts_modules(scratch):
    need(shutil.which("node"), "node")
    scratch.write("node_modules/only-here/index.js", "")
    scratch.pipeline(shell("a", "! node -e \"require('only-here')\""))

    drive(scratch, "run", to="done")


def test_a_repository_that_git_crypt_has_unlocked_can_run(scratch):
    need(shutil.which("git-crypt"), "git-crypt")
    subprocess.run(["git-crypt", "init"], cwd=scratch.root, check=True, capture_output=True)
    scratch.write(".gitattributes", "*.secret filter=git-crypt diff=git-crypt\n")
    scratch.write("old.secret", "swordfish\n")
    scratch.pipeline(shell("make", "grep swordfish old.secret > new.secret"), commit())
    scratch.commit()

    drive(scratch, "run", to="done")
    drive(scratch, "finish", to="done")

    assert (scratch.root / "new.secret").read_text() == "swordfish\n"
    assert "GITCRYPT" in scratch.git("cat-file", "blob", "main:new.secret")


@pytest.mark.parametrize("worktree", ["kept", "deleted"])
def test_a_run_that_the_first_release_parked_goes_on(scratch, tmp_path, worktree):
    """The fixture has what 0.1.0 left in the checkout and in git. Never regenerate it."""
    stored = json.loads((Path(__file__).with_name("stored") / "format-1-parked.json").read_bytes())
    root, nested = tmp_path / "old", ".gauntlet/worktrees/feature/stored"

    def git(*args, **keys):
        subprocess.run(["git", "-C", root, *args], check=True, text=True, **keys)

    root.mkdir()
    git("init", "--quiet", "--initial-branch=main")
    git("config", "user.email", "tester@example.com")
    git("fast-import", "--quiet", input="".join(stored["history"]))
    git("reset", "--quiet", "--hard")
    git("worktree", "add", "--quiet", "--lock", nested, BRANCH)
    for name, lines in stored["files"].items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("".join(lines))
    if worktree == "deleted":
        shutil.rmtree(root / ".gauntlet/worktrees")
    else:
        config = root / ".gauntlet/config.yaml"
        had_its_set_up = {"worktree": {"setup": "false"}}
        config.write_text(json.dumps(json.loads(config.read_text()) | had_its_set_up))
    before = (root / DOCUMENTS / "stored/journal.jsonl").read_text()
    scratch.cli("tell", "feature", "Be brief.", cwd=root)

    approve_and_finish(scratch, root)

    assert '"Be brief."' in (root / DOCUMENTS / "stored/journal.jsonl").read_text()
    assert (root / DOCUMENTS / "stored").is_symlink()
    assert (root / ".git/gauntlet/runs/feature/stored/journal.jsonl").read_text().startswith(before)
    assert not (root / nested).exists()
