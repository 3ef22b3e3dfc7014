"""`finish` and `clean` never harm the checkout, the base, or what a run has made."""

import re
from pathlib import Path

import pytest

from helpers import BRANCH, DOCUMENTS, assert_refused, commit, drive, on_base, shell

TESTS = shell("tests", "{{config.test_command}}")


def done(scratch, work="echo new > new.txt", *more):
    scratch.pipeline(shell("make", work), commit(), *more)
    drive(scratch, "run", to="done")


def refused(scratch, *fragments):
    """`finish` says no, and all is as it was."""

    def look():
        status = scratch.git("status", "--porcelain", "--ignored", "--untracked-files=all")
        return status, scratch.git("for-each-ref", "refs/heads", "refs/stash")

    before = look()
    assert_refused(scratch.cli("finish", "feature"), *fragments)
    assert look() == before
    assert scratch.run().worktree.is_dir()


@pytest.mark.parametrize(
    ("mine", "work"),
    [
        ("local.cfg", "echo theirs > local.cfg; git add --force local.cfg"),
        ("data/only-copy.csv", "ln -s /nowhere data"),
        ("data/only-copy.csv", "echo theirs > data"),
    ],
)
def test_an_ignored_file_of_the_persons_is_never_overwritten(scratch, mine, work):
    on_base(scratch, {".gitignore": "local.cfg\ndata/\n"})
    scratch.write(mine, "mine\n")
    done(scratch, work)

    refused(scratch, "without overwriting your " + Path(mine).parts[0])

    assert (scratch.root / mine).read_text() == "mine\n"


@pytest.mark.parametrize(
    ("key", "value"), [("merge.autoStash", "true"), ("branch.main.mergeOptions", "--autostash")]
)
def test_an_edit_in_the_way_is_never_stashed(scratch, key, value):
    done(scratch, "echo theirs > README.md")
    scratch.git("config", key, value)
    scratch.write("README.md", "Mine.\n")

    refused(scratch, "without overwriting your README.md")

    assert (scratch.root / "README.md").read_text() == "Mine.\n"


def test_ignored_files_that_the_run_made_are_kept_and_named_unless_they_are_a_tools(scratch):
    ignored = ".env notes/ __pycache__/ ready target/ .claude/ .cc-writes/"
    on_base(scratch, {".gitignore": "\n".join(ignored.split()), "api/Cargo.toml": "", "ml/a": ""})
    scratch.write(".env", "A=1\n")
    scratch.configure(worktree={"copy": [".env"], "setup": "mkdir notes; touch ready"})
    folders = "notes __pycache__ api/target ml/target .claude/.cc-writes .cc-writes"
    done(scratch, f"for f in {folders}; do mkdir -p $f; touch $f/a new; done; echo B=2 >> .env")

    said = drive(scratch, "finish", to="done").stdout

    folder, names = re.search(r"files that git ignores are kept in (\S+): (.*)", said).groups()
    assert names == ".env, ml/target, notes"
    assert Path(folder, ".env").read_text() == "A=1\nB=2\n"
    assert Path(folder, "notes/a").exists()


@pytest.mark.parametrize(
    ("start", "end"),
    [
        (("rebase", "--exec=false", "HEAD~1"), ("rebase", "--abort")),
        (("bisect", "start", "HEAD", "HEAD~2"), ("bisect", "reset")),
        (("revert", "--no-commit", "HEAD"), ("revert", "--abort")),
    ],
)
def test_finish_waits_for_work_that_the_person_has_under_way(scratch, start, end):
    for name in "ab":
        on_base(scratch, {name: name})
    done(scratch)
    scratch.git.query(*start)

    refused(scratch, f"a {start[0]} of main is under way")

    scratch.git(*end)
    drive(scratch, "finish", to="done")
    assert (scratch.root / "new.txt").exists()


@pytest.mark.parametrize("steps", [[TESTS], []])
def test_a_merge_that_fails_the_tests_does_not_land(scratch, steps):
    on_base(scratch, {"lib.sh": "greet() { true; }\n"})
    scratch.configure(test_command="sh -e use.sh")
    done(scratch, "echo '. ./lib.sh; greet' > use.sh", *steps)
    on_base(scratch, {"lib.sh": "welcome() { true; }\n"})

    refused(scratch, "main is left as it was", "exited 127", "gauntlet sync feature", "--no-test")

    drive(scratch, "finish", "--no-test", to="done")
    assert (scratch.root / "use.sh").exists()


@pytest.mark.parametrize("moves", [False, True])
def test_the_merge_is_tested_in_the_scratch_tree_only_if_the_base_has_moved(
    scratch, tmp_path, moves
):
    scratch.configure(test_command=f"echo $PWD $(ls) >> {tmp_path}/tested")
    done(scratch, "touch new.txt", TESTS)
    worktree = scratch.run().worktree
    if moves:
        on_base(scratch, {"other.txt": ""})

    drive(scratch, "finish", to="done")

    _, *again = (tmp_path / "tested").read_text().splitlines()
    assert again == [f"{worktree}.scratch README.md new.txt other.txt"] * moves


def test_a_base_that_moves_during_the_tests_is_not_overrun(scratch):
    scratch.configure(test_command=f"git -C {scratch.root} reset --quiet --hard HEAD~1")
    done(scratch)
    on_base(scratch, {"regretted.txt": ""})

    assert_refused(scratch.cli("finish", "feature"), "main moved while the merge was being made")

    assert not (scratch.root / "regretted.txt").exists()


@pytest.mark.parametrize("goes_on", [False, True])
def test_a_commit_that_the_person_dropped_stays_dropped(scratch, goes_on):
    on_base(scratch, {"password.txt": "swordfish\n"})
    dropped = scratch.git.head()
    done(scratch)
    tip = scratch.git.resolve(BRANCH)
    scratch.git("reset", "--hard", "HEAD~1")
    if goes_on:
        on_base(scratch, {"other.txt": ""})

    assert "lands as one commit" in drive(scratch, "finish", to="done").stdout

    assert (scratch.root / "new.txt").exists()
    assert not (scratch.root / "password.txt").exists()
    assert dropped not in scratch.git("rev-list", "main")
    assert scratch.git.resolve(scratch.run().state.closed.backup) == tip


def test_two_runs_that_finish_at_once_both_land(scratch, tmp_path):
    scratch.configure(test_command="sleep 1")
    scratch.pipeline(shell("make", "touch made-in-$GAUNTLET_RUN_ID"), commit())
    scratch.write(".gauntlet/runs/other/prd.md", "Another.\n")
    slugs = ("feature", "other")
    for slug in slugs:
        scratch.cli("run", slug, "--run-id", slug)
    on_base(scratch, {"other.txt": ""})

    racing = [scratch.spawn("finish", slug) for slug in slugs]

    assert [process.wait() for process in racing] == [0, 0]
    assert len(list(scratch.root.glob("made-in-*"))) == 2
    assert scratch.git("status", "--porcelain", "--untracked-files=no") == ""


@pytest.mark.parametrize(
    ("verb", "since"),
    [("clean", {}), ("clean", {"new.txt": "changed again\n"}), ("finish", {"other.txt": ""})],
)
def test_a_branch_that_was_squashed_into_the_base_counts_as_merged(scratch, verb, since):
    done(scratch)
    (scratch.root / DOCUMENTS / "prd.md").unlink()
    scratch.git("merge", "--squash", BRANCH)
    scratch.git("commit", "--message", "The pull request")
    if since:
        on_base(scratch, since)
    before = scratch.git.head()

    drive(scratch, verb, to="done")

    assert (scratch.git.head(), scratch.git.resolve(BRANCH)) == (before, None)


def test_a_squash_that_was_reverted_is_not_merged(scratch):
    done(scratch)
    (scratch.root / DOCUMENTS / "prd.md").unlink()
    scratch.git("merge", "--squash", BRANCH)
    scratch.git("commit", "--message", "The pull request")
    scratch.git("revert", "--no-edit", "HEAD")

    assert_refused(scratch.cli("clean", "feature"), "is not merged")
    drive(scratch, "finish", to="done")

    assert (scratch.root / "new.txt").exists()


def test_a_dropped_commit_that_was_merged_into_the_run_by_hand_stays_dropped(scratch):
    done(scratch)
    on_base(scratch, {"password.txt": "swordfish\n"})
    scratch.git("-C", str(scratch.run().worktree), "merge", "--no-edit", "main")
    scratch.git("reset", "--hard", "HEAD~1")

    drive(scratch, "finish", to="done")

    assert "password.txt" not in scratch.git("log", "--name-only", "main")
    assert (scratch.root / "new.txt").exists()


def test_a_document_that_is_edited_during_the_tests_is_not_overwritten(scratch):
    prd = scratch.root / DOCUMENTS / "prd.md"
    scratch.configure(test_command=f"grep Later {prd} || echo Later. >> {prd}")
    done(scratch)
    on_base(scratch, {"other.txt": ""})

    assert_refused(scratch.cli("finish", "feature"), "a document was edited", "try again")
    drive(scratch, "finish", to="done")

    assert scratch.git("show", f"main:{DOCUMENTS}/prd.md").endswith("Later.")


def test_a_refusal_leaves_a_staged_document_staged(scratch):
    done(scratch)
    scratch.git("add", f"{DOCUMENTS}/prd.md")
    scratch.write("new.txt", "mine\n")

    refused(scratch, "without overwriting your new.txt")


def test_a_link_into_the_checkout_never_lands_whoever_committed_it(scratch):
    done(scratch)
    (scratch.run().worktree / "data").symlink_to(scratch.root / "data")
    for command in (("add", "data"), ("commit", "--message", "Link")):
        scratch.git("-C", str(scratch.run().worktree), *command)

    assert scratch.cli("finish", "feature", cwd=scratch.run().worktree).exit_code == 0

    assert "data" not in scratch.git("ls-tree", "main")


def test_clean_accepts_a_branch_that_only_the_bases_upstream_has(scratch):
    done(scratch)
    scratch.git("branch", "published", BRANCH)
    scratch.git("branch", "--set-upstream-to=published")

    drive(scratch, "clean", to="done")

    assert scratch.git.resolve(BRANCH) is None


def test_the_start_names_files_that_the_prd_refers_to_and_agents_cannot_see(scratch):
    on_base(scratch, {".gitignore": ".env\nsamples/\n", "api.md": "", "seen.md": "", "docs/a": ""})
    for name in (
        "api.md",
        "design/new page.png",
        "design/flow.svg",
        "docs/b",
        "samples/a.csv",
        ".env",
    ):
        scratch.write(name, "Not committed.\n")
    scratch.configure(worktree={"copy": [".env"]})
    prd = """
        Follow [the page](design/new%20page.png), flow.svg and `api.md`, and read samples/a.csv.
        See seen.md, docs/ and .env, and make future.py. Never touch /etc/hosts or ../home.
    """
    scratch.write(f"{DOCUMENTS}/prd.md", prd)
    scratch.pipeline(shell("a"))

    said = drive(scratch, "run", to="done").stdout

    unseen = "api.md, design/flow.svg, design/new page.png, docs/b, samples/a.csv"
    assert f"prd.md refers to {unseen}, which agents will not see" in said
