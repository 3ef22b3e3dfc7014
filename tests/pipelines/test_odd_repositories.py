"""A review with its throwaway copies, a gate and a merge, in repositories as people have them."""

import shutil
import subprocess

import pytest

from gauntlet.testing import Scratch
from helpers import DOCUMENTS, assert_refused, commit, drive, executable, gate, shell
from real_agents import need
from reviewing import confirm, finding, outcome, play, review

LOCAL_SUBMODULES = ("-c", "protocol.file.allow=always")


def go_through(scratch, *before_the_gate, reproduction="grep -q fix a.txt"):
    found = review(finding(reproduction=reproduction))
    play(scratch, found, confirm(F1="resolved"), after=[*before_the_gate, gate()])
    drive(scratch, "run", to="parked_gate")
    assert "1 proven" in outcome(scratch)
    drive(scratch, "approve", to="done")
    drive(scratch, "finish", to="done")
    assert scratch.git("show", "main:a.txt") == "wrong\nfix"
    assert not scratch.run().worktree.exists()


@pytest.mark.usefixtures("scratch")
def test_a_path_with_spaces_accents_and_a_quote(tmp_path):
    with Scratch(tmp_path / "l'été de mon dépôt") as odd:
        go_through(odd)


def test_a_detached_head_with_a_named_base(scratch):
    scratch.git("switch", "--detach")

    go_through(scratch)

    assert scratch.git.branch() is None


def test_every_commit_is_signed_for_someone_who_signs(scratch, tmp_path):
    keygen = need(shutil.which("ssh-keygen"), "ssh-keygen")
    subprocess.run([keygen, "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    settings = {"gpg.format": "ssh", "user.signingKey": str(tmp_path / "key")}
    for name, value in (settings | {"commit.gpgSign": "1", "log.showSignature": "1"}).items():
        scratch.git("config", name, value)
    start = scratch.git.head()

    go_through(scratch)

    made = scratch.git("rev-list", f"{start}..main").split()
    assert len(made) == 4
    assert all("SSH SIGNATURE" in scratch.git("cat-file", "commit", sha) for sha in made)


def test_a_key_that_cannot_sign_halts_the_run_and_loses_nothing(scratch):
    for name, value in {"gpg.program": "false", "commit.gpgSign": "1"}.items():
        scratch.git("config", name, value)
    scratch.pipeline(shell("a"))

    assert "failed to sign" in drive(scratch, "run", to="halted").stdout
    scratch.git("config", "commit.gpgSign", "0")
    drive(scratch, "resume", to="done")


def test_hooks_that_check_and_change_the_message(scratch):
    (hooks := scratch.root / ".git/hooks").mkdir()
    executable(hooks / "commit-msg", '#!/bin/sh\nprintf "\\nChange-Id: I1\\n" >> "$1"\n')
    executable(hooks / "post-checkout", "#!/bin/sh\necho Hello from a hook.\n")

    go_through(scratch)

    assert "Change-Id" in scratch.git("log", "-1", "--format=%b", "--grep=^P1:")


def add_a_submodule(scratch, tmp_path):
    with Scratch(tmp_path / "library") as library:
        scratch.git(*LOCAL_SUBMODULES, "submodule", "add", str(library.root), "lib")
    scratch.git("commit", "-m", "Add a library")
    fetch = f"git {' '.join(LOCAL_SUBMODULES)} submodule update --init"
    scratch.configure(worktree={"setup": fetch})


def test_a_submodule_that_the_set_up_fetches(scratch, tmp_path):
    add_a_submodule(scratch, tmp_path)
    uses_it = "cat lib/README.md"
    go_through(scratch, shell("use", uses_it), reproduction=f"{uses_it} && grep -q fix a.txt")

    assert scratch.git("ls-tree", "main", "lib").startswith("160000 commit")
    assert (scratch.root / "lib/README.md").exists()


def test_work_inside_a_submodule_is_not_lost_in_silence(scratch, tmp_path):
    add_a_submodule(scratch, tmp_path)
    once = "test -e lib/new || { touch lib/new; echo changed > lib/README.md; }"
    scratch.pipeline(shell("edit", once))

    assert "files of the submodule lib were edited" in drive(scratch, "run", to="halted").stdout
    scratch.git("-C", str(scratch.run().worktree / "lib"), "restore", "README.md")
    assert "the submodule lib has new files" in drive(scratch, "resume", to="done").stdout


def test_a_sparse_checkout(scratch):
    for name in ("wanted/a.txt", "unwanted/b.txt"):
        scratch.write(name, "text\n")
    scratch.git("add", "wanted", "unwanted")
    scratch.git("commit", "-m", "Add two folders")
    scratch.git("sparse-checkout", "set", "wanted")

    go_through(
        scratch, shell("more", "mkdir new && touch new/c.txt"), commit("keep", message="P1: c")
    )

    changes = scratch.git("diff", "--name-status", "main~1", "main").split()
    assert changes == ["A", f"{DOCUMENTS}/prd.md", "A", "a.txt", "A", "new/c.txt"]


def test_a_prd_that_is_a_link(scratch):
    (prd := scratch.root / DOCUMENTS / "prd.md").unlink()
    prd.symlink_to(scratch.root / "README.md")

    go_through(scratch)

    assert prd.read_text() == (scratch.root / "README.md").read_text() == "A scratch project.\n"


def test_runs_behind_a_link_are_refused_before_any_work(scratch, tmp_path):
    scratch.pipeline(shell("a"))
    (scratch.root / ".gauntlet").rename(tmp_path / "elsewhere")
    (scratch.root / ".gauntlet").symlink_to(tmp_path / "elsewhere")

    assert_refused(scratch.cli("run", "feature"), "behind a symbolic link")


def test_a_hook_that_fails_without_a_word_is_suspected(scratch):
    (hooks := scratch.root / ".git/hooks").mkdir()
    executable(hooks / "post-checkout", "#!/bin/sh\nexit 2\n")
    scratch.pipeline(shell("a"))

    assert "one of its hooks" in drive(scratch, "run", to="halted").stdout
