import json
import subprocess
import sys

import pytest

import gauntlet
from gauntlet.testing import Say
from helpers import ROLES, assert_refused
from real_agents import Claude


def test_the_demo_finds_and_fixes_a_real_bug(scratch, tmp_path):
    result = scratch.cli("demo", str(tmp_path / "demo"), cwd=tmp_path)

    assert result.exit_code == 0
    for shown in (
        "The agents are scripted",
        "F1 fixed (blocking, bill.py:7, proven",
        "2 clauses met by tests that passed",
        "F2 declined (nit",
        "denied  P1: Bash git push --force",
        "start  P2: implement[1]",
        "joined  P1",
        "3 clauses checked after the merge",
        "run status: done",
    ):
        assert shown in result.stdout
    run = gauntlet.Project(tmp_path / "demo").run("split-bill")
    assert not run.state.told
    described = (run.root / run.state.start.folder / "PR.md").read_text()
    assert all(part in described for part in ("**P1-A2**", "**P2-A1**", "checked\n\nNothing."))
    (merged,) = run.folder.glob("children/*/steps/join-tests/output.txt")
    assert "Ran 4 tests" in merged.read_text()

    def total_at(commit):
        source = gauntlet.Git(run.root)("show", f"{commit.sha}:bill.py")
        program = [sys.executable, "-c", f"{source}\nprint(sum(split(1000, 3)))"]
        return int(subprocess.check_output(program))

    own = [commit for commit in run.state.commits if commit.step.endswith(".0")]
    assert [total_at(commit) for commit in own] == [999, 1000]


def test_the_demo_leaves_a_folder_that_is_in_use_alone(scratch):
    assert_refused(scratch.cli("demo", "."), "is not empty")


def test_a_live_demo_needs_agents(scratch):
    assert_refused(scratch.cli("demo", "--live"), "gauntlet init")


def test_a_live_demo_gives_the_same_prd_to_the_users_own_agents(
    scratch, tmp_path, model_server, find_cli
):
    server = model_server(
        [
            Claude.structured({"findings": [], "open_questions": [], "summary": "Ok."}),
            Say("No plan."),
        ]
    )
    profile = Claude.profile(find_cli("claude"), server)
    scratch.configure(agents=dict.fromkeys(ROLES, profile))

    result = scratch.cli("demo", "--live", str(tmp_path / "demo"))

    assert "# Split a bill" in server.requests[0].text
    assert "scripted" not in result.stdout.lower()
    assert (
        json.loads(scratch.cli("status", "split-bill", "--json", cwd=tmp_path / "demo").stdout)[
            "current_step"
        ]
        == "plan-author"
    )


@pytest.mark.slow
def test_a_watched_demo_leaves_its_gates_to_the_console(scratch, tmp_path):
    folder = tmp_path / "demo"
    try:
        demo = scratch.spawn("demo", "--watch", "--no-browser", "--console-port=0", str(folder))
        printed = demo.communicate()[0]
        report = json.loads(scratch.cli("status", "split-bill", "--json", cwd=folder).stdout)
    finally:
        scratch.cli("serve", "--stop", cwd=folder)

    assert report["state"] == "parked_gate"
    assert report["console_url"] in printed


@pytest.mark.slow
def test_the_evals_demo_shows_a_comparison(scratch, tmp_path):
    result = scratch.cli("demo", "--evals", str(tmp_path / "sample"))

    assert result.exit_code == 0, result.stdout + result.stderr
    assert "reviewed is higher" in result.stdout
    assert "Scripted agents" in result.stdout
