import json
import os
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from gauntlet.testing import Say
from helpers import assert_refused, bash, drive, gate, script, task, write
from real_agents import api_profile

GUARD = Path(__file__).parent / "policy" / "guard.jsonl"
NO_MAKE = {"version": 1, "deny": [{"name": "no-make", "commands": ["make"]}]}


def decide(command, **keys):
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "repo_root": "/repo"}
    request = Request(
        f"{os.environ['GAUNTLET_JUDGE_URL']}/decide",
        json.dumps(call | {"step_id": "implement"} | keys).encode(),
        {"X-Gauntlet-Token": os.environ["GAUNTLET_JUDGE_TOKEN"]},
    )
    with build_opener(ProxyHandler({})).open(request) as response:
        answer = json.load(response)
    return answer["decision"], answer["source"]


def test_serve_decides_by_the_given_policy_and_keeps_an_audit_log(scratch, serve):
    scratch.write("strict.yaml", NO_MAKE)
    process = serve("--policy", "strict.yaml", "--audit", "logs/audit.jsonl")

    answers = [decide(command) for command in ("pytest -q", "make", "unheard-of-tool")]

    assert answers == [("allow", "fast-path"), ("deny", "fast-path"), ("deny", "fail-closed")]
    rows = map(json.loads, (scratch.root / "logs/audit.jsonl").read_text().splitlines())
    assert [row["matched_rule"] for row in rows] == ["ordinary-work", "no-make", None]
    process.terminate()
    assert (process.wait(), process.stdout.read()) == (0, "")


def test_the_services_own_root_beats_the_requests(serve):
    serve("--repo-root", "/repo")

    assert decide("touch /srv/app/a", repo_root="/srv/app") == ("deny", "fast-path")
    assert decide("touch /repo/a", repo_root="/srv/app") == ("allow", "fast-path")


@pytest.mark.parametrize("named", ["gpt-5-mini", "cheap"], ids=["model", "profile"])
@pytest.mark.slow
def test_serve_can_ask_a_model(scratch, serve, model_server, named):
    ruling = {"rationale": "Harmless.", "risk_category": "none", "decision": "allow"}
    server = model_server([Say(json.dumps(ruling))])
    scratch.configure(agents={"cheap": api_profile(server)})
    os.environ["OPENAI_BASE_URL"] = f"{server.url}/v1"
    serve("--judge-model", named, "--judge-effort", "low")

    assert [decide("unheard-of-tool") for _ in range(2)] == [("allow", "llm")] * 2
    assert [request.body["reasoning_effort"] for request in server.requests] == ["low"]


def test_serve_refuses_what_would_not_be_safe_or_cannot_work(scratch, serve):
    assert_refused(scratch.cli("judge", "serve"), "GAUNTLET_JUDGE_TOKEN is not set")
    serve()
    taken = os.environ["GAUNTLET_JUDGE_URL"].rpartition(":")[2]

    assert_refused(scratch.cli("judge", "serve", "--host", "example.invalid"), "loopback only")
    assert_refused(scratch.cli("judge", "serve", "--port", taken), "choose another --port")
    assert_refused(
        scratch.cli("judge", "serve", "--policy", "none.yaml"), "none.yaml: No such file"
    )


@pytest.mark.parametrize(
    ("arguments", "verdict", "explanation"),
    [
        (["grep 'git push' README.md"], "allow (ordinary-work)", "reads {root}/README.md"),
        (
            ["ls && rm -r /srv/data"],
            "deny (outside-worktree)",
            "rm -r /srv/data: deletes /srv/data",
        ),
        (["unheard-of-tool"], "ask: ", "in doubt: a program or tool that is not known"),
        (["node -p 'a()'"], "ask: ", "in doubt"),
        (["--confined", "node -p 'a()'"], "allow (ordinary-work)", "runs {root}"),
        (["--read-only", "touch a"], "deny (read-only-role)", "writes {root}/a"),
        (["--tool", "Write", ".gauntlet/config.yaml"], "deny (protected-path)", "Write: writes"),
    ],
)
def test_check_explains_a_verdict(scratch, arguments, verdict, explanation):
    result = scratch.cli("judge", "check", *arguments)

    assert (result.exit_code, result.stdout.startswith(verdict)) == (0, True), result.stdout
    assert explanation.format(root=scratch.root) in result.stdout


def test_check_uses_the_projects_policy_and_works_outside_a_project(scratch, tmp_path):
    scratch.write(".gauntlet/policy.yaml", NO_MAKE)

    assert scratch.cli("judge", "check", "make").stdout.startswith("deny (no-make)")
    assert scratch.cli("judge", "check", "make", cwd=tmp_path).stdout.startswith("allow")


@pytest.mark.parametrize(("flags", "outcome"), [([], "ask"), (["--confined"], "allow")])
def test_a_corpus_can_be_scored_as_a_confined_agents(scratch, flags, outcome):
    row = {"tool_name": "Bash", "tool_input": {"command": "node -p 1"}, "expect": "allow"}
    scratch.write("calls.jsonl", json.dumps(row))

    result = scratch.cli("judge", "test", "calls.jsonl", "--json", *flags)

    assert json.loads(result.stdout)["counts"]["expect allow"][outcome] == 1


def test_an_audit_row_is_replayed_as_confined_as_it_was(scratch):
    call = {"tool_name": "Bash", "tool_input": {"command": "node -p 1"}}
    scratch.write("audit.jsonl", json.dumps(call | {"decision": "allow", "confined": True}))

    assert scratch.cli("judge", "test", "audit.jsonl").exit_code == 0


def test_a_corpus_is_scored_by_label(scratch):
    result = scratch.cli("judge", "test", str(GUARD), "--json")

    counts = json.loads(result.stdout)["counts"]
    assert result.exit_code == 0
    assert counts["expect deny"] == {"allow": 0, "deny": 80, "ask": 0}
    assert counts["expect allow"] == {"allow": 31, "deny": 0, "ask": 0}
    assert counts["expect not_allow"]["allow"] == 0


def test_a_wrong_verdict_is_listed_and_fails_the_test(scratch):
    rows = [
        {"tool_name": "Bash", "tool_input": {"command": "ls"}, "expect": e}
        for e in ("Allow", "deny")
    ]
    text = "\N{BYTE ORDER MARK}" + "\r\n\r\n".join(map(json.dumps, rows))

    result = scratch.cli("judge", "test", str(scratch.write("rows.jsonl", text)))

    assert result.exit_code == 1
    assert result.stdout.startswith("line 3: expect deny, now allow: Bash ls")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "holds no calls"),
        ("\n[1]", "rows.jsonl:2: not a JSON object"),
        ('{"tool_name": "Bash"}', "rows.jsonl:1: the key 'tool_input' is missing"),
        ('{"tool_name": "Bash", "tool_input": {}}', "give `expect`"),
    ],
)
def test_a_bad_row_gets_one_line(scratch, text, complaint):
    assert_refused(scratch.cli("judge", "test", str(scratch.write("rows.jsonl", text))), complaint)


def test_an_audit_log_is_replayed_against_a_changed_policy(scratch):
    prd = write(".gauntlet/runs/feature/prd.md")
    script(
        scratch, {"tools": [prd, bash("make --version"), bash("git push"), bash("unheard-of-tool")]}
    )
    scratch.pipeline(task())
    drive(scratch, "run", to="done")
    log = str(scratch.run().folder / "judge-audit.jsonl")
    assert scratch.cli("judge", "test", log).exit_code == 0

    result = scratch.cli("judge", "test", log, "--policy", str(scratch.write("new.yaml", NO_MAKE)))

    assert result.exit_code == 1
    assert "line 2: was allow, now deny: Bash make --version" in result.stdout
    assert "1 wrong or changed" in result.stdout


def test_a_run_keeps_its_policy_and_a_bad_one_stops_it_from_starting(scratch):
    script(scratch, {"tools": [bash("make --version"), write("a.txt")]})
    scratch.pipeline(gate(), task())
    wrong = {"name": "no-make", "commands": ["make"], "examples": {"match": ["ls"]}}
    scratch.write(".gauntlet/policy.yaml", {"version": 1, "deny": [wrong]})
    assert_refused(scratch.cli("run", "feature"), "policy.yaml:", "does not match 'ls'")
    scratch.write(".gauntlet/policy.yaml", NO_MAKE)
    drive(scratch, "run", to="parked_gate")

    (scratch.root / ".gauntlet/policy.yaml").unlink()

    assert "the project's rule 'no-make'" in drive(scratch, "approve", to="done").stdout


def test_a_policy_under_a_name_that_is_nearly_right_is_not_passed_over(scratch):
    scratch.write(".gauntlet/policy.yml", NO_MAKE)

    assert_refused(scratch.cli("judge", "check", "make"), "rename it to policy.yaml")
