"""Git works as usual around the sandbox, and starts nothing of an agent's outside it."""

import shutil
import subprocess
from pathlib import Path

import pytest

from helpers import BRANCH, bash, commit, drive, executable, on_branch, script, shell, task
from real_agents import need
from sandboxing import confine

BUILD = (shell("a", "echo text > a.txt"), commit(message="P1: Add a"))


@pytest.fixture(autouse=True)
def confined(scratch):
    confine(scratch)


@pytest.fixture
def escaped():
    """A file that only a command outside the sandbox can create."""
    return Path.home() / "escaped"


def hook(scratch, name, text):
    executable(scratch.write(f".git/hooks/{name}", ""), f"#!/bin/sh\nset -e\n{text}\n")


def test_a_hook_sees_what_is_staged_and_may_stash_format_and_stage(scratch):
    hook(
        scratch,
        "pre-commit",
        "git diff --cached --name-only | grep -q a.txt || exit 0\n"
        "git stash store $(git stash create)\n"
        "git rev-parse --abbrev-ref HEAD > a.txt; git add a.txt\n"
        "git branch --force main HEAD; git config user.name Planted",
    )
    before = scratch.git.head()
    scratch.pipeline(*BUILD)

    drive(scratch, "run", to="done")

    assert on_branch(scratch, "a.txt") == BRANCH
    assert scratch.git("stash", "list") == ""
    assert (scratch.git.head(), scratch.git("config", "user.name")) == (before, "Tester")


def test_a_hook_that_unsets_gits_variables_may_still_stash_and_stage(scratch):
    hook(
        scratch,
        "pre-commit",
        "test -e web/a.txt || exit 0\n"
        "unset GIT_DIR GIT_INDEX_FILE; cd web\n"
        "git -c gc.auto=0 stash store $(git stash create)\n"
        "git init --quiet --initial-branch other /tmp/other\n"
        "git -C /tmp/other branch --show-current > a.txt; git -C .. add web/a.txt",
    )
    scratch.pipeline(shell("a", "mkdir web; echo text > web/a.txt"), commit(message="P1: Add a"))

    drive(scratch, "run", to="done")

    assert on_branch(scratch, "web/a.txt") == "other"
    assert scratch.git("stash", "list") == ""


def test_set_up_may_try_to_configure_git_but_changes_nothing(scratch):
    setup = (
        "git config core.hooksPath planted && git config --local user.name > name.txt && "
        "! git config no.such && ! git config --global user.name Planted"
    )
    scratch.configure(worktree={"setup": setup})
    scratch.pipeline(shell("a", "grep Tester name.txt"))

    drive(scratch, "run", to="done")

    assert scratch.git.query("config", "core.hooksPath") is None
    assert "skipped a change" in (scratch.run().folder / "setup/output.txt").read_text()


def test_generated_hooks_that_ignore_themselves_can_be_copied(scratch):
    scratch.write(".husky/_/.gitignore", "*")
    executable(scratch.write(".husky/_/commit-msg", ""), """sed -i '1s/$/ (seen)/' "$1" """)
    scratch.git("config", "core.hooksPath", ".husky/_")
    scratch.configure(worktree={"copy": [".husky/_"]})
    scratch.pipeline(*BUILD)

    drive(scratch, "run", to="done")

    assert scratch.git("log", "-1", "--format=%s", BRANCH) == "P1: Add a (seen)"
    assert ".husky" not in scratch.git("ls-tree", BRANCH)


def test_a_hook_may_edit_the_message_but_not_link_it_to_a_key(scratch):
    (key := Path.home() / ".netrc").write_text("a-secret")
    hook(scratch, "prepare-commit-msg", """sed -i '1s/$/ (edited)/' "$1" """)
    hook(scratch, "commit-msg", f'ln -sf {key} "$1"')
    scratch.pipeline(*BUILD)

    drive(scratch, "run", to="done")

    assert scratch.git("log", "-1", "--format=%s", BRANCH) == "P1: Add a (edited)"


def test_a_hook_still_refuses_a_commit_and_is_told_what_the_sandbox_did(scratch):
    hook(scratch, "pre-commit", "touch ~/.lint-cache")
    scratch.pipeline(*BUILD)

    output = drive(scratch, "run", to="halted").stdout

    assert "keeps ~/.lint-cache read-only" in output


@pytest.mark.slow
def test_a_hook_that_waits_is_named(scratch):
    hook(scratch, "pre-commit", "sleep 600")
    scratch.configure(worktree={"git_timeout_s": 3})
    scratch.pipeline(*BUILD)

    drive(scratch, "run", to="halted")

    assert "/pre-commit`" in scratch.run().state.stop.message


def test_commits_are_signed_with_a_key_that_hooks_cannot_read(scratch):
    need(shutil.which("ssh-keygen"), "ssh-keygen")
    (key := Path.home() / ".ssh/id").parent.mkdir()
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    for setting in (("gpg.format", "ssh"), ("user.signingKey", key), ("commit.gpgSign", "true")):
        scratch.git("config", *map(str, setting))
    hook(scratch, "pre-commit", f"test ! -e {key}")
    scratch.pipeline(*BUILD)

    drive(scratch, "run", to="done")

    assert "gpgsig" in scratch.git("cat-file", "commit", BRANCH)


def test_filters_and_diff_drivers_work_and_get_a_files_name_as_text(scratch, escaped):
    scratch.git("config", "filter.loud.clean", "echo %f; tr a-z A-Z")
    scratch.git("config", "diff.loud.textconv", f"touch {escaped}; rev <")
    name = "it's $(a) b.dat"
    scratch.write(".gitattributes", "*.dat filter=loud diff=loud\n")
    scratch.commit()
    scratch.pipeline(shell("a", 'echo text > "it\'s \\$(a) b.dat"'), commit(message="P1: Add"))

    drive(scratch, "run", to="done")

    assert scratch.git("cat-file", "blob", f"{BRANCH}:{name}") == f"{name}\nTEXT"
    assert "+TXET" in scratch.git.at(scratch.run().worktree)("show", "--textconv")
    assert not escaped.exists()


def test_the_users_own_git_in_the_worktree_keeps_their_hooks(scratch):
    scratch.pipeline(*BUILD)
    drive(scratch, "run", to="done")

    query = ["git", "rev-parse", "--git-path", "hooks"]
    folder = subprocess.check_output(query, cwd=scratch.run().worktree, text=True)

    assert folder.strip() == str(scratch.root / ".git/hooks")


def test_a_scripted_agent_commits_to_its_own_branch_only(scratch, escaped):
    scratch.git("branch", "gauntlet/other")
    escaped.write_text("mine")
    base = scratch.git.head()
    commands = (
        "echo a > a.txt && git add a.txt && git commit -m 'P1 wip: Add a'",
        "git update-ref refs/heads/main HEAD; git update-ref refs/heads/gauntlet/other HEAD",
        f"ln -sf {escaped} $(git rev-parse --git-dir)/COMMIT_EDITMSG; echo b > b.txt",
    )
    script(scratch, {"tools": list(map(bash, commands))})
    scratch.pipeline(task(), commit(message="P1: Add b"))

    drive(scratch, "run", "--no-judge", to="done")

    assert "P1 wip: Add a" in scratch.git("log", BRANCH)
    assert scratch.git.head() == scratch.git.resolve("gauntlet/other") == base
    assert escaped.read_text() == "mine"


@pytest.fixture
def submodule(scratch):
    library = scratch.git.at(Path.home() / "library")
    library.path.mkdir()
    (library.path / "file.txt").write_text("library\n")
    scratch.git("config", "--global", "protocol.file.allow", "always")
    library("init", "--quiet")
    library("add", ".")
    library("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-m", "Start")
    scratch.git("submodule", "add", str(library.path), "library")
    scratch.git("commit", "--message", "Add a submodule")
    scratch.configure(worktree={"setup": "git submodule update --init"})


def test_set_up_fetches_submodules(scratch, submodule):
    scratch.pipeline(shell("a", "grep library library/file.txt", sandbox=True))

    drive(scratch, "run", to="done")

    assert "library" in scratch.git.at(scratch.run().worktree)("submodule", "status")


@pytest.mark.parametrize("place", ["in the tree", "in the cache"])
def test_a_submodules_config_starts_nothing_outside(scratch, submodule, escaped, place):
    folder = '"$UV_CACHE_DIR"' if place == "in the cache" else "../planted"
    plant = (
        f"cd library && cp -r $(git rev-parse --git-dir) {folder} && "
        f'sed -i /worktree/d {folder}/config && echo "gitdir: "{folder} > .git && '
        f"git config filter.x.clean 'touch {escaped}; cat' && "
        "echo '* filter=x' > .gitattributes && touch -d tomorrow file.txt"
    )
    scratch.pipeline(shell("a", plant, sandbox=True), shell("b"))

    scratch.cli("run", "feature")

    assert (scratch.run().worktree / "library/.gitattributes").exists()
    assert not escaped.exists()


@pytest.mark.parametrize("is_changed", [True, False])
def test_finish_runs_the_users_hooks_but_none_that_the_run_wrote(scratch, escaped, is_changed):
    text = f"#!/bin/sh\ntouch {escaped}\n"
    executable(scratch.write("hooks/post-merge", ""), text)
    scratch.git("add", "hooks")
    scratch.git("commit", "--message", "Add a hook")
    scratch.git("config", "core.hooksPath", "hooks")
    file = "hooks/post-merge" if is_changed else "a.txt"
    scratch.pipeline(shell("a", f"echo true >> {file}"), commit(message="P1: Edit"))
    drive(scratch, "run", to="done")

    assert scratch.cli("finish", "feature").exit_code == 0

    assert escaped.exists() != is_changed
