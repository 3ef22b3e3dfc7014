import json
from pathlib import Path

import pytest

from helpers import DOCUMENTS, calls, drive, script, status, task


def ledger():
    return Path.home() / ".gauntlet/usage-ledger.jsonl"


def rows():
    return [json.loads(line) for line in ledger().read_text().split("\n") if line]


@pytest.fixture(autouse=True)
def three_costly_steps(scratch):
    script(scratch, {"reply": "A private reply.", "usage": {"input_tokens": 100, "cost_usd": 1}})
    scratch.pipeline(task("a"), task("b"), task("c"))


def test_a_run_halts_at_its_budget_and_goes_on_once_it_is_raised(scratch):
    scratch.configure(run_budget_usd=1.5)
    assert "has spent $2 of $1.5" in drive(scratch, "run", to="halted").stdout
    drive(scratch, "resume", to="halted")

    scratch.configure(run_budget_usd=5)

    drive(scratch, "resume", to="done")
    assert len(calls(scratch)) == 3


def test_the_ledger_holds_counts_and_no_content(scratch):
    drive(scratch, "run", to="done")

    assert [(row["provider"], row["tokens"], row["cost_usd"]) for row in rows()] == [
        ("scripted", 100, 1)
    ] * 3
    assert not any(word in ledger().read_text() for word in ("private", "feature", "repo"))


def test_backfill_enters_earlier_runs_once(scratch):
    drive(scratch, "run", to="done")
    live = rows()
    ledger().unlink()
    foreign = {"slug": "old", "run_id": "r", "agent_usage": {"builder": {"input_tokens": 7}}}
    scratch.write(f"{DOCUMENTS}/run-old/manifest.json", foreign)
    scratch.write(f"{DOCUMENTS}/run-torn/manifest.json", "{")

    first, second = (scratch.cli("ledger", "backfill") for _ in range(2))

    assert (first.stdout[:7], second.stdout[:7]) == ("Added 4", "Added 0")
    assert "skipped" in first.stderr
    assert [row for row in rows() if row["tokens"] != 7] == live


@pytest.mark.parametrize(("unit", "budget"), [("tokens", 250), ("cost", 2.5)])
def test_an_enforced_window_parks_before_the_call_that_would_not_fit(scratch, unit, budget):
    window = {"window_hours": 5, "window_budget": budget, "budget_unit": unit, "enforce": True}
    scratch.configure(providers={"scripted": window})
    drive(scratch, "run", to="parked_usage_window")
    assert (len(calls(scratch)), scratch.run().state.stop.until.timestamp()) == (
        2,
        pytest.approx(rows()[0]["at"] + 5 * 3600, abs=1),
    )

    aged = (row | {"at": at} for row in rows() for at in (0, "not a time"))
    ledger().write_text("".join(json.dumps(row) + "\n" for row in aged) + "{torn")

    drive(scratch, "resume", to="done")


def test_an_advisory_window_warns_once(scratch):
    scratch.configure(providers={"scripted": {"window_hours": 5, "window_budget": 50}})

    drive(scratch, "run", to="done")

    assert status(scratch)["warnings"] == ["a call to scripted may not fit its 5-hour usage window"]


def test_retries_count_against_the_runs_budget(scratch):
    script(scratch, {"error": "unavailable", "usage": {"cost_usd": 1}})
    scratch.configure(run_budget_usd=0.5)

    drive(scratch, "run", to="halted")

    assert len(calls(scratch)) == 1


def test_a_window_for_a_provider_that_no_agent_uses_is_pointed_out(scratch):
    scratch.configure(providers={"script": {"window_hours": 5, "window_budget": 50}})

    assert (
        "limits no agent profile; did you mean 'scripted'?"
        in drive(scratch, "run", to="done").stdout
    )
