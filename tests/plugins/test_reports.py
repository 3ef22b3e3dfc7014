import json
import re

import pytest

from helpers import assert_refused, drive, gate, script, shell, task
from reviewing import FIX, confirm, finding, play, review, triage


def costing(turn, usd):
    usage = {"input_tokens": 1000, "cached_input_tokens": 250, "output_tokens": 10, "cost_usd": usd}
    return turn | {"usage": usage}


def report(scratch, *args):
    return json.loads(scratch.cli("report", *args, "--json").stdout)


def by_name(rows, key):
    return {row["name"]: row[key] for row in rows}


@pytest.fixture
def reviewed(scratch):
    """One lens finds a real defect, whose first fix fails. The other only picks a nit."""
    play(
        scratch,
        costing(review(finding(), call="*-correctness"), 2),
        costing(review(finding("F2", "nit", "Call it otherwise."), call="*-security"), 3),
        costing(review(call="r2-review"), 1),
        costing(triage("bikeshedding", "reject", call="*/F2"), 0.25),
        costing(triage(), 0.25),
        costing(FIX, None),
        costing(confirm("r1-confirm", F1="unresolved"), 0.5),
        costing(confirm(F1="resolved"), 0.5),
        reviewer=None,
        reviewers=[{"profile": "reviewer", "lens": lens} for lens in ("correctness", "security")],
    )
    drive(scratch, "run", to="done")
    return scratch


def test_spend_adds_up_each_way_and_an_unknown_cost_is_not_zero(reviewed):
    data, text = report(reviewed, "feature"), reviewed.cli("report", "feature").stdout

    assert by_name(data["profiles"], "cost_usd") == {"reviewer": 7, "triage": 0.5, "builder": None}
    assert by_name(data["steps"], "cost_usd") == {"make": None, "commit": None, "cycle": 7.5}
    costs = by_name(data["activities"], "cost_usd")
    assert (costs["review"], costs["confirm"], costs["fix"]) == (6, 1, None)
    assert (data["totals"]["cache_share"], data["totals"]["unpriced_turns"]) == (0.25, 2)
    assert by_name(data["activities"], "seconds")["make"] > 0
    assert "Cost: $7.50 + unknown." in text
    assert re.search(r"builder +unknown +2,000 +25% +20 +2 ", text)
    assert "$0.00" not in text
    assert "Scripted agents" in text


def test_each_lens_has_the_cost_of_its_confirmed_findings(reviewed):
    rows = {row["lens"]: row for row in report(reviewed, "feature")["reviewers"]}

    keys = ("raised", "confirmed", "alone", "cost_usd", "cost_per_confirmed_usd")
    assert [rows["correctness"][key] for key in keys] == [1, 1, 1, 2, 2]
    assert [rows["security"][key] for key in keys] == [1, 0, 0, 3, None]


def test_the_trend_covers_every_run_that_can_be_read(reviewed):
    reviewed.cli("clean", "feature", "--force")
    odd = {"tool": "Bash", "input": {"command": "acme-tool || touch ok"}}
    allow = {"decision": "allow", "rationale": "Fine.", "risk_category": "none"}
    again = costing({"prompt": "failed", "tools": [odd]}, 1)
    script(
        reviewed,
        {"call": "judge/*", "reply": allow, "usage": {"cost_usd": 0}},
        again,
        costing({}, 1),
    )
    scripted = {"adapter": "scripted", "script": ".gauntlet/script.yaml"}
    reviewed.configure(agents={"builder": scripted, "judge_llm": scripted})
    steps = [task(), shell("tests", "test -f ok", on_fail={"route_to": "work", "max_retries": 1})]
    reviewed.pipeline(
        vars={"p": ["P1", "P2"]}, stages=[{"id": "s", "foreach": "vars.p", "steps": steps}]
    )
    drive(reviewed, "run", to="done")
    reviewed.write(".gauntlet/runs/broken/run-1/journal.jsonl", "nonsense\n")

    data = report(reviewed, "--trend")

    first, second = data["runs"]
    assert [first[k] for k in ("findings_per_round", "legitimate_share", "fix_survival")] == [
        1,
        0.5,
        0.5,
    ]
    assert [second[k] for k in ("test_loops", "judge_model_rate", "cost_per_phase_usd")] == [
        1,
        1,
        1.5,
    ]
    assert data["overall"]["judge_model_rate"] == 1 / 3
    assert "broken" in data["unreadable"][0]
    assert report(reviewed, "feature", "--trend")["unreadable"] == []
    assert re.search(r"All +1.0 +50% +50% +1 +33% +\$1.50", reviewed.cli("report").stdout)


def test_with_no_run_there_is_nothing_to_report(scratch):
    assert scratch.cli("report", "--trend").stdout == "There are no runs yet.\n"
    assert_refused(scratch.cli("report", "feature"), "has no run")


def test_a_reader_who_was_not_there_can_follow_every_decision(scratch):
    push = {"tool": "Bash", "input": {"command": "git push --force"}}
    mend = {"tool": "Bash", "input": {"command": "echo x >> ok"}}
    script(scratch, {"times": 1}, {"tools": [push, mend]})
    tests = shell("tests", "cat ok", on_fail={"route_to": "work", "max_retries": 1})
    scratch.pipeline(task(), tests, gate())
    drive(scratch, "run", to="parked_gate")
    drive(scratch, "reject", "--notes=Not <b>yet</b>", to="parked_gate")
    drive(scratch, "approve", "--notes=Good now", to="done")

    folder = scratch.run().folder
    story, draft = (folder / "RUN.md").read_text(), folder.with_name("PR.md").read_text()

    turns = ("**tests** failed and went back to **work**", r"rejected: Not \<b\>yet", "Good now")
    assert [turn in draft for turn in turns] == [False, False, True]
    assert "Rejected at `gate` by" in draft
    assert r": Not \<b\>yet" in draft
    places = [story.rindex(turn) for turn in (*turns, "git push --force")]
    assert places == sorted(places)
