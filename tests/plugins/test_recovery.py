import json
import os
import signal
import time
from pathlib import Path

import pytest

from crashing import PAUSE, kill, start_until_paused
from helpers import (
    assert_refused,
    bash,
    calls,
    commit,
    drive,
    gate,
    journal,
    script,
    shell,
    status,
    task,
)

AUTO = {"resume_on_quota": "auto", "resume_on_provider_unavailable": "auto"}
AT_ONCE = {
    "quota_retry_interval_s": 0.01,
    "dependency_retry_max_delay_s": 0,
    "dependency_retry_attempts": 0,
}


def failing(scratch, fault, times, **config):
    script(scratch, {"error": fault, "times": times}, {})
    scratch.configure(**config)
    scratch.pipeline(task())


def sweep(scratch, *flags):
    result = scratch.cli("sweep", *flags, "--json")
    assert result.exit_code == 0
    return {row["slug"]: (row["action"], row["reason"]) for row in json.loads(result.stdout)}


def test_a_usage_limit_is_waited_out_for_as_long_as_it_lasts(scratch):
    failing(scratch, "usage_limit", 5, **AUTO, **AT_ONCE)

    assert "It will resume by itself" in drive(scratch, "run", to="done").stdout

    assert status(scratch)["warnings"][-1] == "resumed automatically, attempt 5"


def test_an_outage_is_tried_again_only_up_to_the_ceiling(scratch):
    failing(scratch, "unavailable", 99, **AUTO, **AT_ONCE, max_auto_resume_attempts=2)

    drive(scratch, "run", to="parked_provider_unavailable")

    assert (len(calls(scratch)), status(scratch)["scheduled_resume"]) == (3, None)
    assert sweep(scratch, "feature") == {"feature": ("skipped", "parked_provider_unavailable")}


def test_an_outage_after_real_progress_does_not_count_towards_the_ceiling(scratch):
    script(scratch, {"tools": [bash("echo x >> work")], "error": "unavailable", "times": 3}, {})
    scratch.configure(**AUTO, **AT_ONCE, max_auto_resume_attempts=1)
    scratch.pipeline(task())

    drive(scratch, "run", to="done")


def test_a_waiting_driver_heeds_a_resume_that_was_called_off(scratch):
    failing(scratch, "usage_limit", 1, **AUTO, quota_retry_interval_s=2)
    driver = scratch.spawn("run", "feature")
    assert any("It will resume" in line for line in iter(driver.stdout.readline, ""))
    driver.send_signal(signal.SIGSTOP)

    scratch.configure(resume_on_quota="notify")

    driver.send_signal(signal.SIGCONT)
    assert (driver.wait(), scratch.run().situation) == (0, "parked_usage_limit")


def test_a_person_can_act_while_the_driver_waits(scratch):
    failing(scratch, "usage_limit", 1, **AUTO)
    driver = scratch.spawn("run", "feature")
    while "It will resume" not in driver.stdout.readline():
        assert driver.poll() is None

    drive(scratch, "abort", to="aborted")

    assert (driver.wait(), driver.stdout.read()) == (0, "run status: aborted\n")


def test_sweep_fires_a_scheduled_resume_only_when_it_is_due(scratch):
    failing(scratch, "usage_limit", 1, **AUTO, external_scheduler=True)
    drive(scratch, "run", to="parked_usage_limit")
    assert status(scratch)["scheduled_resume"]["policy"] == "until_cancelled"
    assert "`gauntlet sweep` resumes it after" in scratch.cli("status", "feature").stdout
    assert sweep(scratch, "feature") == {"feature": ("skipped", "not_due")}

    scratch.configure(**AT_ONCE)

    assert sweep(scratch, "feature") == {"feature": ("resumed", "scheduled_resume")}
    assert "unattended sweep resumed (scheduled_resume)" in status(scratch)["warnings"][-1]


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_sweep_reclaims_an_orphan_in_the_background_and_leaves_all_else_alone(scratch):
    scratch.pipeline(gate())
    for slug in ("broken", "waiting"):
        scratch.write(f".gauntlet/runs/{slug}/prd.md", "Do it.\n")
        scratch.cli("run", slug)
    (scratch.run("broken").folder / "journal.jsonl").write_text("nonsense\n")
    scratch.pipeline(shell("wait", PAUSE))
    driver = start_until_paused(scratch)
    assert sweep(scratch, "feature") == {"feature": ("skipped", "in_progress")}
    kill(driver)

    assert sweep(scratch, "--all") == {
        "broken": ("skipped", "unreadable"),
        "feature": ("resumed", "orphan_reclaim"),
        "waiting": ("skipped", "parked_gate"),
    }
    scratch.wait_until(lambda: scratch.run().situation == "done")


def test_a_detached_sweep_reports_a_refusal(scratch):
    scratch.pipeline(shell("wait", PAUSE))
    kill(start_until_paused(scratch))
    (scratch.run().folder / "pipeline.yaml").write_text("changed")

    assert "refused (orphan_reclaim) .git/gauntlet" in scratch.cli("sweep", "--all").stdout


@pytest.mark.slow
def test_of_twenty_racing_resumes_and_sweeps_exactly_one_drives(scratch):
    scratch.pipeline(shell("wait", PAUSE), shell("work", "echo x >> trail"))
    kill(start_until_paused(scratch))

    racers = [scratch.spawn(verb, "feature") for verb in ("resume", "sweep") * 10]

    assert not any("Traceback" in racer.communicate()[0] for racer in racers)
    assert len(journal(scratch, "DriveStarted")) == 2
    assert (scratch.run().worktree / "trail").read_text() == "x\n"


@pytest.mark.slow
def test_eight_slugs_run_side_by_side(scratch):
    all_here = 'touch "$HOME/in-$$"; until test $(ls "$HOME" | grep -c in-) = 8; do sleep 0.1; done'
    scratch.pipeline(shell("meet", all_here, timeout_s=60), shell("make", "touch a"))
    for number in range(8):
        scratch.write(f".gauntlet/runs/job{number}/prd.md", "Do it.\n")

    drivers = [scratch.spawn("run", f"job{number}") for number in range(8)]

    assert [driver.communicate()[0].splitlines()[-1] for driver in drivers] == [
        "run status: done"
    ] * 8


def test_recover_ends_only_a_driver_whose_heartbeat_has_stopped(scratch):
    scratch.configure(heartbeat_interval_s=0.25)
    scratch.pipeline(shell("wait", PAUSE))
    driver = start_until_paused(scratch)
    assert_refused(scratch.cli("recover", "feature"), "no sign of being wedged")
    driver.send_signal(signal.SIGSTOP)
    scratch.wait_until(lambda: status(scratch)["suspension"]["classification"] == "host_suspended")

    drive(scratch, "recover", "--reason", "It hung.", to="interrupted")

    assert driver.wait() == -signal.SIGKILL
    assert status(scratch)["steps"][0]["halt_reason"] == "operator_recover"
    assert_refused(scratch.cli("recover", "feature"), "no driver")
    drive(scratch, "resume", to="done")


def test_a_driver_that_hangs_in_a_git_hook_is_wedged_but_not_one_with_a_silent_command(scratch):
    scratch.configure(heartbeat_interval_s=0.25, wedged_after_s=0.5)
    hook = '#!/bin/sh\ntest ! -e "$HOME/go" || { touch "$HOME/hung"; sleep 60; }\n'
    scratch.write(".git/hooks/pre-commit", hook).chmod(0o755)
    wait = 'touch a "$HOME/paused"; until test -e "$HOME/go"; do sleep 0.05; done'
    scratch.pipeline(shell("wait", wait, timeout_s=600), commit())
    start_until_paused(scratch)
    scratch.wait_until(lambda: scratch.run().quiet_s > 1)
    assert 500 < status(scratch)["current_step_timeout_remaining_s"] < 600
    assert_refused(scratch.cli("recover", "feature"), "no sign of being wedged")

    (Path.home() / "go").touch()

    scratch.wait_until((Path.home() / "hung").exists)
    scratch.wait_until(lambda: status(scratch)["next_actions"][0]["label"] == "recover")
    drive(scratch, "recover", to="interrupted")
    assert "its driver was ended: it has done nothing for" in status(scratch)["message"]


@pytest.mark.slow
@pytest.mark.parametrize(("cap_s", "state"), [(60, "done"), (0.5, "halted")])
def test_suspended_time_is_given_back_up_to_the_cap(scratch, cap_s, state):
    scratch.configure(heartbeat_interval_s=0.2, suspend_credit_cap_s=cap_s)
    wait = 'touch "$HOME/paused"; until test -e "$HOME/go"; do sleep 0.05; done; sleep 0.5'
    scratch.pipeline(shell("wait", wait, timeout_s=3), shell("after", "sleep 0.5"))
    driver = start_until_paused(scratch)
    driver.send_signal(signal.SIGSTOP)
    time.sleep(4)
    (Path.home() / "go").touch()

    driver.send_signal(signal.SIGCONT)

    driver.wait()
    assert status(scratch)["state"] == state
    assert state == "halted" or status(scratch)["suspension"]["intervals"][0]["gap_s"] >= 4


@pytest.mark.parametrize("wanted", [True, False])
def test_the_machine_is_kept_awake_while_a_run_is_driven(scratch, wanted):
    scratch.write("bin/caffeinate", '#!/bin/sh\ntouch "$HOME/awake"; shift; exec "$@"\n').chmod(
        0o755
    )
    os.environ["PATH"] = f"{scratch.root}/bin:{os.environ['PATH']}"
    scratch.configure(keep_awake=wanted)
    scratch.pipeline(
        shell(
            "look",
            'until test -e "$HOME/awake"; do sleep 0.02; done',
            timeout_s=20 if wanted else 0.3,
        )
    )

    drive(scratch, "run", to="done" if wanted else "halted")
