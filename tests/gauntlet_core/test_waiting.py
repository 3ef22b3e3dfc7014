"""Nothing waits in silence for a person, or for what a step has left running."""

import shutil
import subprocess

import pytest

from crashing import is_running
from helpers import BRANCH, assert_refused, commit, drive, executable, gate, shell
from real_agents import need


@pytest.fixture
def signer(scratch, tmp_path):
    """Signs with a real SSH key, but while the returned file exists it waits for a passphrase."""
    key, locked = tmp_path / "key", tmp_path / "locked"
    need(shutil.which("ssh-keygen"), "ssh-keygen")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    program = f"""#!/bin/sh
        if [ -e {locked} ]; then echo $$ > {locked}; exec sh -c 'sleep 600; true' - "$@"; fi
        exec ssh-keygen "$@"
    """
    scratch.git("config", "gpg.ssh.program", executable(tmp_path / "signer", program))
    scratch.git("config", "gpg.format", "ssh")
    scratch.git("config", "user.signingKey", str(key))
    scratch.git("config", "commit.gpgSign", "true")
    scratch.configure(worktree={"signing_timeout_s": 2})
    scratch.pipeline(shell("make", "touch new"), gate(), commit())
    return locked


def test_a_signer_that_waits_parks_the_run_until_the_key_is_unlocked(scratch, signer):
    drive(scratch, "run", to="parked_gate")
    signer.touch()

    result = drive(scratch, "approve", to="parked_waiting")

    assert "signing a commit was still waiting after 2 s; unlock your signing key" in result.stdout
    assert not is_running(int(signer.read_text()))
    signer.unlink()
    drive(scratch, "resume", to="done")
    assert "SSH SIGNATURE" in scratch.git("cat-file", "commit", BRANCH)


def test_finish_does_not_wait_for_a_signer_either(scratch, signer):
    drive(scratch, "run", to="parked_gate")
    drive(scratch, "approve", to="done")
    signer.touch()

    assert_refused(scratch.cli("finish", "feature"), "signing a commit was still waiting")

    signer.unlink()
    drive(scratch, "finish", to="done")
    assert "SSH SIGNATURE" in scratch.git("cat-file", "commit", "main")


@pytest.mark.parametrize(
    ("program", "cause", "state"),
    [("exit 2", "failed", "halted"), ("sleep 600", "was still", "parked_waiting")],
)
def test_gpg_that_fails_or_waits_stops_the_first_commit(scratch, tmp_path, program, cause, state):
    scratch.git("config", "gpg.program", executable(tmp_path / "gpg", f"#!/bin/sh\n{program}\n"))
    scratch.git("config", "commit.gpgSign", "true")
    scratch.configure(worktree={"signing_timeout_s": 1})
    scratch.pipeline(shell("a"))

    assert f"signing a commit {cause}" in drive(scratch, "run", to=state).stdout


def test_a_hook_that_waits_is_named_and_then_ended(scratch):
    executable(scratch.write(".git/hooks/pre-commit", ""), "#!/bin/sh\nsleep 600\n")
    scratch.configure(worktree={"git_timeout_s": 3})
    scratch.pipeline(shell("a"))

    result = drive(scratch, "run", to="halted")

    assert "git commit was ended after 3 s" in result.stdout
    assert any("pre-commit" in warning for warning in scratch.run().state.warnings)
    assert list(scratch.root.glob(".git/worktrees/*/index.lock")) == []


def test_a_hook_that_leaves_a_daemon_does_not_hold_up_the_commit(scratch, tmp_path):
    stop = tmp_path / "stop"
    daemon = f"until [ -e {stop} ]; do sleep 0.05; done"
    executable(scratch.write(".git/hooks/post-commit", ""), f"#!/bin/sh\n({daemon}) &\n")
    scratch.pipeline(shell("a", f"touch {stop}"))

    drive(scratch, "run", to="done")


@pytest.mark.parametrize("serve", ["time.sleep(600)", "[print('tick') for _ in iter(int, 1)]"])
def test_a_server_that_a_step_leaves_in_a_session_of_its_own_is_ended(scratch, tmp_path, serve):
    pid = tmp_path / "pid"
    server = f"import os, time; os.setsid(); open('{pid}', 'w').write(str(os.getpid())); {serve}"
    start = f'python3 -u -c "{server}" & until [ -s {pid} ]; do sleep 0.02; done'
    scratch.pipeline(shell("start", start, timeout_s=60))

    drive(scratch, "run", to="done")

    assert not is_running(int(pid.read_text()))
