"""Phases that are built side by side. All agents here are scripted."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress

import pytest

import gauntlet
from consoles import Console
from gauntlet import events
from gauntlet_notify.delivery import wait_for_deliveries
from helpers import (
    BRANCH,
    DOCUMENTS,
    assert_refused,
    bash,
    drive,
    gate,
    on_base,
    on_branch,
    shell,
    status,
    task,
    write,
)
from hollow_work import WITHOUT_PLUGINS
from side_by_side import STEPS, assert_no_child_is_left, builds, meeting, plan, set_up

FORK = plan(P1=[], P2=[], P3=["P1", "P2"])
TWO = plan(P1=[], P2=[])


def files(scratch):
    return [
        name for name in scratch.git("ls-tree", "--name-only", BRANCH).split() if ".txt" in name
    ]


def paid_calls(scratch):
    turns = (e for e in scratch.run().history() if isinstance(e, events.TurnEnded) and e.reply)
    return Counter((turn.step, turn.key) for turn in turns)


def phases(scratch):
    return {phase["id"]: phase["state"] for phase in status(scratch)["phases"]}


def test_ready_phases_are_built_at_once_and_their_record_becomes_the_runs(scratch, tmp_path):
    costly = builds(1, usage={"cost_usd": 0.25, "input_tokens": 5})
    needs_both = builds(3, "cat p1.txt p2.txt > p3.txt")
    set_up(scratch, FORK, costly, needs_both, steps=[meeting(tmp_path, "P1", "P2"), *STEPS])

    drive(scratch, "run", to="done")

    report = status(scratch)
    assert on_branch(scratch, "p3.txt") == "1\n2"
    assert {step["status"] for step in report["steps"]} == {"done"}
    assert (report["totals"]["cost_usd"], report["phases"]) == (0.25, [])
    assert "work[1]: done" in scratch.cli("logs", "feature", "--step", "work.1").stdout
    assert "[1]: done" in scratch.cli("logs", "feature", "--step", "P2").stdout
    assert "There is P2." in (scratch.root / DOCUMENTS / "PR.md").read_text()
    assert_no_child_is_left(scratch)
    assert scratch.cli("finish", "feature").exit_code == 0


def test_a_terminal_shows_a_live_line_for_each_phase(scratch, tmp_path):
    set_up(scratch, TWO, steps=[meeting(tmp_path, "P1", "P2", "P9")])
    both = re.compile(r"P1 · meet\[0\] · .*\n.*\n.*P2 · meet\[1\] · ")
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "gauntlet", "run", "feature"]
    driver = subprocess.Popen(
        command, cwd=scratch.root, stdout=terminal, env=os.environ | {"TERM": "xterm"}
    )
    os.close(terminal)

    shown = b""
    # On Linux, it is an error to read a terminal that the program has closed.
    with os.fdopen(screen, "rb", buffering=0) as reader, suppress(OSError):
        while chunk := reader.read(4096):
            shown += chunk
            if both.search(shown.decode(errors="replace")):
                (tmp_path / "8").touch()

    assert (driver.wait(60), scratch.run().situation) == (0, "done")
    assert both.search(shown.decode())


@pytest.mark.parametrize(("text", "limit"), [(plan(P1=[], P2=["P1"]), 3), (TWO, 1)])
def test_a_chain_or_a_limit_of_one_needs_no_child(scratch, text, limit):
    set_up(scratch, text, limit=limit)

    drive(scratch, "run", to="done")

    assert (files(scratch), scratch.run().state.joined) == (["p1.txt", "p2.txt"], {})


def test_no_more_are_built_at_once_than_the_limit(scratch):
    set_up(scratch, plan(P1=[], P2=[], P3=[], P4=[]), limit=2)
    driven, most = set(), []

    class Counting:
        @gauntlet.hookimpl
        def gauntlet_event(self, run, event):
            if isinstance(event, events.DriveStarted) and run.state.start.parent:
                driven.add(run.slug)
                most.append(len(driven))
            elif isinstance(event, events.RunEnded):
                driven.discard(run.slug)

    scratch.plugins["counting"] = Counting()
    drive(scratch, "run", to="done")

    assert (max(most), len(files(scratch))) == (2, 4)


def test_a_conflict_goes_to_the_phases_builder_and_its_fix_is_reviewed(scratch):
    clashing = [builds(n, f"echo {n} > same.txt") for n in (1, 2)]
    set_up(scratch, TWO, *clashing, {"call": "resolve", "tools": [write("same.txt", "both\n")]})

    drive(scratch, "run", to="done")

    details = "\n".join(scratch.run().state.step("phases-side-by-side").details)
    assert on_branch(scratch, "same.txt") == "both"
    assert "Resolved a conflict in same.txt" in details
    assert "the fix of its merge was reviewed" in details
    summary = (scratch.root / DOCUMENTS / "PR.md").read_text().partition("<details>")[0]
    assert ("Resolved a conflict" in summary, "Changed since" in summary) == (True, False)


def test_phases_that_pass_alone_and_fail_together_never_pass(scratch):
    set_up(scratch, TWO, {"call": "resolve"}, tests="! (test -e p1.txt && test -e p2.txt)")

    drive(scratch, "run", to="failed")

    assert len(files(scratch)) == 1


def citing(number, test, deferrals=()):
    clauses = [{"id": f"P{number}-A1", "evidence": [{"id": f"test_{number}"}]}]
    mapped = {"phase": f"P{number}", "clauses": clauses, "deferrals": list(deferrals)}
    tools = [
        write(f"test_p{number}.py", f"import os, pytest\n\ndef test_{number}():\n    {test}\n"),
        write(f"{DOCUMENTS}/artifacts/acceptance-map.json", json.dumps(mapped)),
    ]
    return {"step": f"work.{number - 1}", "tools": tools}


def set_up_with_clauses(scratch, text, *turns, then=()):
    scratch.write(".git/info/exclude", "__pycache__/\n")
    steps = [*STEPS, {"id": "accept", "type": "acceptance_gate"}, *then]
    set_up(scratch, text, *turns, steps=steps, tests=WITHOUT_PLUGINS)


def test_a_merge_may_not_undo_a_clause_but_a_phase_may_rename_its_test(scratch):
    skipped = citing(2, "if os.path.exists('test_p3.py'): pytest.skip()")
    skipped["tools"].append(bash("sed s/test_1/test_one/ test_p1.py > new && mv new test_p1.py"))
    lost = citing(3, "pass\n\nif os.path.exists('test_p2.py'): del test_3")
    turns = [citing(1, "pass"), skipped, lost, {"call": "resolve"}]
    text = plan(P1=[], P2=["P1"], P3=[])
    set_up_with_clauses(scratch, text, *turns, then=[gate(when="item.id == P3")])
    drive(scratch, "run", to="parked_gate")

    output = drive(scratch, "approve", to="failed").stdout

    assert "P2-A1 cites test_2, which was skipped" in output
    assert "P3-A1 cites test_3, which is not in the test report" in output
    assert "P1-A1 cites" not in output.partition("no longer are")[2]


def test_what_phases_defer_reaches_a_phase_that_depends_on_them_and_no_other(scratch):
    deferring = [citing(n, "pass", [{"text": f"Job {n}.", "to_phase": "P3"}]) for n in (1, 2)]
    sideways = citing(1, "pass", [{"text": "Job.", "to_phase": "P2"}]) | {"times": 1}
    set_up_with_clauses(scratch, FORK, sideways, *deferring, citing(3, "pass"))
    assert "deferred to P2, which is no later phase" in drive(scratch, "run", to="failed").stdout

    drive(scratch, "abort", to="aborted")
    set_up_with_clauses(scratch, FORK, *deferring, citing(3, "pass"))
    drive(scratch, "run", to="done")

    asked = next(scratch.run().step_folder("work.2").rglob("prompt.md")).read_text()
    assert all(line in asked for line in ("From P1: Job 1.", "From P2: Job 2."))


def test_each_gate_is_decided_by_itself_and_holds_up_only_what_depends_on_it(scratch):
    again = builds(2, "echo again >> p2.txt", prompt="Once more")
    set_up(scratch, plan(P1=[], P2=[], P3=["P1"]), again, steps=[*STEPS, gate()])

    output = drive(scratch, "run", to="parked_gate").stdout

    assert all(part in output for part in ("approve feature --gate P1", "Also waiting: P2"))
    assert "Held up by that: P3" in output
    assert_refused(scratch.cli("approve", "feature"), "P1 and P2 are waiting", "--gate")
    assert_refused(scratch.cli("approve", "feature", "--gate", "P3"), "P3 is not waiting")
    drive(scratch, "approve", "--gate", "P1", to="parked_gate")
    assert (phases(scratch), files(scratch)) == (
        dict.fromkeys(["P2", "P3"], "parked_gate"),
        ["p1.txt"],
    )
    sent_back = drive(
        scratch, "reject", "--gate", "gate[1]", "--notes", "Once more.", to="parked_gate"
    )
    assert "resumed automatically" not in sent_back.stdout
    assert scratch.cli("approve", "feature.P3").exit_code == 0
    drive(scratch, "approve", to="done")
    assert on_branch(scratch, "p2.txt") == "2\nagain"
    assert [each.kind for each in scratch.run().state.decisions].count("approve") == 3
    assert_no_child_is_left(scratch)


def test_a_phase_can_be_approved_while_another_is_still_being_built(scratch, tmp_path):
    slow = f"test $GAUNTLET_STEP_ID != slow.1 || until test -e {tmp_path}/go; do sleep 0.05; done"
    asks = gate(when="item.id == P1")
    set_up(scratch, TWO, steps=[*STEPS, shell("slow", slow), asks])
    driver = scratch.spawn("run", "feature")
    scratch.wait_until(lambda: "is waiting for you" in scratch.cli("status", "feature").stdout, 120)
    assert "running" in scratch.cli("status", "feature").stdout.partition("commit[1]")[2]

    assert scratch.cli("approve", "feature").exit_code == 0

    scratch.wait_until(lambda: "P1" in scratch.run().state.joined, 120)
    (tmp_path / "go").touch()
    assert (driver.wait(120), scratch.run().situation) == (0, "done")


def test_a_usage_limit_parks_the_run_and_its_resume_goes_on(scratch):
    set_up(scratch, FORK, {"step": "work.0", "times": 1, "error": "usage_limit"})
    drive(scratch, "run", to="parked_usage_limit")
    assert (phases(scratch), files(scratch)) == ({"P1": "parked_usage_limit"}, ["p2.txt"])
    assert "(child)" in scratch.cli("sweep", "feature.P1").stdout

    drive(scratch, "resume", to="done")

    assert set(paid_calls(scratch).values()) == {1}


def test_phases_share_the_runs_budget_and_nothing_is_counted_twice(scratch, tmp_path):
    dollar = {"usage": {"cost_usd": 1, "input_tokens": 5}}
    turns = [builds(n, f"echo {n} > same.txt", **dollar) for n in (1, 2)]
    turns += [{"call": "resolve", "tools": [write("same.txt")], **dollar}, {"step": "more"}]
    steps = [task(), meeting(tmp_path, "P1", "P2"), task("more"), *STEPS[1:]]
    set_up(scratch, TWO, *turns, steps=steps, run_budget_usd=1.5)

    def report(*arguments):
        return json.loads(scratch.cli("report", *arguments, "--json").stdout)

    assert "the run has spent $2 of $1.5" in drive(scratch, "run", to="halted").stdout
    assert [(run["slug"], run["totals"]["cost_usd"]) for run in report()["runs"]] == [
        ("feature", 2)
    ]
    assert "Added 0" in scratch.cli("ledger", "backfill").stdout

    scratch.configure(run_budget_usd=9)
    drive(scratch, "resume", to="done")

    final = report("feature")
    assert final["totals"]["cost_usd"] == sum(step["cost_usd"] or 0 for step in final["steps"]) == 3
    assert final["totals"]["seconds"] <= final["elapsed_s"]
    assert "Added 0" in scratch.cli("ledger", "backfill").stdout


def test_the_console_leads_from_the_run_to_each_phases_own_gate(scratch):
    set_up(scratch, TWO, steps=[*STEPS, gate()])
    drive(scratch, "run", to="parked_gate")
    console = Console(scratch)

    timeline, answer = console.page("/runs/feature").body, console.api("/feature/gate").json
    assert all(f'href="/runs/feature.P2/{path}"' in timeline for path in ("gate", "steps/work.1"))
    assert (answer["gate_id"], answer["fingerprint"]) == ("gate.0", status(scratch)["fingerprint"])
    assert console.page("/runs/feature/gate").headers["Location"] == "/runs/feature.P1/gate"
    shown = console.page("/runs/feature.P2/gate")
    assert ("p2.txt" in shown.words, "p1.txt" in shown.words) == (True, False)

    assert (
        console.submit(shown, "approve", slug="feature.P2").headers["Location"] == "/runs/feature"
    )

    scratch.wait_until(lambda: files(scratch) and scratch.run().situation == "parked_gate", 120)
    joined = console.page("/runs/feature.P2/steps/work.1")
    assert joined.headers["Location"] == "/runs/feature/steps/work.1"
    assert console.api("/feature/approve", {"seen": status(scratch)["fingerprint"]}).status == 200
    scratch.wait_until(lambda: scratch.run().situation == "done", 120)
    assert "join-tests?joined=P1" in console.page("/runs/feature/evidence").body
    assert console.broken_links("/runs/feature") == {}


def test_the_base_and_an_amended_plan_reach_phases_that_wait(scratch):
    set_up(scratch, TWO, builds(3, "cp base.txt p3.txt"))
    loop = {"id": "phases", "foreach": "plan.phases", "steps": [*STEPS, gate(when="item.id != P3")]}
    scratch.pipeline(stages=[{"id": "plan", "steps": [gate("agree", show=["plan.md"])]}, loop])
    drive(scratch, "run", to="parked_gate")
    drive(scratch, "approve", to="parked_gate")
    on_base(scratch, {"base.txt": "new\n"})
    drive(scratch, "sync", to="parked_gate")
    amended = plan(P1=[], P2=[], P3=["P1"])
    scratch.write(f"{DOCUMENTS}/plan.md", amended)

    answer = scratch.cli("reject", "feature", "--gate", "P1", "--notes", "See the plan.")
    assert_refused(answer, "does not have your edit of plan.md", "gauntlet resume feature")
    drive(scratch, "resume", to="parked_gate")

    assert status(scratch)["current_step"] == "agree"
    drive(scratch, "approve", to="parked_gate")
    assert scratch.git("show", f"{BRANCH}.P2:{DOCUMENTS}/plan.md") == amended.strip()
    drive(scratch, "approve", "--gate", "P1", to="parked_gate")
    drive(scratch, "approve", to="done")
    assert on_branch(scratch, f"{DOCUMENTS}/plan.md") == amended.strip()
    assert (on_branch(scratch, "p3.txt"), len(files(scratch))) == ("new", 4)
    assert set(paid_calls(scratch).values()) == {1}
    assert not any("put back" in warning for warning in scratch.run().state.warnings)


def test_each_phase_notifies_once_and_any_gate_can_end_the_run(scratch, monkeypatch):
    sent = []

    class Notifier:
        @gauntlet.hookimpl
        def gauntlet_notifiers(self):
            return {"list": lambda message, *_: sent.append(message["title"]) or True}

    scratch.plugins["notifier"] = Notifier()
    monkeypatch.delenv("GAUNTLET_NOTIFY_DISABLED", raising=False)
    limited = {"step": "work.0", "error": "usage_limit"}
    others_off = dict.fromkeys(("desktop", "slack", "webhook"), False)
    set_up(scratch, TWO, limited, steps=[*STEPS, gate()], notify=others_off)
    assert drive(scratch, "run", to="parked_usage_limit").stdout.count("are not confined") == 1

    drive(
        scratch, "reject", "--gate", "P2", "--terminal", "--notes", "No.", to="failed", exit_code=0
    )

    wait_for_deliveries()
    assert sorted(sent) == ["feature.P1: parked usage limit", "feature.P2: gate reached"]
    assert_no_child_is_left(scratch)


def test_abort_keeps_each_phases_work_and_spending(scratch):
    costly = builds(1, usage={"cost_usd": 0.25, "input_tokens": 5})
    set_up(scratch, TWO, costly, steps=[*STEPS, gate()])
    drive(scratch, "run", to="parked_gate")
    assert status(scratch)["totals"]["cost_usd"] == 0.25

    drive(scratch, "abort", to="aborted")

    assert status(scratch)["totals"]["cost_usd"] == 0.25
    kept = scratch.git("for-each-ref", "--format=%(refname)", "refs/gauntlet/backup").split()
    assert [scratch.git("show", f"{ref}:p{n}.txt") for n, ref in enumerate(kept, 1)] == ["1", "2"]
    assert_no_child_is_left(scratch)


def test_rollback_goes_by_the_order_in_which_phases_joined(scratch):
    set_up(scratch, FORK, steps=[*STEPS, gate(when="item.id == P1")])
    drive(scratch, "run", to="parked_gate")
    drive(scratch, "approve", to="done")

    drive(scratch, "rollback", "--phase", "2", to="parked_waiting")

    assert files(scratch) == ["p2.txt"]
    drive(scratch, "resume", to="parked_gate")
    drive(scratch, "approve", to="done")
    assert (len(files(scratch)), paid_calls(scratch)["work.1", "task-1"]) == (3, 1)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_driver_that_is_stopped_takes_its_phases_along_and_pays_nothing_twice(
    scratch, tmp_path, how
):
    set_up(scratch, TWO, steps=[task(), meeting(tmp_path, "P1", "P2", "P9"), *STEPS[1:]])
    driver = scratch.spawn("run", "feature")
    scratch.wait_until(lambda: (tmp_path / "0").exists() and (tmp_path / "1").exists(), 120)

    driver.send_signal(how)
    driver.wait(60)

    assert set(phases(scratch).values()) == {"orphaned" if how == signal.SIGKILL else "interrupted"}
    (tmp_path / "8").touch()
    drive(scratch, "resume", to="done")
    assert set(paid_calls(scratch).values()) == {1}
    assert_no_child_is_left(scratch)
