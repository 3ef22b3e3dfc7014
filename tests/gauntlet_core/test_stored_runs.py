"""A run that a release has stored opens in every later one. Never regenerate these files."""

import json
import shutil
from pathlib import Path

from consoles import Console
from helpers import DOCUMENTS, status

STORED = Path(__file__).with_name("stored")


def test_a_parked_run_in_format_1_opens_whole(scratch):
    folder = scratch.root / DOCUMENTS / "stored"
    (folder / "steps/cycle.0").mkdir(parents=True)
    shutil.copy(STORED / "format-1/journal.jsonl", folder)
    shutil.copy(STORED / "format-1/ledger.json", folder / "steps/cycle.0")

    report, state = status(scratch), scratch.run().state

    assert (report["state"], report["current_step"]) == ("parked_gate", "gate.0")
    assert [step["status"] for step in report["steps"]] == ["done"] * 6 + ["parked"] + [
        "pending"
    ] * 5
    assert report["totals"]["cost_usd"] == 0.25
    assert report["gate"]["convergence"]["accepted_total"] == 1
    assert [(d.kind, d.text) for d in state.decisions][1] == ("respond", "The first.")
    assert (list(state.approved), state.step("tests.0").routes) == (["prd.md"], 1)
    assert [commit.subject for commit in state.commits] == [
        "P1: One",
        "P1.1: Address review — 1 fixed, 0 declined",
    ]


def test_a_finished_run_in_format_1_opens_whole(scratch):
    """It is the demo's, whose agents are scripted."""
    folder = scratch.root / ".gauntlet/runs/split-bill/run-2026-12-26T07-34-48"
    shutil.copytree(STORED / "format-1-finished", folder)

    overview = json.loads(scratch.cli("status", "split-bill", "--json").stdout)
    report = json.loads(scratch.cli("report", "split-bill", "--json").stdout)

    assert (overview["state"], len(overview["steps"])) == ("done", 24)
    assert [commit.phase for commit in scratch.run("split-bill").state.commits] == [
        "P1",
        "P1",
        "P2",
    ]
    assert (report["totals"]["turns"], report["totals"]["cost_usd"]) == (21, None)
    assert "split-bill/001  pending" in scratch.cli("proposals", "list").stdout
    console = Console(scratch)
    assert "1 fixed" in console.ask("/runs/split-bill", Cookie=console.cookie).words
    assert console.api("/split-bill/judge-audit").body.count('"decision_id"') == 3
