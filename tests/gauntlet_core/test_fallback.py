"""A profile's `fallback` takes over at a usage limit or an outage. The agents are scripted."""

import json

import pytest

import side_by_side
from helpers import (
    assert_refused,
    audit,
    bash,
    commit,
    cycle,
    drive,
    gate,
    journal,
    on_branch,
    status,
    step_file,
    task,
    write,
)
from reviewing import FIX, NOTHING_NEW, confirm, finding, review, triage

LIMIT = {"error": "usage_limit", "reply": "No more until five."}
OUTAGE = {"error": "unavailable", "reply": "Overloaded."}


def set_up(scratch, *, fallbacks, models=None, **scripts):
    """Give each profile a script of its own. Its model has its name, unless `models` says so."""
    agents = {}
    for name, turns in ({"reviewer": [], "triage": [], "escalation": []} | scripts).items():
        scratch.write(f".gauntlet/{name}.yaml", turns)
        agents[name] = {
            "adapter": "scripted",
            "script": f".gauntlet/{name}.yaml",
            "model": (models or {}).get(name, name),
            "fallback": fallbacks.get(name),
        }
    scratch.configure(agents=agents, dependency_retry_base_s=0, dependency_retry_attempts=1)


def takers(scratch):
    return [row.get("fallback") or row["profile"] for row in journal(scratch, "TurnStarted")]


def test_a_fallback_finishes_the_work_and_takes_the_next_calls_too(scratch):
    begins = {"tools": [write("a.txt", "half\n")], **LIMIT}
    finishes = {"prompt": "Another agent began", "tools": [bash("echo whole >> a.txt")]}
    spare = [finishes, {"step": "polish", "usage": {"cost_usd": 2}}]
    set_up(scratch, fallbacks={"builder": "spare"}, builder=[begins], spare=spare)
    scratch.pipeline(task(), task("polish"), commit())

    said = drive(scratch, "run", to="done").stdout

    assert on_branch(scratch, "a.txt") == "half\nwhole"
    assert takers(scratch) == ["builder", "spare", "spare"]
    switch = "builder is at its usage limit, so spare takes over"
    assert switch in said
    assert "spare for builder (scripted, spare)" in said
    assert switch in status(scratch)["warnings"]
    assert scratch.run().state.usage["builder"].cost_usd == 2


def test_only_an_outage_that_outlasts_the_retries_switches(scratch):
    builder = [{"step": "work", "times": 1, **OUTAGE}, {"step": "work"}, OUTAGE]
    set_up(scratch, fallbacks={"builder": "spare"}, builder=builder, spare=[{}])
    scratch.pipeline(task(), task("polish"))

    drive(scratch, "run", to="done")

    assert takers(scratch) == [*["builder"] * 4, "spare"]
    assert "Another agent" not in step_file(scratch, "polish/prompt.md")


def test_a_refused_login_halts_and_does_not_switch(scratch):
    set_up(scratch, fallbacks={"builder": "spare"}, builder=[{"error": "refused"}], spare=[{}])
    scratch.pipeline(task())

    drive(scratch, "run", to="halted")

    assert takers(scratch) == ["builder"]


def test_with_all_out_the_run_parks_and_the_one_that_began_goes_on(scratch):
    spare = [
        {"times": 1, "tools": [write("a.txt")], **LIMIT},
        {"prompt": "cut short", "step": "work"},
    ]
    builder = [{"times": 1, **LIMIT}, {"step": "polish"}]
    set_up(
        scratch, fallbacks={"builder": "spare", "spare": "builder"}, builder=builder, spare=spare
    )
    scratch.pipeline(task(), task("polish"))

    drive(scratch, "run", to="parked_usage_limit")
    assert scratch.run().state.stop.message == (
        "builder: No more until five.; spare: No more until five."
    )
    drive(scratch, "resume", to="done")

    assert takers(scratch) == ["builder", "spare", "spare", "builder"]


def test_the_judge_falls_back_and_its_outage_is_not_taken_for_the_builders(scratch):
    allow = {"reply": {"decision": "allow", "risk_category": "none", "rationale": "Harmless."}}
    builder = [{"tools": [bash("""python3 -c "import os; os.system('echo x > a.txt')" """)]}]
    set_up(
        scratch,
        fallbacks={"builder": "spare", "judge_llm": "second_judge"},
        builder=builder,
        spare=builder,
        judge_llm=[LIMIT],
        second_judge=[{"times": 1, **OUTAGE}, allow],
    )
    scratch.pipeline(task())

    drive(scratch, "run", to="parked_provider_unavailable")
    drive(scratch, "resume", to="done")

    assert takers(scratch) == ["builder", "judge_llm", "second_judge"] * 2
    assert [row["decision"] for row in audit(scratch)] == ["deny", "allow"]


def test_an_enforced_usage_window_switches_and_holds_for_the_fallback_too(scratch):
    builder = [{"usage": {"input_tokens": 90}}]
    set_up(scratch, fallbacks={"builder": "spare"}, builder=builder, spare=[{}])
    window = {"window_hours": 1, "window_budget": 100, "enforce": True}
    scratch.configure(providers={"scripted": window})
    scratch.pipeline(task(), task("polish"))

    said = drive(scratch, "run", to="parked_usage_window").stdout

    assert "builder has filled its usage window, so spare takes over" in said
    assert takers(scratch) == ["builder"]


@pytest.mark.parametrize(
    ("model", "notice"),
    [
        ("vendor/Builder", "had become the same model, builder"),
        ("big-builder-5", "had probably become the same model, as builder and big-builder-5"),
        ("builders", None),
    ],
)
def test_the_gate_says_when_builder_and_reviewer_became_one_model(scratch, model, notice):
    set_up(
        scratch,
        fallbacks={"reviewer": "spare"},
        models={"spare": model},
        builder=[{"tools": [write("a.txt")]}],
        reviewer=[LIMIT],
        spare=[NOTHING_NEW],
    )
    scratch.pipeline(task(), commit(), cycle(), gate())

    at_the_gate = drive(scratch, "run", to="parked_gate").stdout
    drive(scratch, "approve", to="done")

    for text in (at_the_gate, scratch.run().published("PR.md").read_text()):
        assert "stood in for reviewer" in text
        assert f"builder and reviewer {notice}" in text if notice else "same model" not in text


def test_a_plan_that_the_reviewers_model_wrote_is_not_independently_reviewed(scratch):
    reviewer = [{"step": "work", "reply": "# A plan"}, NOTHING_NEW]
    set_up(scratch, fallbacks={"builder": "reviewer"}, builder=[LIMIT], reviewer=reviewer)
    scratch.pipeline(task(output="a.md", repo_write=False), cycle(artifact="a.md"), gate())

    assert "cycle was not independent" in drive(scratch, "run", to="parked_gate").stdout


def test_a_gate_hears_of_a_panel_and_of_work_in_earlier_stages(scratch):
    set_up(
        scratch,
        fallbacks={"builder": "reviewer", "second": "reviewer"},
        builder=[LIMIT],
        second=[LIMIT],
        reviewer=[{"step": "work", "tools": [write("a.txt")]}, review(call="r1-review/*")],
    )
    panel = cycle(reviewer=None, reviewers=["reviewer", "second"], review_base="main")
    stages = {"build": [task(), commit()], "check": [panel], "end": [gate()]}
    scratch.pipeline(stages=[{"id": name, "steps": steps} for name, steps in stages.items()])

    drive(scratch, "run", to="parked_gate")

    at_the_gate = "\n".join(scratch.run().state.stop.details)
    assert "stood in for builder" in at_the_gate
    assert "not independent: builder and reviewer had become" in at_the_gate
    assert "fewer opinions than reviewers: reviewer and second had become" in at_the_gate


def test_a_fixer_that_confirms_its_own_fix_is_named(scratch):
    set_up(
        scratch,
        fallbacks={"second": "builder"},
        builder=[{"step": "work", "tools": [write("a.txt")]}, FIX, confirm(F1="resolved")],
        reviewer=[review(finding()), NOTHING_NEW],
        triage=[triage()],
        second=[LIMIT],
    )
    scratch.pipeline(task(), commit(), cycle(confirmer="second"), gate())

    assert "builder and second had become" in drive(scratch, "run", to="parked_gate").stdout


def test_the_reviews_of_phases_side_by_side_and_of_their_merge_are_named(scratch):
    steps = (task(), commit(), cycle())
    side_by_side.set_up(scratch, side_by_side.plan(P1=[], P2=[]), steps=steps)
    builder = [side_by_side.builds(n, f"echo {n} > same.txt") for n in (1, 2)]
    builder += [{"call": "resolve", "tools": [write("same.txt", "both\n")]}, NOTHING_NEW]
    set_up(scratch, fallbacks={"reviewer": "builder"}, builder=builder, reviewer=[LIMIT])

    drive(scratch, "run", to="done")

    assert scratch.run().published("PR.md").read_text().count("was not independent") == 3
    assert "reviewer is at its usage limit, so builder takes over" in status(scratch)["warnings"]


def test_a_review_in_json_says_who_stood_in(scratch):
    set_up(scratch, fallbacks={"reviewer": "builder"}, builder=[NOTHING_NEW], reviewer=[LIMIT])
    scratch.commit("Set up")
    scratch.git("switch", "--create", "change")
    scratch.write("a.txt", "a\n")
    scratch.commit("Add a")

    report = json.loads(scratch.cli("review", "--format", "json").stdout)

    assert report["fallbacks"] == ["builder (builder) stood in for reviewer."]


def test_a_role_that_the_same_limit_would_stop_is_named_at_the_start(scratch):
    claude = {"adapter": "claude-code", "executable": "/bin/false"}
    spare = {"adapter": "acp", "agent": "gemini", "executable": "/bin/false"}
    agents = {"builder": claude | {"fallback": "spare"}, "mechanic": claude, "spare": spare}
    scratch.configure(agents=agents)
    scratch.pipeline(task(), commit(message_agent="mechanic"))

    result = scratch.cli("run", "feature")

    assert "give a fallback to mechanic too" in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("spare", "problem"),
    [
        (None, "no agent profile 'spare'"),
        ({"adapter": "api", "model": "openai/x"}, "which its fallback 'spare' cannot"),
        ({"adapter": "scripted", "script": "none.yaml"}, "cannot stand in for a model"),
    ],
)
def test_a_fallback_that_could_not_serve_is_refused_at_the_start(scratch, spare, problem):
    builder = {"adapter": "claude-code", "fallback": "spare"}
    scratch.configure(agents={"builder": builder} | ({"spare": spare} if spare else {}))
    scratch.pipeline(task(), commit())

    assert_refused(scratch.cli("run", "feature"), "config.yaml:", problem)
