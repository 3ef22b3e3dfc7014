"""What a person is told: why a command failed, whether work was confined, and what to do."""

import json
import os
import shutil
import signal
import socket
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import gauntlet
from helpers import (
    DOCUMENTS,
    assert_refused,
    drive,
    executable,
    gate,
    only_on_path,
    shell,
    status,
)
from reviewing import confirm, details, finding, play, review
from sandboxing import confine

TESTS = shell("tests", "{{config.test_command}}")
UID_MAP = "bwrap: setting up uid map: Permission denied"


def fake_bwrap(text):
    """Put a program of that name first on PATH."""
    (folder := Path.home() / "fake").mkdir()
    executable(folder / "bwrap", f"#!/bin/sh\n{text}\n")
    os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"


def sandbox_check(scratch):
    checks = json.loads(scratch.cli("doctor", "--json").stdout)["checks"]
    (check,) = (each for each in checks if each["check"] == "sandbox")
    return check


def pull_request(scratch):
    return (scratch.root / DOCUMENTS / "PR.md").read_text().replace("\\", "").replace("**", "")


@pytest.mark.parametrize(
    ("command", "cause", "key", "value"),
    [
        ("touch ~/data/new", "keeps ~/data read-only", "writable", ["~/data"]),
        ("cat ~/.aws/config", "hides ~/.aws", "readable", ["~/.aws"]),
        (": ${STRIPE_KEY:?}", "withholds STRIPE_KEY", "pass_env", ["STRIPE_KEY"]),
        (
            "{python} -c 'import socket; socket.create_connection({at})'",
            "has no net",
            "network",
            True,
        ),
    ],
)
def test_a_failure_names_the_key_that_then_cures_it(scratch, command, cause, key, value):
    for name in ("data", ".aws"):
        (Path.home() / name).mkdir()
    (Path.home() / ".aws/config").touch()
    os.environ["STRIPE_KEY"] = "for-this-test-1"
    confine(scratch)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f'("127.0.0.1", {server.getsockname()[1]})'
        command = command.replace("{python}", sys.executable).replace("{at}", address)
        scratch.configure(test_command=command)
        scratch.pipeline({"id": "base", "type": "base_tests"}, TESTS)

        output = drive(scratch, "run", to="parked_waiting").stdout
        assert f"Likely cause: the sandbox {cause}" in output
        assert f"sandbox.{key}" in status(scratch)["warnings"][0]

        confine(scratch, **{key: value})
        drive(scratch, "resume", to="done")
    assert "passed" in scratch.run().state.step("tests").note


def test_an_ordinary_failure_is_not_blamed_on_the_sandbox(scratch):
    confine(scratch)
    scratch.configure(test_command="cat missing.txt /tmp/missing.txt ~/missing.txt")
    scratch.pipeline(TESTS)

    assert "sandbox" not in drive(scratch, "run", to="failed").stdout


def test_a_reproduction_that_the_sandbox_stopped_proves_nothing(scratch):
    confine(scratch)
    play(scratch, review(finding(reproduction="touch ~/x")), confirm(F1="resolved"))

    drive(scratch, "run", "--no-judge", to="done")

    assert "could not run" in details(scratch)


def test_a_sandbox_that_cannot_start_is_no_failing_test(scratch):
    confine(scratch)
    # It passes the probe, which has no writable folder.
    real = shutil.which("bwrap")
    fake_bwrap(f'case "$*" in *" --bind "*) echo "{UID_MAP}" >&2; exit 1;; esac; exec {real} "$@"')
    scratch.configure(test_command="true")
    scratch.pipeline(shell("work"), TESTS | {"on_fail": {"route_to": "work", "max_retries": 2}})

    output = drive(scratch, "run", to="halted").stdout

    assert f"could not run in the sandbox: {UID_MAP}" in output
    assert len(scratch.run().state.step("work").attempts) == 1


def test_gates_and_the_pull_request_say_that_the_work_was_confined(scratch):
    confine(scratch)
    scratch.pipeline(shell("a"), gate())
    line = "Sandbox: tests, set-up and git hooks ran confined (bubblewrap, with no network after"

    assert line in drive(scratch, "run", to="parked_gate").stdout
    drive(scratch, "approve", to="done")
    assert line in pull_request(scratch)


def test_they_say_so_if_only_part_of_it_was(scratch):
    scratch.configure(sandbox={"mode": "off"})
    scratch.pipeline(shell("a"), gate())
    drive(scratch, "run", to="parked_gate")

    confine(scratch)
    drive(scratch, "approve", to="done")

    assert "but not throughout, as `sandbox.mode` is off" in pull_request(scratch)


def test_a_config_without_the_section_gives_a_notice(scratch):
    scratch.pipeline(shell("a"), gate())
    remedy = "the config has no `sandbox` section; add `sandbox: {mode: auto}`"

    output = drive(scratch, "run", to="parked_gate").stdout

    assert f"commands are not confined: {remedy}" in output
    assert f"Sandbox: the work was not confined, as {remedy}" in output
    assert sandbox_check(scratch)["status"] == "warning"


def test_auto_goes_on_where_the_host_cannot_confine_and_says_why(scratch):
    fake_bwrap(f'echo "{UID_MAP}" >&2; exit 1')
    os.environ["GH_TOKEN"] = "yes"
    scratch.configure(sandbox={"mode": "auto"}, test_command='test -z "$GH_TOKEN"')
    scratch.pipeline(TESTS)

    output = drive(scratch, "run", to="done").stdout

    assert f"not confined: bubblewrap cannot confine commands here ({UID_MAP}); " in output
    assert "AppArmor" in output or "--security-opt" in output
    assert "the work was not confined" in pull_request(scratch)


def test_required_refuses_to_start_there(scratch):
    only_on_path("git")
    scratch.configure(sandbox={"mode": "required"})
    scratch.pipeline(shell("a"))

    assert_refused(scratch.cli("run", "feature"), "required", "apt install bubblewrap")
    assert not scratch.git.resolve("gauntlet/feature")
    assert sandbox_check(scratch)["status"] == "blocker"


def test_required_refuses_to_go_on_there_but_the_run_can_be_ended(scratch):
    confine(scratch)
    scratch.pipeline(gate(), shell("a"))
    drive(scratch, "run", to="parked_gate")
    only_on_path("git")

    assert_refused(scratch.cli("approve", "feature"), "required")
    assert scratch.cli("abort", "feature").exit_code == 0
    assert scratch.cli("clean", "feature", "--force").exit_code == 0


def test_doctor_proves_that_a_forbidden_write_and_read_fail(scratch):
    confine(scratch)

    check = sandbox_check(scratch)

    assert check["status"] == "ok"
    assert "a forbidden write and read both failed" in check["finding"]


def test_doctor_finds_out_an_executor_that_only_claims_to_confine(scratch):
    class Pretender(gauntlet.HostExecutor):
        confines = True

    hook = gauntlet.hookimpl(lambda: {"mine": lambda config: Pretender()})
    scratch.plugins["mine"] = SimpleNamespace(gauntlet_executors=hook)
    scratch.configure(executor="mine", sandbox={"mode": "auto"})

    check = sandbox_check(scratch)

    assert check["status"] == "blocker"
    assert "wrote into the repository's git folder and read Gauntlet's" in check["finding"]


def test_the_sandbox_command_passes_on_output_and_the_exit_code(scratch):
    confine(scratch)
    scratch.pipeline(shell("a"))
    drive(scratch, "run", to="done")

    process = scratch.spawn("sandbox", "feature", "--", "pwd; touch ~/new; exit 7")

    output = process.communicate()[0]
    assert output.startswith(f"{scratch.run().worktree}\n")
    assert "gauntlet: the sandbox keeps ~/new read-only" in output
    assert process.returncode == 7


def test_the_sandbox_command_ends_when_its_reader_does(scratch):
    confine(scratch)
    scratch.pipeline(shell("a"))
    drive(scratch, "run", to="done")
    process = scratch.spawn("sandbox", "feature", "--", "yes")
    assert process.stdout.readline() == "y\n"

    process.stdout.close()

    assert process.wait(timeout=10) == 128 + signal.SIGPIPE


def test_a_folder_that_is_missing_must_be_created_as_well_as_listed(scratch):
    confine(scratch, writable=["~/.tool"])
    scratch.pipeline(shell("a", "LC_ALL=C.UTF-8 mkdir ~/.tool", sandbox=True))

    output = drive(scratch, "run", to="failed").stdout

    assert "keeps ~/.tool read-only; if the command needs that, create it and add it" in output


def test_the_sandbox_command_needs_a_worktree(scratch):
    scratch.pipeline(shell("a"))
    drive(scratch, "run", to="done")
    scratch.cli("finish", "feature")

    assert_refused(scratch.cli("sandbox", "feature", "--", "true"), "has no worktree")


def test_init_and_a_project_with_no_config_use_auto(scratch):
    confine(scratch)
    shutil.rmtree(scratch.root / ".gauntlet")
    assert gauntlet.Project(scratch.root).config.sandbox.confines

    scratch.cli("init")

    assert gauntlet.Project(scratch.root).config.values["sandbox"]["mode"] == "auto"
