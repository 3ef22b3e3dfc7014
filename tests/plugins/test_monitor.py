"""The monitor's wiring, with a stand-in for the CLI. The real ones are in contract/."""

import sys

import pytest

from helpers import DOCUMENTS, assert_refused, drive, executable, gate, only_on_path

SESSION = """#!{python}
import json, subprocess, sys
(hook,) = json.loads(sys.argv[2])["hooks"]["PreToolUse"][0]["hooks"]
for tool, given in {calls}:
    call = json.dumps(dict(tool_name=tool, tool_input=given))
    said = subprocess.run(hook["command"], shell=True, input=call, text=True, capture_output=True)
    print(json.loads(said.stdout)["hookSpecificOutput"]["permissionDecision"])
sys.exit(7)
"""


def test_an_operator_may_look_and_edit_documents_and_must_ask_to_decide(scratch, tmp_path):
    calls = [
        ("Bash", {"command": "gauntlet status feature --json"}),
        ("Write", {"file_path": str(scratch.root / DOCUMENTS / "prd.md")}),
        ("Bash", {"command": "gauntlet approve feature"}),
        ("Write", {"file_path": str(scratch.root / ".gauntlet/policy.yaml")}),
    ]
    scratch.pipeline(gate())
    drive(scratch, "run", to="parked_gate")
    stand_in = executable(tmp_path / "claude", SESSION.format(python=sys.executable, calls=calls))
    only_on_path("git", claude=stand_in)

    session = scratch.spawn("status", "feature", "--interactive=claude")

    assert session.stdout.read().split()[:4] == ["allow", "allow", "ask", "deny"]
    assert session.wait() == 7


def test_no_run_starts_without_the_cli(scratch):
    scratch.pipeline(gate())
    only_on_path("git")

    assert_refused(scratch.cli("run", "feature", "--interactive=codex"), "codex was not found")

    assert scratch.cli("status").stdout == "There are no runs yet.\n"


@pytest.mark.parametrize("flags", [["--json", "--interactive"], ["--interactive=vim"]])
def test_bad_usage(scratch, flags):
    assert scratch.cli("status", "feature", *flags).exit_code == 2
