"""What a trial's repository holds, and what `validate` says of cases."""

import shutil

import pytest

from evaluating import HAS_FILE, counts, evaluate, kept, simple_case, work, write_case
from gauntlet import Git
from helpers import script
from real_agents import need

LOCAL_SUBMODULES = ("-c", "protocol.file.allow=always")


def library(folder, name, *, inside=None):
    git = Git(folder / name)
    git.path.mkdir()
    git("init", "--quiet")
    (git.path / f"{name}.txt").write_text(f"{name}\n")
    if inside:
        git(*LOCAL_SUBMODULES, "submodule", "add", str(inside), "inner")
    git("add", "--all")
    git("-c", "user.name=Tester", "-c", "user.email=tester@example.com", "commit", "-m", "Start")
    return git.path


@pytest.mark.parametrize("by_url", [False, True], ids=["this repository", "a URL"])
def test_a_trial_has_submodules_and_lfs_files(scratch, tmp_path, by_url):
    need(shutil.which("git-lfs"), "git-lfs")
    outer = library(tmp_path, "outer", inside=library(tmp_path, "deep"))
    scratch.git("config", "--global", "protocol.file.allow", "always")
    scratch.git("submodule", "add", str(outer), "lib/outer")
    scratch.git("submodule", "update", "--init", "--recursive")
    scratch.git("lfs", "install", "--skip-repo")
    scratch.git("lfs", "track", "*.dat")
    scratch.write("data/big one.dat", "the real content\n")
    scratch.commit()
    assert "oid sha256" in scratch.git("show", "HEAD:data/big one.dat")
    script(scratch, work())
    files = "lib/outer/outer.txt lib/outer/inner/deep.txt"
    check = {"id": "whole", "check": f"cat {files} && grep 'real content' data/*.dat"}
    repo = scratch.root.as_uri() if by_url else "."
    write_case(scratch, check, presets=[{"id": "base", "repo": repo}])

    evaluate(scratch)

    assert counts(scratch) == {"base": (1, 1, 1)}
    assert kept(scratch, "diff.patch").count("diff --git") == 1


def test_a_submodule_that_was_never_fetched_is_named(scratch, tmp_path, caplog):
    scratch.git(*LOCAL_SUBMODULES, "submodule", "add", str(library(tmp_path, "lib")), "lib")
    scratch.commit()
    scratch.git("submodule", "deinit", "--force", "lib")
    simple_case(scratch)

    evaluate(scratch)

    assert "the submodule lib stays empty in trials" in caplog.text


def test_validate_reads_every_case(scratch):
    simple_case(scratch)
    assert "ok: evals, 1 case" in scratch.cli("validate").stdout
    write_case(scratch, name="empty")
    write_case(scratch, HAS_FILE, name="lost", presets=[{"id": "a", "ref": "nowhere"}])
    write_case(scratch, HAS_FILE, name="typo", presets=[{"id": "a", "agent": "bilder"}])

    result = scratch.cli("validate")

    assert result.exit_code == 1
    empty, lost, typo = result.stderr.splitlines()
    assert "empty.yaml" in empty
    assert "lost.yaml" in lost
    assert "no commit 'nowhere'" in lost
    assert "'bilder'" in typo
