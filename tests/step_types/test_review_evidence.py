"""Code checks what a reviewer claims."""

import os
import subprocess
import sys

import pytest

from helpers import (
    BRANCH,
    ROLES,
    audit,
    bash,
    calls,
    cycle,
    drive,
    on_branch,
    script,
    shell,
    step_file,
    write,
)
from reviewing import confirm, details, finding, outcome, play, review, triage

DECLINE = triage("not_applicable", "reject")
NEEDS_A_FIX = "grep -q fix a.txt"


@pytest.mark.parametrize(
    ("location", "mark"),
    [
        ("a.txt:1", None),
        ("./a.txt:1:7", None),
        ("a.txt", None),
        ("a.txt:1 (in main)", None),
        ("a.txt:1-99", "but the file has only 1 line"),
        ("prd.md:§A feature", None),
        ("a.txt:40-42", "but the file has only 1 line"),
        ("b.txt:1", "but there is no such file"),
        ("../../../../../README.md", "but there is no such file"),
        ("prd.md:§9.9", "but the file has no such section"),
    ],
)
def test_a_location_that_is_not_real_is_marked_for_triage_and_the_person(scratch, location, mark):
    found = review(finding(severity="minor", location=location), finding("F2", "nit"))
    play(scratch, found, DECLINE)

    drive(scratch, "run", to="done")

    assert calls(scratch).count("r1-review") == (2 if mark else 1)
    prompt = step_file(scratch, "cycle/r1-triage/F1/prompt.md")
    assert ('"location_is_not_real"' in prompt) == bool(mark)
    assert f"{location}{', ' + mark if mark else ''}):" in details(scratch)


MADE_UP = finding(severity="minor", claim="There is no test.", location="tests/test_a.py")


@pytest.mark.parametrize("second_reply", [[MADE_UP], []], ids=["repeated", "withdrawn"])
def test_a_reviewer_that_cites_nothing_real_has_not_reviewed(scratch, second_reply):
    play(scratch, review(MADE_UP, times=1), review(*second_reply, times=1))

    result = drive(scratch, "run", to="failed")

    assert "reviewer cited no place that exists" in result.stdout
    assert "tests/test_a.py, but there is no such file: There is no test." in result.stdout
    assert calls(scratch) == ["r1-review", "r1-review"]
    drive(scratch, "resume", to="done")


def test_a_finding_about_a_missing_file_is_moved_to_the_code_that_needs_it(scratch):
    moved = review(MADE_UP | {"location": "a.txt"}, prompt="cite the code that needs it")
    play(scratch, moved, review(MADE_UP), confirm(F1="resolved"))

    drive(scratch, "run", to="done")

    assert "F1 fixed (minor, a.txt): There is no test." in details(scratch)


def test_a_reproduction_fails_before_the_fix_and_passes_after_it(scratch):
    play(scratch, review(finding(reproduction=NEEDS_A_FIX)), confirm(F1="resolved"))

    drive(scratch, "run", to="done")

    assert outcome(scratch) == "1 finding in 1 round: 1 fixed; 1 proven"
    assert '"outcome": "failed"' in step_file(scratch, "cycle/r1-triage/F1/prompt.md")
    assert f"Proven by: {NEEDS_A_FIX}" in scratch.git("log", "-1", "--format=%b", BRANCH)
    assert [row["tool_input"]["command"] for row in audit(scratch)].count(NEEDS_A_FIX) == 2


def test_no_verdict_overrules_a_reproduction_that_still_fails(scratch):
    stubborn = finding(severity="minor", reproduction="grep -q never a.txt")
    play(scratch, review(stubborn), confirm(F1="resolved"))

    result = drive(scratch, "run", to="parked_for_response")

    assert "its reproduction does not pass, whatever the confirmer says" in result.stdout


def test_a_later_fix_that_brings_a_proven_defect_back_reopens_it(scratch):
    play(
        scratch,
        review(finding(reproduction=NEEDS_A_FIX), finding("F2")),
        {"call": "r2-fix", "tools": [write("a.txt", "other\n")]},
        confirm(call="r1-confirm", F1="resolved", F2="unresolved"),
        confirm(F1="resolved", F2="resolved"),
    )

    assert "leaves open F1" in drive(scratch, "run", to="parked_for_response").stdout


@pytest.mark.parametrize(
    ("command", "mark"),
    [
        ("true", "its reproduction passed"),
        ("git push --force", "its reproduction could not run"),
        ("./missing-script", "its reproduction could not run"),
        ("sleep 30", "its reproduction could not run"),
    ],
)
def test_a_reproduction_that_passes_or_cannot_run_proves_nothing(scratch, command, mark):
    turns = review(finding(reproduction=command)), confirm(F1="resolved")
    play(scratch, *turns, reproduction_timeout_s=0.5)

    drive(scratch, "run", to="done")

    assert f"F1 fixed (blocking, a.txt:1, not proven: {mark})" in details(scratch)


def test_a_judge_that_is_down_delays_a_proof_and_does_not_lose_it(scratch):
    allow = {"decision": "allow", "risk_category": "none", "rationale": "It only reads."}
    doubtful = finding(reproduction=f"unheard-of-program 2>/dev/null; {NEEDS_A_FIX}")
    down = {"call": "judge/*", "times": 1, "error": "unavailable"}
    play(
        scratch, down, {"call": "judge/*", "reply": allow}, review(doubtful), confirm(F1="resolved")
    )
    scripted = {"adapter": "scripted", "script": ".gauntlet/script.yaml"}
    scratch.configure(agents=dict.fromkeys([*ROLES, "judge_llm"], scripted))
    drive(scratch, "run", to="parked_provider_unavailable")

    drive(scratch, "resume", to="done")

    assert outcome(scratch) == "1 finding in 1 round: 1 fixed; 1 proven"


def test_a_reproduction_runs_in_a_copy_with_its_dependencies_and_without_secrets(scratch):
    os.environ["DATABASE_URL"] = "dummy-database"
    scratch.write(".gitignore", "deps/\n")
    scratch.write("try.sh", "cat deps/lib; env; rm a.txt; git commit -qam Mess; git push; false\n")
    scratch.commit()
    scratch.configure(worktree={"setup": "mkdir deps; echo a dependency > deps/lib"})
    both = [finding(name, "minor", reproduction="ls a.txt && sh try.sh") for name in ("F1", "F2")]
    play(scratch, review(*both), DECLINE, escalation_agent="escalation")

    drive(scratch, "run", to="done")

    output = step_file(scratch, "cycle/r1-review-proof/F2/output.txt")
    assert "a dependency" in output
    assert "dummy-database" not in output
    assert on_branch(scratch, "a.txt") == "wrong"


def test_a_reproduction_keeps_the_users_home_and_tool_settings(scratch):
    settings = {"GOPROXY": "http://127.0.0.1:9/go", "SOME_TOOL_CACHE": "/dummy"}
    secrets = {
        "NPM_TOKEN": "dummy",
        "PIP_INDEX_URL": "http://me:dummy@127.0.0.1:9/simple",
        "SSH_AUTH_SOCK": "dummy",
        "npm_config__authToken": "dummy",
    }
    os.environ |= settings | secrets
    play(scratch, review(finding(severity="nit", reproduction="env")), DECLINE)

    drive(scratch, "run", "--no-judge", to="done")

    lines = step_file(scratch, "cycle/r1-review-proof/F1/output.txt").splitlines()
    seen = dict(line.partition("=")[::2] for line in lines)
    assert seen.items() >= (settings | {"HOME": os.environ["HOME"]}).items()
    assert not seen.keys() & secrets


def test_dropping_a_proven_finding_takes_a_second_opinion(scratch):
    proven = finding(severity="nit", reproduction=NEEDS_A_FIX)
    play(scratch, review(proven), DECLINE, escalation_agent="escalation")

    drive(scratch, "run", to="done")

    assert calls(scratch)[-1] == "r1-triage/F1-escalated"
    scratch.cli("clean", "feature", "--force")
    play(scratch, review(proven), DECLINE)
    drive(scratch, "run", to="parked_for_response")


def test_a_fix_that_git_ignores_proves_nothing(scratch):
    scratch.write(".gitignore", "lib/\n")
    scratch.commit()
    fix = {"call": "*-fix", "tools": [write("lib/util"), bash("echo x >> a.txt")]}
    play(scratch, review(finding(reproduction="test -e lib/util")), fix, confirm(F1="resolved"))

    drive(scratch, "run", to="parked_for_response")


def test_a_confirmer_that_undoes_the_fix_reopens_the_finding(scratch):
    undoing = confirm(F1="resolved") | {"tools": [write("a.txt", "wrong\n")]}
    play(scratch, review(finding(reproduction=NEEDS_A_FIX)), undoing, max_rounds=1)

    assert "leaves open F1" in drive(scratch, "run", "--no-judge", to="parked_for_response").stdout


def test_an_editable_install_of_the_checkout_is_not_what_gets_tested(scratch, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    (site / "shop.pth").write_text(f"{scratch.root}/src\n")
    os.environ |= {
        "VIRTUAL_ENV": str(tmp_path / "venv"),
        "PATH": f"{tmp_path}/venv/bin:{os.environ['PATH']}",
    }
    scratch.write("src/shop.py", "assert False\n")
    scratch.write(".gitignore", "__pycache__/\n")
    scratch.commit()
    imports = "python -c 'import shop'"
    fix = {"call": "*-fix", "tools": [write("src/shop.py", "")]}
    play(
        scratch,
        review(finding(location="src/shop.py:1", reproduction=imports)),
        fix,
        confirm(F1="resolved"),
        after=[shell("tests", imports)],
    )

    drive(scratch, "run", "--no-judge", to="done")

    assert outcome(scratch).endswith("1 fixed; 1 proven")


def test_a_documents_finding_runs_nothing(scratch):
    script(
        scratch,
        review(finding(location="prd.md", severity="nit", reproduction="touch ran")),
        DECLINE,
    )
    scratch.pipeline(cycle(artifact="prd.md"))

    drive(scratch, "run", to="done")

    assert audit(scratch) == []


def test_the_verifier_works_in_a_copy_and_its_findings_join_the_cycle(scratch):
    tools = [write("a.txt", "scribbled\n"), write(str(scratch.root / "README.md")), bash("pwd")]
    verdict = review(finding("V1"), call="r1-verify", tools=tools)
    play(scratch, verdict, confirm(V1="resolved"), verifier="verifier")

    drive(scratch, "run", to="done")

    assert on_branch(scratch, "a.txt") == "wrong\nfix"
    assert [r["decision"] for r in audit(scratch) if r["agent_profile"] == "verifier"] == [
        "allow",
        "deny",
        "allow",
    ]
    assert ".scratch" in step_file(scratch, "cycle/r1-verify/transcript.md")
    assert '"behavioral"' in step_file(scratch, "cycle/r1-fix/prompt.md")


@pytest.mark.parametrize(
    ("commands", "questions"),
    [
        ([], ["The verifier ran nothing. Does it work?"]),
        (["false"], ["None of the verifier's commands succeeded. Does it work?"]),
        (["false", "true"], []),
    ],
)
def test_a_verifier_with_no_successful_command_raises_a_question(scratch, commands, questions):
    play(scratch, review(call="r1-verify", tools=list(map(bash, commands))), verifier="verifier")

    drive(scratch, "run", to="done")

    assert details(scratch).splitlines() == [f"Open question: {each}" for each in questions]


def test_a_verifier_that_cannot_run_is_never_skipped(scratch):
    play(scratch, {"call": "r1-verify", "error": "refused"}, verifier="verifier")

    drive(scratch, "run", to="halted")
