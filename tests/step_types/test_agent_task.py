import pytest

from helpers import (
    DOCUMENTS,
    PLAN,
    assert_refused,
    bash,
    calls,
    drive,
    gate,
    on_branch,
    script,
    step_file,
    subjects,
    task,
    write,
)

CONFLICT = {"reply": "I stopped.\n\n**UPSTREAM CONFLICT:** FR-1 and FR-2 disagree."}


def test_inputs_travel_inline_by_reference_or_by_phase(scratch):
    scratch.write(f"{DOCUMENTS}/plan.md", PLAN)
    script(scratch, {"step": "notes", "reply": "``` Some notes."}, {})
    inputs = [
        "notes.md",
        {"name": "prd.md", "mode": "reference"},
        {"name": "plan.md", "mode": "phase"},
    ]
    scratch.pipeline(task("notes", output="notes.md"), task(foreach="plan.phases", inputs=inputs))

    drive(scratch, "run", to="done")

    prompt = step_file(scratch, "work.1/prompt.md")
    assert "````\n``` Some notes.\n````" in prompt
    assert f"`{DOCUMENTS}/prd.md`" in prompt
    assert "It works" not in prompt
    assert ("Make one.txt" in prompt, prompt.count("Make two.txt")) == (False, 1)
    assert '"clause": "two.txt exists"' in prompt


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"prompt": "prompts/triage.md"}, "exactly one of `prompt` and `prompt_text`"),
        ({"validate": "plan_phases"}, "needs `output`"),
        ({"output": "a.md", "validate": "plan_phase"}, "did you mean 'plan_phases'?"),
        ({"inputs": [{"name": "prd.md", "mode": "phase"}]}, "only for plan.md"),
        (
            {"agent": "cheap", "output": "a", "inputs": [{"name": "prd.md", "mode": "reference"}]},
            "cheap cannot read files",
        ),
    ],
)
def test_options_that_cannot_work_are_refused_at_load(scratch, keys, complaint):
    scratch.configure(
        agents={"builder": {"adapter": "codex"}, "cheap": {"adapter": "api", "model": "x"}}
    )
    scratch.pipeline(task(**keys))

    assert_refused(scratch.cli("validate"), "standard.yaml:", complaint)


def test_an_invalid_output_goes_back_to_its_author_with_the_error(scratch):
    script(
        scratch,
        {"prompt": "P2 has no `frs`", "reply": PLAN},
        {"reply": PLAN.replace("  frs: [FR-2]\n", "")},
    )
    scratch.pipeline(task(output="plan.md", validate="plan_phases"))

    drive(scratch, "run", to="done")

    assert len(calls(scratch)) == 2
    assert subjects(scratch) == ["PLAN: Author plan.md"]


def test_after_two_repairs_a_person_mends_the_file_and_resume_only_checks_it(scratch):
    script(scratch, {"reply": "No plan."})
    scratch.pipeline(task(output="plan.md", validate="plan_phases"))
    result = drive(scratch, "run", to="parked_artifact_invalid")
    assert f"{DOCUMENTS}/plan.md: no ```gauntlet-phases block" in result.stdout
    drive(scratch, "resume", to="parked_artifact_invalid", exit_code=1)

    scratch.write(f"{DOCUMENTS}/plan.md", PLAN)

    assert "you mended it" in drive(scratch, "resume", to="done").stdout
    assert len(calls(scratch)) == 3
    assert subjects(scratch) == ["PLAN: Author plan.md", "PLAN: Edit plan.md by hand"]


def test_an_output_is_held_to_a_json_schema_and_can_be_committed(scratch):
    scratch.write(".gauntlet/schemas/size.json", {"properties": {"size": {"type": "integer"}}})
    script(
        scratch,
        {"prompt": "$.size: 'big' is not", "reply": {"size": 3}},
        {"reply": {"size": "big"}},
    )
    scratch.pipeline(
        task(output="size.json", validate="schema:schemas/size.json", commit_output=True)
    )

    drive(scratch, "run", to="done")

    assert on_branch(scratch, f"{DOCUMENTS}/size.json") == '{"size": 3}'


def test_a_conflict_parks_and_the_decision_reaches_this_and_later_agents_verbatim(scratch):
    decision = "FR-2 wins; don't `touch` FR-1."
    script(scratch, {"prompt": decision}, CONFLICT)
    scratch.pipeline(task(halt_on="UPSTREAM CONFLICT"), task("later"))
    assert "FR-1 and FR-2 disagree" in drive(scratch, "run", to="parked_for_response").stdout

    drive(scratch, "resume", "--response", decision, to="done")

    assert calls(scratch) == ["task-1", "task-2", "task-1"]
    assert decision in step_file(scratch, "later/prompt.md")


@pytest.mark.parametrize(("tools", "state"), [([write("a.txt")], "done"), ([], "failed")])
def test_a_settled_question_does_not_park_again(scratch, tools, state):
    script(scratch, CONFLICT | {"call": "task-1"}, CONFLICT | {"tools": tools})
    scratch.pipeline(task(halt_on="UPSTREAM CONFLICT"))
    drive(scratch, "run", to="parked_for_response")

    assert "your decision" in drive(scratch, "resume", "--accept-artifacts", to=state).stdout


def test_a_marker_mentioned_in_passing_is_no_signal(scratch):
    script(scratch, {"reply": "There was no UPSTREAM CONFLICT: all is well.\n## READY"})
    scratch.pipeline(task(halt_on="UPSTREAM CONFLICT", require_signal="READY"))

    drive(scratch, "run", to="done")


def test_an_agent_whose_writes_were_all_denied_is_not_done(scratch):
    script(scratch, {"tools": [bash("ls"), write("../outside.txt")]})
    scratch.pipeline(task())

    drive(scratch, "run", to="failed")

    assert scratch.run().state.stop.reason == "judge_deny"


def test_a_rejection_returns_to_the_author_with_its_earlier_work(scratch):
    script(scratch, {"prompt": "Shorter.", "reply": "Short."}, {"reply": "Very long."})
    scratch.pipeline(task(output="notes.md"), gate(show=["notes.md"]))
    drive(scratch, "run", to="parked_gate")

    result = drive(scratch, "reject", "--notes", "Shorter.", to="parked_gate")

    assert "Very long." in step_file(scratch, "work/prompt.md")
    assert (scratch.run().folder / "artifacts/notes.md").read_text() == "Short.\n"
    assert "nothing has changed" not in result.stdout
