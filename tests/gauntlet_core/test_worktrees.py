import shutil

import pytest

from helpers import BRANCH, DOCUMENTS, assert_refused, commit, drive, gate, shell, status, subjects


def build(scratch, *more):
    scratch.pipeline(shell("make", "echo new > new.txt"), commit(), *more)


def test_a_dirty_checkout_is_left_as_it_is(scratch):
    build(scratch)
    scratch.write("README.md", "Staged.\n")
    scratch.git("add", "README.md")
    scratch.write("README.md", "Unstaged.\n")
    before = scratch.git("status", "--porcelain")

    drive(scratch, "run", to="done")

    assert (scratch.git.branch(), scratch.git("status", "--porcelain")) == ("main", before)
    assert not scratch.run().worktree.is_relative_to(scratch.root)


def test_two_slugs_run_side_by_side_and_finish_in_turn(scratch):
    scratch.pipeline(shell("make", "touch made-in-$GAUNTLET_RUN_ID"), commit(), gate())
    scratch.write(".gauntlet/runs/other/prd.md", "Another.\n")
    for slug in ("feature", "other"):
        scratch.cli("run", slug, "--run-id", slug)

    for slug in ("feature", "other"):
        assert [scratch.cli(verb, slug).exit_code for verb in ("approve", "finish")] == [0, 0]

    assert {path.name for path in scratch.root.glob("made-*")} == {
        "made-in-feature",
        "made-in-other",
    }


def test_finish_merges_and_clears_away(scratch):
    build(scratch)
    drive(scratch, "run", to="done")
    scratch.write("README.md", "An edit that has nothing to do with the run.\n")

    drive(scratch, "finish", to="done")

    run = scratch.run()
    merge = f"Merge {BRANCH} into main (gauntlet finish feature, run {run.id})"
    assert scratch.git("log", "-1", "--format=%s") == merge
    assert (scratch.root / "new.txt").exists()
    assert scratch.git("status", "--porcelain", "--untracked-files=no") == " M README.md"
    assert not run.worktree.exists()
    assert not scratch.git.resolve(BRANCH)
    assert (scratch.root / DOCUMENTS / "PR.md").exists()
    assert_refused(scratch.cli("finish", "feature"), "nothing left to do")


def test_finish_works_from_another_branch_without_switching(scratch):
    build(scratch)
    drive(scratch, "run", to="done")
    scratch.git("switch", "--create", "elsewhere")

    drive(scratch, "finish", to="done")

    assert scratch.git("show", "main:new.txt") == "new"
    assert (scratch.git.branch(), (scratch.root / "new.txt").exists()) == ("elsewhere", False)
    scratch.git("switch", "main")


@pytest.mark.parametrize(
    ("committed", "complaint"), [(True, "conflicts"), (False, "without overwriting")]
)
def test_a_finish_that_would_collide_is_refused_and_loses_nothing(scratch, committed, complaint):
    build(scratch)
    drive(scratch, "run", to="done")
    scratch.write("new.txt", "mine\n")
    if committed:
        scratch.git("add", "new.txt")
        scratch.git("commit", "-m", "Mine")
    before = scratch.git("status", "--porcelain"), scratch.git.head()

    assert_refused(scratch.cli("finish", "feature"), complaint, "new.txt")

    assert (scratch.git("status", "--porcelain"), scratch.git.head()) == before
    assert (scratch.root / "new.txt").read_text() == "mine\n"


def test_a_done_run_says_how_to_land_the_work_only_until_it_has_landed(scratch):
    build(scratch)

    done = drive(scratch, "run", to="done").stdout
    finished = drive(scratch, "finish", to="done").stdout

    assert "A draft of its pull request" in done
    assert "# removes the worktree and the branch, without merging" in done
    assert "merged into main" in finished
    assert "pull request" not in finished


def test_clean_needs_force_for_unmerged_work_and_keeps_a_backup(scratch):
    build(scratch)
    drive(scratch, "run", to="done")
    tip = scratch.git.resolve(BRANCH)
    assert_refused(scratch.cli("clean", "feature"), "is not merged", "--force")

    drive(scratch, "clean", "--force", to="done")

    assert scratch.git.resolve(scratch.run().state.closed.backup) == tip
    assert scratch.git("worktree", "list").count("\n") == 0


def test_a_vanished_worktree_is_rebuilt_with_its_loose_work(scratch):
    build(
        scratch, shell("loose", "echo x > loose.txt"), gate(), shell("see", "cat new.txt loose.txt")
    )
    drive(scratch, "run", to="parked_gate")
    shutil.rmtree(scratch.run().worktree)
    assert status(scratch)["worktree"]["present"] is False

    assert "was rebuilt" in drive(scratch, "approve", to="done").stdout


def test_a_worktree_gets_the_files_and_the_set_up_that_the_config_names(scratch):
    scratch.write(".gitignore", ".env\nready\n")
    scratch.commit()
    scratch.write(".env", "A=1\n")
    scratch.configure(worktree={"copy": [".env"], "setup": "cat .env >> ready"})
    scratch.pipeline(gate(), shell("see", 'test "$(cat ready)" = A=1'))

    drive(scratch, "run", to="parked_gate")
    drive(scratch, "approve", to="done")


def test_a_failed_set_up_halts_and_can_be_mended(scratch):
    scratch.configure(worktree={"setup": "echo no network; false"})
    scratch.pipeline(shell("a"))
    assert "no network" in drive(scratch, "run", to="halted").stdout
    assert "no network" in scratch.cli("logs", "feature").stdout

    scratch.configure(worktree={"setup": "true"})

    drive(scratch, "resume", to="done")


@pytest.mark.parametrize(
    ("git_command", "config", "complaint"),
    [
        (("switch", "--detach"), {"base_branch": "current"}, "HEAD is detached"),
        (("switch", "--orphan", "empty"), {"base_branch": "current"}, "no commit to start from"),
        (("status",), {"base_branch": "trunk"}, "there is no branch 'trunk'"),
        (("branch", "gauntlet"), {}, f"the branch gauntlet leaves no room for {BRANCH}"),
        (("branch", BRANCH), {}, f"the branch {BRANCH} exists"),
    ],
)
def test_a_repository_that_cannot_take_a_run_is_told_why(scratch, git_command, config, complaint):
    build(scratch)
    scratch.git(*git_command)
    scratch.configure(**config)

    assert_refused(scratch.cli("run", "feature"), complaint)
    assert not list((scratch.root / DOCUMENTS).glob("run-*"))


@pytest.mark.parametrize("transfer", [shutil.move, shutil.copytree])
def test_a_repository_that_was_moved_or_copied_goes_on_by_itself(scratch, tmp_path, transfer):
    scratch.pipeline(gate(), shell("make", "echo new > new.txt"), commit())
    drive(scratch, "run", to="parked_gate")
    there = tmp_path / "there"
    transfer(scratch.root, there)

    codes = [scratch.cli(verb, "feature", cwd=there).exit_code for verb in ("approve", "finish")]

    assert (codes, (there / "new.txt").exists()) == ([0, 0], True)
    assert not scratch.root.exists() or subjects(scratch) == []


def test_a_nested_repository_does_not_block_clearing_away(scratch):
    scratch.pipeline(shell("litter", "git init -q fixture; echo x > loose.txt; false"))
    drive(scratch, "run", to="failed")
    drive(scratch, "abort", to="aborted")

    assert "uncommitted work is saved" in drive(scratch, "clean", "--force", to="aborted").stdout


def test_documents_that_were_committed_on_the_base_mid_run_do_not_conflict(scratch):
    build(scratch, gate())
    drive(scratch, "run", to="parked_gate")
    scratch.commit("Commit everything")
    scratch.write(f"{DOCUMENTS}/prd.md", "A better PRD.\n")
    drive(scratch, "approve", to="done")

    drive(scratch, "finish", to="done")

    assert scratch.git("show", f"main:{DOCUMENTS}/prd.md") == "A better PRD."


def install_hook(scratch, name, body):
    scratch.write(f".git/hooks/{name}", f"#!/bin/sh\n{body}\n").chmod(0o755)


def test_a_hook_that_mends_files_is_given_a_second_try(scratch):
    install_hook(
        scratch, "pre-commit", "grep -qs new new.txt || exit 0; echo tidy > new.txt; false"
    )
    build(scratch)

    drive(scratch, "run", to="done")

    assert scratch.git("show", f"{BRANCH}:new.txt") == "tidy"


def test_hooks_run_after_the_set_up_and_can_be_switched_off(scratch):
    install_hook(scratch, "commit-msg", 'test -e "$HOME/ready" && echo use feat: or fix:; false')
    scratch.configure(worktree={"setup": 'touch "$HOME/ready"'})
    build(scratch)
    stopped = drive(scratch, "run", to="halted").stdout
    assert "use feat: or fix:" in stopped
    assert "hooks: false" in stopped

    scratch.configure(worktree={"hooks": False})

    drive(scratch, "resume", to="done")
    first = scratch.git("log", "--reverse", "--format=%an: %s", f"main..{BRANCH}").splitlines()[0]
    assert first == "Tester: PRD: Author prd.md"


def test_hooks_and_submodules_that_a_worktree_lacks_are_named(scratch):
    scratch.git("-c", "protocol.file.allow=always", "submodule", "add", str(scratch.root), "lib")
    scratch.commit()
    scratch.write(".husky/_/pre-commit", "")
    scratch.git("config", "core.hooksPath", ".husky/_")
    build(scratch)

    result = drive(scratch, "run", to="done")

    assert "the git hooks in .husky/_ will not run" in result.stdout
    assert "submodules are empty" in result.stdout
