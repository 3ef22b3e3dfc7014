"""The scratch tree is a real working tree with a real set-up, which git resets between uses."""

import shutil
import subprocess
from pathlib import Path

import attrs
import pytest

import gauntlet
from helpers import commit, drive, gate, shell, step_file, trees


@attrs.frozen(kw_only=True)
class InScratch(gauntlet.Step):
    run: str
    at_once: int = 1

    def execute(self, ctx):
        def attempt():
            with ctx.copy("test") as copy:
                return ctx.spawn(self.run, inside=copy)

        for result in ctx.concurrently([attempt] * self.at_once, self.at_once):
            if result.exit_code != 0:
                raise gauntlet.Fail("it failed", details=result.tail)
        return gauntlet.Done("it passed")


class Plugin:
    @gauntlet.hookimpl
    def gauntlet_step_types(self):
        return {"in_scratch": InScratch}


@pytest.fixture(autouse=True)
def plugin(scratch):
    scratch.plugins["in_scratch"] = Plugin()


def in_scratch(name, run, **keys):
    return {"id": name, "type": "in_scratch", "run": f"set -ex; {run}", **keys}


def ignore(scratch, *patterns):
    scratch.write(".gitignore", "\n".join(patterns) + "\n")
    scratch.git("add", ".gitignore")
    scratch.git("commit", "--message", "Ignore files")


def test_it_holds_uncommitted_work_and_no_ignored_stray(scratch):
    ignore(scratch, "hidden/")
    scratch.pipeline(
        shell("work", "echo new > new.txt; rm README.md; mkdir hidden; touch hidden/source"),
        in_scratch("see", "grep new new.txt; test ! -e README.md; test ! -e hidden"),
    )

    drive(scratch, "run", to="done")


@pytest.mark.parametrize(
    "mess",
    [
        "echo x >> README.md; touch stray ignored; mkdir empty",
        "git rm README.md; git commit -m Mess",
        "git init nested; touch nested/file",
        "mkdir -p cache/module; touch cache/module/file; chmod -R a-w cache",
        "touch $(git rev-parse --git-path index.lock)",
        "echo broken > $(git rev-parse --git-path index)",
        "rm -rf .git; git init",
    ],
)
def test_each_use_starts_clean_with_what_set_up_made(scratch, mess):
    ignore(scratch, "ignored", "deps/")
    scratch.configure(worktree={"setup": "mkdir deps logs; pwd > deps/home"})
    listing = 'ls -A . logs; cat README.md; test "$(cat deps/home)" = "$PWD"; git status --short'
    scratch.pipeline(
        in_scratch("before", listing), in_scratch("mess", mess), in_scratch("after", listing)
    )

    drive(scratch, "run", to="done")

    before, after = (step_file(scratch, f"{name}/output.txt") for name in ("before", "after"))
    assert sorted(after.splitlines()) == sorted(before.splitlines())


def test_set_up_runs_once_in_each_tree(scratch, tmp_path):
    scratch.configure(worktree={"setup": f"pwd >> {tmp_path}/set-ups"})
    steps = [in_scratch("a", "true"), shell("edit", "touch new"), gate(), in_scratch("b", "true")]
    scratch.pipeline(*steps)

    drive(scratch, "run", to="parked_gate")
    drive(scratch, "approve", to="done")

    worktree = scratch.run().worktree
    assert (tmp_path / "set-ups").read_text().split() == [str(worktree), f"{worktree}.scratch"]


def test_packages_that_a_step_installed_are_lent_and_workspace_links_lead_inside(scratch):
    ignore(scratch, "node_modules/")
    install = """
        mkdir -p own node_modules/@team node_modules/left-pad
        echo theirs > node_modules/left-pad/index.js
        echo ours > own/index.js
        ln -s ../../own node_modules/@team/own
    """
    see = "grep theirs node_modules/left-pad/index.js; grep edited node_modules/@team/own/index.js"
    scratch.pipeline(
        shell("install", install), in_scratch("a", f"echo edited > own/index.js; {see}")
    )

    drive(scratch, "run", to="done")

    assert (scratch.run().worktree / "own/index.js").read_text() == "ours\n"


def test_the_repositorys_own_excludes_hold(scratch):
    scratch.write(".git/info/exclude", "*.local\n")
    scratch.pipeline(in_scratch("a", 'touch a.local; test -z "$(git status --short)"'))

    drive(scratch, "run", to="done")


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none"])
def test_git_works_in_a_shallow_or_partial_clone(scratch, tmp_path, option):
    scratch.pipeline(shell("edit", "echo x >> README.md"), commit(), in_scratch("a", "git log -p"))
    scratch.write("README.md", "Second.\n")
    scratch.commit()
    scratch.git("config", "uploadpack.allowFilter", "true")
    clone = tmp_path / "clone"
    subprocess.run(["git", "clone", "--quiet", option, scratch.root.as_uri(), clone], check=True)

    for verb in ("run", "finish"):
        result = scratch.cli(verb, "feature", cwd=clone)
        assert result.exit_code == 0, result.stdout + result.stderr

    assert (clone / "README.md").read_text() == "Second.\nx\n"


def test_uses_that_overlap_get_a_tree_each_and_all_go_with_the_run(scratch, tmp_path):
    meet = f'touch "{tmp_path}/met$(basename "$PWD")"'
    wait = f"until [ $(ls {tmp_path}/met* | wc -l) = 2 ]; do sleep 0.02; done"
    scratch.pipeline(in_scratch("both", f"{meet}; {wait}", at_once=2, timeout_s=60))

    drive(scratch, "run", to="done")
    drive(scratch, "finish", to="done")

    assert list(trees().glob("*")) == []
    assert scratch.git("worktree", "list").count("\n") == 0


def test_a_copy_of_the_repository_leaves_the_scratch_tree_to_the_original(scratch):
    scratch.pipeline(in_scratch("a", "true"), gate(), in_scratch("b", "true"))
    drive(scratch, "run", to="parked_gate")
    copy = shutil.copytree(scratch.root, scratch.root.with_name("copy"), symlinks=True)

    for verb in ("approve", "finish"):
        assert scratch.cli(verb, "feature", cwd=copy).exit_code == 0

    assert Path(f"{scratch.run().worktree}.scratch/README.md").exists()
    assert list(copy.glob(".git/worktrees/*")) == []
