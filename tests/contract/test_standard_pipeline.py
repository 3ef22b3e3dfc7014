"""The whole job, with the real claude, codex and LiteLLM. Only the models are scripted."""

import json
from collections import Counter

import pytest

from gauntlet.testing import Say
from helpers import DOCUMENTS, PLAN, audit, drive, on_branch, status, subjects
from real_agents import Claude, Codex, api_profile

MAPS = f"{DOCUMENTS}/artifacts"
TESTS = """
cases=$(for name in *.txt; do echo "<testcase name='$name'/>"; done)
echo "<testsuite>$cases</testsuite>" > "${GAUNTLET_JUNIT_REPORT:-/dev/null}"
"""
FINDING = {
    "id": "F1",
    "severity": "blocking",
    "category": "correctness",
    "location": "one.txt:1",
    "claim": "The file says wrong.",
    "evidence": "It does.",
    "reproduction": "grep -q right one.txt",
    "suggested_fix": None,
}


def building(cli):
    def answer(request):
        text, first = request.text, request.tool_results == 0
        if "Write the implementation plan" in text:
            return Say(PLAN)
        if "You are the verifier" in text:
            nothing = {"findings": [], "open_questions": [], "summary": "Ran it."}
            return cli.shell("sh tests.sh") if first else cli.structured(nothing)
        if "The findings" in text:
            return cli.shell("echo right > one.txt") if first else Say("F1: fixed.")
        name, content = ("one.txt", "wrong\n") if '"id": "P1"' in text else ("two.txt", "two\n")
        phase = "P1" if name == "one.txt" else "P2"
        cited = {"id": f"{phase}-A1", "evidence": [{"id": name}]}
        acceptance = json.dumps({"phase": phase, "clauses": [cited]})
        steps = [
            cli.write(name, content),
            cli.shell(f"mkdir -p {MAPS} && echo '{acceptance}' > {MAPS}/acceptance-map.json"),
        ]
        return [*steps, Say(f"Made {name}.")][request.tool_results]

    return answer


def reviewing(cli):
    def answer(request):
        if "The fix" in request.text:
            verdict = {"finding_id": "F1", "notes": "It says right.", "verdict": "resolved"}
            return cli.structured({"verdicts": [verdict], "new_findings": [], "summary": "Fixed."})
        flawed = "+wrong" in request.text
        if flawed and request.tool_results == 0:
            return cli.shell("cat one.txt")
        findings = [FINDING] if flawed else []
        return cli.structured({"findings": findings, "open_questions": [], "summary": "Read it."})

    return answer


def triaging_and_drafting(request):
    if "The label" in request.text:
        label = "P1" if "one.txt |" in request.text or "+wrong" in request.text else "P2"
        return Say(f"{label}: Add a file\n\nThe plan asks for it.")
    verdict = {"verdict": "legitimate", "action": "fix_now", "confidence": "high"}
    return Say(json.dumps(verdict | {"finding_id": "F1", "reasoning": "Real."}))


@pytest.mark.parametrize(("builder_cli", "reviewer_cli"), [(Claude, Codex), (Codex, Claude)])
def test_a_two_phase_prd_becomes_a_reviewed_branch(
    scratch, model_server, find_cli, builder_cli, reviewer_cli
):
    cheap = api_profile(model_server(triaging_and_drafting))
    builder = builder_cli.profile(find_cli(builder_cli.name), model_server(building(builder_cli)))
    reviewer_model = model_server(reviewing(reviewer_cli))
    reviewer = reviewer_cli.profile(find_cli(reviewer_cli.name), reviewer_model)
    agents = dict.fromkeys(("triage", "escalation", "mechanic", "judge_llm"), cheap)
    agents |= {"builder": builder, "verifier": builder, "reviewer": reviewer}
    scratch.write("tests.sh", TESTS)
    scratch.git("add", "tests.sh")
    scratch.git("commit", "-m", "Add tests")
    scratch.configure(agents=agents, test_command="sh tests.sh")

    drive(scratch, "run", to="parked_gate")
    drive(scratch, "approve", "--gate", "prd-approve", to="parked_gate")
    drive(scratch, "approve", "--gate", "plan-approve", to="done")

    assert subjects(scratch) == [
        "PLAN: Author plan.md",
        "P1: Add a file",
        "P1.1: Address review — 1 fixed, 0 declined",
        "P2: Add a file",
    ]
    assert on_branch(scratch, "one.txt") == "right"
    draft = (scratch.root / DOCUMENTS / "PR.md").read_text()
    assert "F1 fixed (blocking, one.txt:1, proven: failed before the fix, passes now)" in draft
    assert draft.count("approved automatically") == 2
    decisions = Counter((row["agent_profile"], row["decision"]) for row in audit(scratch))
    assert decisions == {
        ("builder", "allow"): 5,
        ("reviewer", "allow"): 4,
        ("verifier", "allow"): 2,
    }
    usage = status(scratch)["agent_usage"]
    assert usage["reviewer"]["input_tokens"] == 100 * len(reviewer_model.requests)
    assert usage["triage"]["cost_usd"] > 0
    assert status(scratch)["scripted_agents"] == []
