"""`worktree.setup` runs whenever it is due, and what it makes is no part of the work."""

import os
import re
import shutil

import pytest

from helpers import (
    BRANCH,
    SLUG,
    bash,
    calls,
    commit,
    cycle,
    drive,
    gate,
    on_base,
    on_branch,
    script,
    shell,
    status,
    subjects,
    task,
    write,
)


def added(scratch):
    names = scratch.git("diff", "--name-only", f"main...{BRANCH}").splitlines()
    return [name for name in names if not name.startswith(".gauntlet")]


@pytest.mark.parametrize(
    ("changed", "keys", "again"),
    [
        ("uv.lock", {}, True),
        ("api/requirements/dev.txt", {}, True),
        ("install.sh", {}, True),
        ("source.py", {}, False),
        ("deps.edn", {"setup_inputs": ["**/*.edn"]}, True),
        ("package.json", {"setup_inputs": []}, False),
    ],
)
def test_it_runs_again_when_what_it_reads_has_changed(scratch, tmp_path, changed, keys, again):
    count = tmp_path / "count"
    on_base(scratch, {"install.sh": f"mkdir node_modules logs && echo ran >> {count}\n"})
    scratch.configure(worktree={"setup": "sh install.sh", **keys})
    edit = f"mkdir -p $(dirname {changed}); echo >> {changed}"
    scratch.pipeline(shell("edit", edit), shell("tests"), commit(), shell("again"))

    drive(scratch, "run", to="done")

    assert count.read_text().split() == ["ran"] * (1 + again)
    assert added(scratch) == [changed]


def test_it_runs_again_when_the_command_changes_or_its_packages_are_gone(scratch):
    scratch.configure(worktree={"setup": "mkdir node_modules"})
    see = shell("see", "test -e node_modules/new")
    scratch.pipeline(gate(), shell("wipe", "rm node_modules/new; rmdir node_modules"), see)
    drive(scratch, "run", to="parked_gate")
    scratch.configure(worktree={"setup": "mkdir node_modules; touch node_modules/new"})

    drive(scratch, "approve", to="done")


def test_run_and_status_say_that_it_is_running(scratch, tmp_path):
    os.mkfifo(release := tmp_path / "release")
    scratch.configure(worktree={"setup": f"cat {release}"})
    scratch.pipeline(gate())

    driver = scratch.spawn("run", SLUG)
    with release.open("w"):
        during = scratch.cli("status", SLUG).stdout
    said = driver.communicate()[0]

    assert re.search(r"Set-up has been running for .*: `cat .*setup/output.txt", during)
    assert re.search(rf"Worktree: .*/trees/.*/{scratch.run().id}\n", during)
    assert re.search(r"set-up  in the worktree: `cat .*\n +set-up ended after", said)
    assert status(scratch)["advice"] == []


def test_a_manifest_that_breaks_it_goes_back_to_the_builder_and_an_outage_does_not(scratch):
    on_base(scratch, {"package.json": "{}\n"})
    script(
        scratch,
        {"times": 1, "tools": [write("package.json", "typo\n")]},
        {"tools": [write("package.json", "fixed\n")]},
    )
    offline = "if grep fixed package.json; then echo getaddrinfo EAI_AGAIN; false; fi"
    scratch.configure(worktree={"setup": f"! grep typo package.json && {offline}"})
    scratch.pipeline(task(), shell("tests", on_fail={"route_to": "work", "max_retries": 2}))

    result = drive(scratch, "run", to="halted")

    assert "worktree.setup exited 1 after changes to package.json" in result.stdout
    assert "worktree.setup exited 1; check the network and resume" in result.stdout
    scratch.configure(worktree={"setup": "true"})
    drive(scratch, "resume", to="done")
    assert (on_branch(scratch, "package.json"), len(calls(scratch))) == ("fixed", 2)


def test_a_fixers_manifest_is_locked_before_its_commit_even_by_a_first_lock_file(scratch):
    on_base(scratch, {"go.mod": ""})
    finding = {"id": "F1", "severity": "major", "location": "a.txt:1", "claim": "Use a library."}
    review = {"findings": [finding | {"evidence": "See it."}], "summary": "One."}
    triage = {"reasoning": "Yes.", "verdict": "legitimate", "action": "fix_now"}
    resolved = {"finding_id": "F1", "verdict": "resolved", "notes": "It does."}
    script(
        scratch,
        {"step": "work", "prompt": "add it to the manifest", "tools": [write("a.txt")]},
        {"call": "r1-review*", "reply": review},
        {"call": "r1-triage*", "reply": triage | {"confidence": "high"}},
        {"call": "r1-fix", "tools": [write("go.mod", "require library\n")]},
        {"call": "r1-confirm", "reply": {"verdicts": [resolved], "summary": "Done."}},
    )
    lock = "cp go.mod go.sum; touch litter"
    scratch.configure(worktree={"setup": "test ! -s go.mod || cmp go.mod go.sum", "lock": lock})
    scratch.pipeline(task(), commit(), cycle())

    drive(scratch, "run", "--no-judge", to="done")

    assert "Address review" in subjects(scratch)[-1]
    assert scratch.git("show", "--format=", "--name-only", BRANCH).split() == ["go.mod", "go.sum"]


@pytest.mark.parametrize("by_agent", ["true", "git add --all; git commit -m Everything"])
def test_a_link_to_the_checkouts_folder_is_never_committed(scratch, by_agent):
    on_base(scratch, {".gitignore": "data/\n"})
    scratch.write("data/only-copy.csv", "1,2\n")
    scratch.configure(worktree={"setup": f"ln -s {scratch.root}/data data"})
    script(scratch, {"tools": [write("package.json", "{}\n"), bash(by_agent)]})
    scratch.pipeline(task(), shell("tests", "cat data/only-copy.csv"))

    drive(scratch, "run", "--no-judge", to="done")
    assert added(scratch) == ["package.json"]
    drive(scratch, "finish", to="done")

    assert [path.name for path in (scratch.root / "data").iterdir()] == ["only-copy.csv"]
    assert not (scratch.root / "data").is_symlink()


def test_running_it_again_spares_what_a_step_has_edited(scratch):
    on_base(scratch, {".gitignore": ".env\ndata/\n"})
    for name in (".env", "data/old.csv"):
        scratch.write(name, "old\n")
    scratch.configure(worktree={"copy": [".env", "data"], "setup": "true"})
    scratch.pipeline(
        shell("work", "echo new >> .env; touch data/new.csv requirements.txt"),
        shell("see", "grep new .env && cat data/old.csv data/new.csv"),
    )

    drive(scratch, "run", to="done")


@pytest.mark.parametrize("made", ["made", "vendor"])
def test_a_file_that_it_made_becomes_work_once_it_is_edited(scratch, made):
    scratch.configure(worktree={"setup": f"mkdir {made}; cd {made}; touch edited 'left [alone]'"})
    scratch.pipeline(shell("work", f"echo x > {made}/edited; touch {made}/new"), commit())

    drive(scratch, "run", to="done")

    assert added(scratch) == [f"{made}/edited", f"{made}/new"]


def test_the_users_own_ignore_file_still_holds(scratch, tmp_path):
    (tmp_path / "ignore").write_text("*.swp")
    scratch.git("config", "core.excludesFile", str(tmp_path / "ignore"))
    scratch.configure(worktree={"setup": "touch made"})
    scratch.pipeline(shell("work", "touch a.txt a.swp"), commit())

    drive(scratch, "run", to="done")

    assert added(scratch) == ["a.txt"]


@pytest.mark.parametrize(
    "afterwards",
    [
        "true",
        "git -C app remote add origin ../nowhere",
        "git add --all",
        "git add --all; git commit -m Scaffold",
        "git -c protocol.file.allow=always submodule add ./app app",
        "git init app/inner; touch app/inner/file",
    ],
)
def test_code_that_a_scaffolder_committed_to_a_repository_of_its_own_lands(scratch, afterwards):
    scaffold = """
        git init app; echo code > app/main.py
        git -C app add --all; git -C app -c user.name=A -c user.email=a@example.com commit -m First
    """
    scratch.pipeline(shell("scaffold", scaffold + afterwards), commit())

    assert "had been made a repository of its own" in drive(scratch, "run", to="done").stdout
    drive(scratch, "finish", to="done")

    assert (scratch.root / "app/main.py").read_text() == "code\n"
    assert "160000" not in scratch.git("ls-files", "--stage")


def test_scaffolded_code_outlives_the_worktree_of_a_step_that_failed(scratch):
    scaffold = """
        test -e app/main.py && exit
        git init app; echo code > app/main.py; git -C app add --all
        git -C app -c user.name=A -c user.email=a@example.com commit -m First; false
    """
    scratch.pipeline(shell("scaffold", scaffold), commit())
    drive(scratch, "run", to="failed")
    shutil.rmtree(scratch.run().worktree)

    drive(scratch, "resume", to="done")

    assert on_branch(scratch, "app/main.py") == "code"
