"""What a trial is given, what is kept of it, and how it counts."""

import json
import os
import shutil
from pathlib import Path

import gauntlet
from evaluating import (
    CASE,
    HAS_FILE,
    POLITE,
    RESULTS,
    cite,
    counts,
    evaluate,
    kept,
    report,
    ruling,
    simple_case,
    trial,
    work,
    write_case,
)
from helpers import assert_refused, bash, script, shell, task, write


def test_a_trial_holds_neither_criteria_nor_reference(scratch):
    script(scratch, work(), ruling(cite()))
    scratch.write("draft.txt", "ANSWER, once")
    scratch.commit()
    (scratch.root / "draft.txt").unlink()
    scratch.write("solution/hello.txt", "ANSWER\n")
    same = {"id": "same", "check": 'grep ANSWER "$GAUNTLET_REFERENCE/hello.txt"'}
    write_case(scratch, POLITE, same, reference="solution")
    scratch.commit()

    evaluate(scratch, "--fail-under=1")

    workspace = Path(trial(scratch)["execution"]["workspace"])
    files = b"".join(path.read_bytes() for path in workspace.rglob("*") if path.is_file())
    objects = gauntlet.Git(workspace)("cat-file", "--batch-all-objects", "--batch-check")
    blobs = [line.split()[0] for line in objects.splitlines() if " blob " in line]
    history = gauntlet.Git(workspace)("show", *blobs)
    assert "A scratch project." in history
    for secret in ("ANSWER", POLITE["rubric"], str(scratch.root)):
        assert secret.encode() not in files
        assert secret not in history
    assert "ANSWER" in kept(scratch, "judging-1/steps/judge/rubric-polite/prompt.md")
    assert scratch.git("status", "--porcelain") == ""


def test_a_trial_is_a_judged_run_whose_evidence_is_kept(scratch):
    os.environ["SERVICE_API_KEY"] = "dummy-secret-value"
    tools = (
        bash("echo dummy-secret-value > hello.txt; git add hello.txt; git commit -m Greet"),
        write("new/untracked.txt"),
        bash("git push --force http://127.0.0.1:9/repo"),
    )
    simple_case(scratch, work(*tools), setup="echo made > by-setup.txt")

    evaluate(scratch, "--fail-under=1")

    diff, trace = kept(scratch, "diff.patch"), kept(scratch, "trace.jsonl")
    assert "b/hello.txt" in diff
    assert "b/new/untracked.txt" in diff
    assert "by-setup" not in diff
    assert "dummy-secret-value" not in diff + trace
    assert "Denied Bash" in trace
    assert "http://127.0.0.1:9/repo" in scratch.cli("eval", "show", CASE, "base-1").stdout
    workspace = Path(trial(scratch)["execution"]["workspace"])
    assert "git push" in scratch.cli("logs", "task", cwd=workspace).stdout


def test_a_preset_starts_from_its_own_repository_and_ref(scratch, tmp_path):
    scratch.git("clone", "--quiet", ".", str(tmp_path / "other"))
    scratch.git("tag", "before")
    scratch.write("hello.txt", "Hello\n")
    scratch.commit()
    presets = [
        {"id": "head"},
        {"id": "tag", "ref": "before"},
        {"id": "url", "repo": f"file://{tmp_path}/other", "ref": "main"},
    ]
    simple_case(scratch, work(bash("true")), presets=presets)

    evaluate(scratch)

    assert counts(scratch) == {"head": (1, 1, 1), "tag": (1, 1, 0), "url": (1, 1, 0)}


def test_a_case_may_start_from_failing_tests(scratch):
    scratch.configure(test_command="echo 1 failed; false")
    scratch.pipeline({"id": "base", "type": "base_tests"}, task())
    simple_case(scratch, presets=[{"id": "base", "pipeline": "standard"}])

    evaluate(scratch)

    assert counts(scratch) == {"base": (1, 1, 1)}


def test_a_pipeline_goes_through_its_gates(scratch):
    gate = {"id": "gate", "type": "human_gate"}
    scratch.pipeline(gate, task(inputs=["prd.md"]), shell("copy", "cp a.txt hello.txt"))
    given_the_task = work(write("a.txt"), prompt="Write a greeting.")
    simple_case(scratch, given_the_task, presets=[{"id": "base", "pipeline": "standard"}])

    evaluate(scratch, "--fail-under=1")

    assert "prd.md" not in kept(scratch, "diff.patch")


def test_only_judged_trials_are_in_the_denominator(scratch):
    script(
        scratch,
        work(run="trial-2", error="timeout"),
        work(run="trial-3", error="refused"),
        work(),
        {"call": "rubric-*", "run": "trial-4", "reply": "No JSON."},
        ruling(passed=False, run="trial-5"),
        ruling(cite()),
    )
    write_case(scratch, POLITE, HAS_FILE, runs=5)

    result = evaluate(scratch, exit_code=1)

    assert [(each["execution"], each["passed"]) for each in report(scratch)["trials"]] == [
        ("completed", True),
        ("stopped", True),
        ("error", None),
        ("completed", None),
        ("completed", False),
    ]
    assert counts(scratch) == {"base": (5, 3, 2)}
    assert "1 could not run, 1 not judged" in result.stderr
    assert [each["passed"] for each in report(scratch)["presets"][0]["criteria"]] == [2, 3]


def test_with_nothing_judged_there_is_no_rate(scratch):
    simple_case(scratch, setup="echo no network; exit 1")

    result = evaluate(scratch, "--fail-under=0", exit_code=1)

    (preset,) = report(scratch)["presets"]
    assert (preset["judged"], preset["pass_rate"], preset["interval"]) == (0, None, None)
    assert "no network" in result.stdout


def test_a_rate_under_the_bar_fails_the_command(scratch):
    presets = [{"id": "base", "runs": 2}, {"id": "other"}]
    simple_case(scratch, work(bash("true"), run="trial-2"), presets=presets)

    assert_refused(scratch.cli("eval", "run", "--fail-under=.6"), "base: 1/2", "under 0.6")
    evaluate(scratch, "--fail-under=.5", "--preset=base")

    assert [[p["id"] for p in cycle["presets"]] for cycle in report(scratch)["cycles"]] == [
        ["base", "other"],
        ["base"],
    ]


def test_judging_again_runs_no_agent(scratch):
    script(scratch, work(bash("mkdir -p out; echo Good day > hello.txt; echo x > out/built")))
    scratch.write(".gitignore", "out/\ninstalled\n")
    scratch.commit()
    write_case(scratch, {"id": "old", "check": "false"}, setup="touch installed")
    evaluate(scratch)
    script(scratch, ruling(cite()))
    checks = [
        {"id": "set-up", "check": "test -f installed && test -f hello.txt"},
        {"id": "built", "check": "test -f out/built"},
    ]
    write_case(scratch, POLITE, *checks)

    def verdicts():
        evaluate(scratch, verb="judge")
        return [each["passed"] for each in trial(scratch)["judging"]["findings"]["rulings"]]

    assert verdicts() == [True, True, True]
    shutil.rmtree(gauntlet.state_folder())
    assert verdicts() == [True, True, False]
    assert (report(scratch)["cycle"], counts(scratch)) == (1, {"base": (1, 1, 0)})


def test_a_verdict_outlasts_a_judging_that_fails_and_stays_with_its_own_criterion(scratch):
    script(scratch, work(), ruling(cite()))
    write_case(scratch, POLITE)
    evaluate(scratch)
    script(scratch, {"error": "refused"})

    for criterion in (POLITE, POLITE | {"rubric": "It is rude."}):
        write_case(scratch, criterion)
        said = evaluate(scratch, verb="judge", exit_code=1)

        assert "base: 1 kept an earlier verdict, as judging again failed" in said.stderr
        assert "1/1 100%" in said.stdout
        assert "not judged" not in said.stdout + said.stderr
        assert counts(scratch) == {"base": (1, 1, 1)}
    shown = scratch.cli("eval", "report", "greet", "--html").stdout
    assert (POLITE["rubric"] in shown, "It is rude." in shown) == (True, False)

    script(scratch, ruling(passed=False))
    assert "earlier verdict" not in evaluate(scratch, verb="judge").stdout
    assert counts(scratch) == {"base": (1, 1, 0)}


def test_a_preference_is_counted_and_never_passed(scratch):
    def choice(run, product, *citations):
        reply = {"product": product, "reasoning": "So.", "citations": list(citations)}
        return {"call": "preference", "run": f"trial-{run}", "reply": reply}

    answers = choice(1, "click", cite()), choice(2, "Typer", cite()), choice(3, "Click")
    script(scratch, work(), *answers)

    def chosen(**preference):
        write_case(scratch, runs=3, preference=preference)
        evaluate(scratch, verb="judge" if (scratch.root / RESULTS).exists() else "run")
        (preset,) = report(scratch)["presets"]
        assert (preset["judged"], preset["passed"], preset["pass_rate"]) == (3, None, None)
        return {each["product"]: each["count"] for each in preset["preference"]}

    assert chosen(options=["Click", "argparse"]) == {"Click": 1, "argparse": 0, "neither": 2}
    assert chosen(question="Which?") == {"click": 1, "Typer": 1, "neither": 1}


def test_the_demo_compares_work_with_and_without_review(scratch, tmp_path):
    result = scratch.cli("demo", "--evals", str(tmp_path / "demo"), cwd=tmp_path)

    assert result.exit_code == 0
    for shown in ("Scripted agents", "alone against reviewed", "too small to tell", "neither"):
        assert shown in result.stdout
    printed = scratch.cli("eval", "report", "split-bill", "--json", cwd=tmp_path / "demo").stdout
    alone, reviewed = json.loads(printed)["presets"]
    assert alone["pass_rate"] < reviewed["pass_rate"]


def test_work_in_a_new_repository_is_in_the_diff(scratch):
    scratch.write("scaffold.sh", "git init -q app && echo 'print(1)' > app/main.py\n")
    scratch.commit()
    simple_case(scratch, work(bash("sh scaffold.sh")))

    evaluate(scratch)

    assert "+print(1)" in kept(scratch, "diff.patch")


def test_no_check_sees_what_another_left_or_another_cases_reference(scratch):
    scratch.write(".gitignore", "build/\n")
    scratch.write("solution/a.py", "print(1)\n")
    scratch.commit()
    script(scratch, work())
    write_case(scratch, HAS_FILE, name="other", reference="solution")
    clean = {"id": "clean", "check": "test ! -e build && test ! -e solution"}
    write_case(scratch, {"id": "build", "check": "mkdir build && touch build/x"}, clean)

    evaluate(scratch, "greet", "--fail-under=1")

    assert counts(scratch) == {"base": (1, 1, 1)}
