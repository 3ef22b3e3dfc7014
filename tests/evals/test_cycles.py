"""Stopping, resuming and scheduling a cycle, here and on a cluster."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from distributed import Client

from crashing import is_running
from evaluating import (
    HAS_FILE,
    POLITE,
    RESULTS,
    cite,
    counts,
    evaluate,
    report,
    ruling,
    simple_case,
    stored_ids,
    work,
    write_case,
)
from helpers import add_roles, assert_refused, bash, script

# The third trial to start notes its pid, and waits.
THIRD_WAITS = """\
echo >> "$TRIALS/started"
if [ $(wc -l < "$TRIALS/started") -ge 3 ] && mkdir "$TRIALS/once" 2>/dev/null; then
  echo $$ > "$TRIALS/p"; mv "$TRIALS/p" "$TRIALS/paused"; sleep 60
fi
touch hello.txt
"""


def start_until_paused(scratch, *flags, runs, turns=()):
    home = Path.home()
    scratch.write("greet.sh", THIRD_WAITS.replace("$TRIALS", str(home)))
    scratch.commit()
    script(scratch, *turns, work(bash("sh greet.sh")))
    write_case(scratch, HAS_FILE, runs=runs)
    caller = scratch.spawn("eval", "run", *flags)
    scratch.wait_until(lambda: (home / "paused").exists() or caller.poll() is not None)
    assert caller.poll() is None, caller.stdout.read()
    return caller, psutil.Process(int((home / "paused").read_text()))


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name)
def test_a_cycle_that_is_cut_short_resumes(scratch, stop):
    caller, agents_command = start_until_paused(scratch, "--jobs=1", runs=4)
    assert_refused(scratch.cli("eval", "run"), "another process")

    caller.send_signal(stop)
    printed = caller.communicate()[0]
    scratch.wait_until(lambda: not is_running(agents_command))

    assert "Traceback" not in printed
    assert counts(scratch) == {"base": (2, 2, 2)}
    assert "resuming cycle 1" in evaluate(scratch).stdout
    assert counts(scratch) == {"base": (4, 4, 4)}
    assert stored_ids(scratch) == ["base-1", "base-2", "base-3", "base-4"]
    assert len((Path.home() / "started").read_text()) == 5


def test_a_budget_stops_new_trials_and_a_torn_line_is_done_again(scratch):
    simple_case(scratch, work(usage={"input_tokens": 1, "cost_usd": 0.6}), runs=4)

    assert "Spent $1.20 of a $1.00" in evaluate(scratch, "--budget=1", "--jobs=1").stdout
    log = scratch.root / RESULTS / "1/trials.jsonl"
    log.write_bytes(log.read_bytes()[:-20])
    assert counts(scratch) == {"base": (1, 1, 1)}
    evaluate(scratch)

    assert stored_ids(scratch) == ["base-1", "base-2", "base-3", "base-4"]
    assert report(scratch)["presets"][0]["cost_usd"] == 2.4


def test_a_usage_limit_leaves_trials_to_be_resumed_unless_the_case_changes(scratch):
    simple_case(scratch, work(error="usage_limit"), runs=2)
    # A result is about the model that it names, so a fallback does not stand in.
    scratch.write(".gauntlet/spare.yaml", [work()])
    limited, spare = (
        {"adapter": "scripted", "script": f".gauntlet/{name}.yaml"} for name in ("script", "spare")
    )
    add_roles(scratch, builder=limited | {"fallback": "spare"}, spare=spare)

    assert "2 pending" in evaluate(scratch, "--jobs=1", exit_code=1).stderr
    assert stored_ids(scratch) == ["base-1"]
    write_case(scratch, HAS_FILE, runs=2, task="Greet me.")
    assert "starting cycle 2" in evaluate(scratch, "--jobs=1", exit_code=1).stdout
    script(scratch, work())
    assert "resuming cycle 2" in evaluate(scratch).stdout

    assert counts(scratch) == {"base": (2, 2, 2)}


def test_only_cases_that_are_due_start_and_a_broken_one_holds_none_up(scratch):
    simple_case(scratch, every="1d")
    write_case(scratch, HAS_FILE, name="by-hand")
    write_case(scratch, name="broken")

    assert "broken.yaml" in evaluate(scratch, "--due", exit_code=1).stderr
    (scratch.root / ".gauntlet/evals/broken.yaml").unlink()
    assert evaluate(scratch, "--due").stdout == "No case is due.\n"
    os.utime(scratch.root / RESULTS / "last-start", (0, 0))
    evaluate(scratch, "--due")

    reports = json.loads(scratch.cli("eval", "report", "--json").stdout)
    assert [(each["name"], each["cycle"]) for each in reports] == [("greet", 2)]


def test_a_local_worker_that_dies_loses_no_trial(scratch):
    caller, agents_command = start_until_paused(scratch, runs=4)

    (worker,) = (each for each in agents_command.parents() if each.ppid() == caller.pid)
    worker.kill()

    assert caller.wait() == 0, caller.stdout.read()
    assert stored_ids(scratch) == ["base-1", "base-2", "base-3", "base-4"]
    assert not is_running(agents_command)


@contextmanager
def dask(home, program, *args):
    """Each has a home of its own, as if on another machine."""
    home.mkdir()
    command = [sys.executable, "-m", f"distributed.cli.dask_{program}", "--host=127.0.0.1"]
    quiet = ["--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    env = os.environ | {"HOME": str(home), "DASK_TEMPORARY_DIRECTORY": str(home)}
    with (
        (home / "log").open("w") as log,
        subprocess.Popen([*command, *quiet, *args], cwd=home, env=env, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def cluster(scratch, tmp_path):
    """A scheduler, and a function that adds a worker to it."""
    card = tmp_path / "scheduler.json"
    with ExitStack() as stack:
        stack.enter_context(dask(tmp_path / "s", "scheduler", "--port=0", "--scheduler-file", card))
        scratch.wait_until(lambda: card.exists() and card.read_text().endswith("}"))
        address = json.loads(card.read_text())["address"]

        def add_worker(name):
            worker = dask(tmp_path / name, "worker", address, "--nthreads=1", "--no-nanny")
            return stack.enter_context(worker)

        executor = f"--executor={address.replace('tcp', 'dask')}"
        yield SimpleNamespace(address=address, executor=executor, add_worker=add_worker)


def trials_that_have_spent(address):
    with Client(address, set_as_default=False) as client:
        topics = client.get_events().items()
        return sum('"cost_usd": 1' in json.dumps(v) for k, v in topics if k.startswith("gauntlet/"))


@pytest.mark.slow
def test_ctrl_c_stops_the_trials_on_a_cluster(scratch, cluster):
    simple_case(scratch)
    assert_refused(scratch.cli("eval", "run", cluster.executor), "has no workers")
    cluster.add_worker("w1")
    caller, agents_command = start_until_paused(scratch, cluster.executor, "--jobs=1", runs=3)

    caller.send_signal(signal.SIGINT)

    assert "Traceback" not in caller.communicate()[0]
    scratch.wait_until(lambda: not is_running(agents_command), timeout_s=40)
    assert counts(scratch) == {"base": (2, 2, 2)}
    evaluate(scratch, cluster.executor)
    assert counts(scratch) == {"base": (3, 3, 3)}


@pytest.mark.slow
def test_a_cluster_loses_no_trial_and_no_spend_with_a_worker(scratch, cluster):
    workers = [cluster.add_worker(name) for name in ("w1", "w2")]
    paid = {"times": 1, "error": "unavailable", "usage": {"input_tokens": 1, "cost_usd": 1}}
    caller, agents_command = start_until_paused(
        scratch, cluster.executor, "--jobs=2", runs=4, turns=[paid]
    )
    scratch.wait_until(lambda: trials_that_have_spent(cluster.address) == 4)

    ancestors = [each.pid for each in agents_command.parents()]
    (busy,) = (worker for worker in workers if worker.pid in ancestors)
    for process in (psutil.Process(busy.pid), *psutil.Process(busy.pid).children(True)):
        process.kill()

    assert caller.wait() == 0, caller.stdout.read()
    assert report(scratch)["presets"][0]["cost_usd"] == 5
    assert counts(scratch) == {"base": (4, 4, 4)}
    log = scratch.root / RESULTS / str(report(scratch)["cycle"]) / "trials.jsonl"
    rows = list(map(json.loads, log.read_text().splitlines()))
    assert sorted(row["number"] for row in rows) == [1, 2, 3, 4]
    assert not (Path.home() / ".local/state/gauntlet/trials").exists()
    assert "hello.txt" in (log.parent / "trials/base-3/diff.patch").read_text()


def test_a_refused_command_leaves_no_cycle_to_be_resumed_on_old_code(scratch):
    simple_case(scratch)
    write_case(scratch, name="later")

    assert_refused(scratch.cli("eval", "run"), "later.yaml")

    assert "starting cycle 1" in evaluate(scratch, "greet").stdout


def test_a_presets_own_cycle_is_resumed_and_says_that_the_code_has_moved_on(scratch):
    presets = [{"id": "a", "runs": 2}, {"id": "b"}]
    simple_case(scratch, work(usage={"input_tokens": 1, "cost_usd": 1}), presets=presets)
    evaluate(scratch, "--preset=a", "--budget=1", "--jobs=1")
    evaluate(scratch, "--preset=b")
    scratch.commit()

    said = evaluate(scratch, "--preset=a").stdout

    assert "resuming cycle 1" in said
    assert "the code has moved on" in said
    assert stored_ids(scratch) == ["a-1", "a-2"]


def test_a_judging_that_comes_to_nothing_keeps_the_verdicts(scratch):
    script(scratch, work(), ruling(cite()))
    write_case(scratch, POLITE)
    evaluate(scratch)
    script(scratch, {"error": "refused"})
    write_case(scratch, POLITE | {"rubric": "It is kind."})

    evaluate(scratch, verb="judge", exit_code=1)

    assert counts(scratch) == {"base": (1, 1, 1)}


def test_judging_within_a_budget_gets_further_each_time(scratch):
    script(scratch, work(), ruling(cite()) | {"usage": {"input_tokens": 1, "cost_usd": 1}})
    write_case(scratch, POLITE, runs=2)
    evaluate(scratch)

    for name in ("base-1", "base-2"):
        assert f"greet {name}" in evaluate(scratch, "--jobs=1", "--budget=1", verb="judge").stdout
