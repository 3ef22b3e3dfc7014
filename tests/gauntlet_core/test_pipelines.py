import pytest

from helpers import assert_refused, drive, gate, script, shell, status, step_file, task


def trail(scratch):
    return (scratch.run().worktree / "trail").read_text().split()


@pytest.mark.parametrize(
    ("steps", "complaint"),
    [
        ([shell("a", timout_s=5)], "steps[0].timout_s: unknown key; did you mean 'timeout_s'?"),
        ([shell("a", when="confg.test_command")], "did you mean 'config.test_command'?"),
        ([shell("a", when="config.test_comand")], "did you mean 'test_command'?"),
        ([shell("a", when="vars.a and vars.b")], "write PATH, not PATH"),
        ([shell("a", when="config.worktree.setpu")], "did you mean 'setup'?"),
        ([shell("a", when="item.id")], "exists only under a foreach"),
        ([shell("a", foreach="[1, 2]")], "must be a dotted path"),
        ([shell("a"), shell("A")], "another step is called"),
        ([shell("../a")], "must be up to 64 letters"),
        ([shell("a", on_fail={"route_to": "b"}), shell("b")], "this step or an earlier one"),
        ([{"id": "a", "type": "shel"}], "did you mean 'shell'?"),
        ([{"id": "a", "type": "shell"}], "the key 'run' is missing"),
        ([shell("a", run=True)], "put it in quotes"),
        ([task(agent="biulder")], "did you mean 'builder'?"),
        ([task(inputs=["notes.md"])], "no earlier step writes 'notes.md'"),
        ([gate(show=["notes.md"]), task(output="notes.md")], "no earlier step writes"),
        ([task(output="../notes.md")], "no artifact name"),
        ([task(prompt_text=None, prompt="../../secret.md")], "leaves the asset folder"),
        ([task(prompt_text=None, prompt="prompts/triag.md")], "did you mean 'prompts/triage.md'?"),
        ([], "steps"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_a_load_error_with_its_line(scratch, steps, complaint):
    script(scratch)
    scratch.pipeline(*steps)

    assert_refused(scratch.cli("run", "feature"), "standard.yaml:", complaint)
    assert scratch.git("branch", "--list", "gauntlet/*") == ""


def test_an_unknown_pipeline_is_named(scratch):
    assert_refused(scratch.cli("run", "feature", "--pipeline", "standrad"), "did you mean")
    assert_refused(scratch.cli("run", "feature", "--pipeline-file", "no.yaml"), "no.yaml: No such")


@pytest.mark.parametrize(
    ("condition", "runs"),
    [
        ("vars.on", True),
        ("not vars.on", False),
        ("vars.size == 3", True),
        ("vars.size != 3", False),
        ("vars.size == 3.0", True),
        ("config.agents.verifier", False),
        ("vars.name == 'a b'", True),
        ("config.base_branch == main", True),
        ("config.worktree.setup", False),
        ("artifacts.prd.md", True),
        ("artifacts.plan.md", False),
    ],
)
def test_when_decides_whether_a_step_or_a_stage_runs(scratch, condition, runs):
    stages = [
        {"id": "one", "steps": [shell("a", when=condition)]},
        {"id": "two", "when": condition, "steps": [shell("b")]},
    ]
    scratch.pipeline(stages=stages, vars={"on": True, "size": 3, "name": "a b"})

    drive(scratch, "run", to="done")

    assert [step["status"] for step in status(scratch)["steps"]] == [
        "done" if runs else "skipped"
    ] * 2


def test_foreach_runs_a_stage_or_a_step_for_each_item_in_order(scratch):
    note = 'echo "{}:$GAUNTLET_ITEM" >> trail'.format
    stages = [
        {
            "id": "one",
            "foreach": "vars.items",
            "steps": [shell("a", note("a")), shell("b", note("b"), when="item != x")],
        },
        {"id": "two", "steps": [shell("c", note("c"), foreach="vars.items")]},
    ]
    scratch.pipeline(stages=stages, vars={"items": ["x", "$(y)"]})

    drive(scratch, "run", to="done")

    assert trail(scratch) == ["a:x", "a:$(y)", "b:$(y)", "c:x", "c:$(y)"]
    assert [(step["id"], step["iteration"]) for step in status(scratch)["steps"]][:3] == [
        ("a", 0),
        ("b", 0),
        ("a", 1),
    ]


def test_on_fail_routes_back_within_its_budget_and_each_resume_grants_one_more(scratch):
    scratch.pipeline(
        shell("make", "echo made >> trail"),
        shell(
            "check", "test $(wc -l < trail) -ge 4", on_fail={"route_to": "make", "max_retries": 1}
        ),
    )

    drive(scratch, "run", to="failed")
    assert len(trail(scratch)) == 2
    drive(scratch, "resume", to="failed")
    assert len(trail(scratch)) == 3
    drive(scratch, "resume", to="done")


def test_a_time_out_is_not_routed(scratch):
    scratch.pipeline(
        shell(
            "slow",
            "echo x >> trail; sleep 9",
            timeout_s=0.3,
            on_fail={"route_to": "slow", "max_retries": 3},
        )
    )

    drive(scratch, "run", to="halted")

    assert trail(scratch) == ["x"]


def test_a_run_keeps_the_pipeline_and_prompts_that_it_started_with(scratch):
    script(scratch, {})
    scratch.write(".gauntlet/prompts/mine.md", "The first wording.")
    scratch.pipeline(gate(), task(prompt_text=None, prompt="prompts/mine.md"))
    drive(scratch, "run", to="parked_gate")
    scratch.write(".gauntlet/prompts/mine.md", "The second wording.")
    scratch.pipeline(shell("other", "false"))

    drive(scratch, "approve", to="done")

    assert step_file(scratch, "work/prompt.md").startswith("The first wording.")


def test_a_changed_frozen_copy_is_refused(scratch):
    scratch.pipeline(gate())
    drive(scratch, "run", to="parked_gate")
    with (scratch.run().folder / "pipeline.yaml").open("a") as frozen:
        frozen.write("\n# edited\n")

    assert_refused(scratch.cli("approve", "feature"), "has changed since the run started")
    drive(scratch, "abort", to="aborted")
