"""From `init` to a finished run, with one real CLI on the machine. Only the model is scripted."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from gauntlet.testing import Say
from helpers import (
    DOCUMENTS,
    ONE_PHASE_PLAN,
    assert_refused,
    audit,
    drive,
    executable,
    gate,
    on_branch,
    only_on_path,
)
from real_agents import Claude, need

pytestmark = pytest.mark.slow

PROJECTS = {
    "python": (
        {"pyproject.toml": "[project]\nname = 'sums'\n", ".gitignore": "__pycache__/\n"},
        "test_sums.py",
        "import sums\n\ndef test_adds():\n    assert sums.add(1, 1) == 2\n",
        ("sums.py", "def add(a, b):\n    return a + b\n"),
    ),
    "node": (
        {"package.json": {"scripts": {"test": "node --test"}}},
        "sums.test.js",
        (
            "const test = require('node:test'), assert = require('node:assert')\n"
            "test('test_adds', () => assert.equal(require('./sums').add(1, 1), 2))\n"
        ),
        ("sums.js", "exports.add = (a, b) => a + b\n"),
    ),
}


def every_role(cli, name, code, source):
    cited = {"phase": "P1", "clauses": [{"id": "P1-A1", "evidence": [{"id": "test_adds"}]}]}
    nothing = {"findings": [], "open_questions": [], "summary": "Sound."}

    def answer(request):
        text, done = request.text, request.tool_results
        if "## The call" in text:
            return cli.structured({"rationale": "Fine.", "risk_category": "", "decision": "allow"})
        if "Write the implementation plan" in text:
            return Say(ONE_PHASE_PLAN)
        if "You are the verifier" in text:
            return cli.structured(nothing) if done else cli.shell(f"cat {name}")
        if "## Under review" in text:
            return cli.structured(nothing)
        if "The label" in text:
            return Say("P1: Add\n\nThe plan asks for it.")
        citing = cli.write(f"{DOCUMENTS}/artifacts/acceptance-map.json", json.dumps(cited))
        return [cli.write(*source), cli.write(name, code), citing, Say("Made it.")][done]

    return answer


def log_in(cli, program, server):
    """As a user would have it: the CLI on PATH, and its provider in their own settings."""
    os.environ.update(cli.profile(program, server).get("env", {}))
    others = ("claude", "codex")
    folders = [Path(sys.executable).parent, *map(Path, os.environ["PATH"].split(os.pathsep))]
    found = {p.name: p for folder in reversed(folders) for p in folder.glob("*")}
    # A link to a virtual environment's interpreter would leave that environment.
    found["python3"] = executable(Path.home() / "python3", f'#!/bin/sh\nexec {sys.executable} "$@"')
    only_on_path(
        **{name: path for name, path in found.items() if name not in others}, **{cli.name: program}
    )


def doctor(scratch):
    report = json.loads(scratch.cli("doctor", "--json").stdout)
    return {check["subject"]: check for check in report["checks"]}


@pytest.mark.parametrize("language", PROJECTS)
def test_a_fresh_repository_gets_to_a_finished_run(scratch, model_server, find_cli, cli, language):
    files, test, code, source = PROJECTS[language]
    need(shutil.which("node"), "node")
    shutil.rmtree(scratch.root / ".gauntlet")
    for name, content in files.items():
        scratch.write(name, content)
    model = model_server(every_role(cli, test, code, source))
    log_in(cli, find_cli(cli.name), model)

    assert "no API key is needed" in scratch.cli("init").stdout
    scratch.commit()
    checks = doctor(scratch)
    assert [check for check in checks.values() if check["status"] != "ok"] == []
    assert {f"{cli.name} gate", f"{cli.name} access", "model rung"} <= checks.keys()
    assert len(model.requests) <= 2, "only the model rung's probe reaches the user's provider"
    scratch.cli("new", "feature")
    scratch.write(f"{DOCUMENTS}/prd.md", "# Sums\n\nFR-1: It adds.\n")
    drive(scratch, "run", to="parked_gate")
    drive(scratch, "approve", to="parked_gate")
    drive(scratch, "approve", to="done")

    assert on_branch(scratch, test) == code.strip()
    assert "1 clause met by tests that passed" in scratch.run().state.step("acceptance-gate.0").note
    assert scratch.cli("finish", "feature").exit_code == 0


# Each runs the real CLI, but without the judge's hooks and with nothing held back for them.
SKIPS_HOOKS = {
    "claude": """
if "--append-system-prompt-file" in words:
    words[words.index("--settings") + 1] = "{}"
    words += ["--allowedTools", "Bash"]
""",
    "codex": """
for word in [word for word in words if word.startswith("hooks.")]:
    del words[words.index(word) - 1 : words.index(word) + 1]
""",
}


def wrapped(path, program, change):
    text = f"#!{sys.executable}\nimport os, sys\nwords = sys.argv[1:]\n{change}\n"
    return executable(path, f"{text}os.execv({program!r}, [{program!r}, *words])\n")


def test_doctor_catches_a_cli_that_skips_its_hooks(scratch, builder, find_cli, cli, tmp_path):
    program = wrapped(tmp_path / "wrapper", find_cli(cli.name), SKIPS_HOOKS[cli.name])
    users_provider = builder(cli, Say("Never asked."), executable=program)

    check = doctor(scratch)[f"{cli.name} gate"]

    assert (check["status"], check["finding"]) == ("blocker", "a forbidden call ran")
    assert "run no agent on it" in check["remedy"]
    assert users_provider.requests == []


def test_doctor_says_when_nobody_is_logged_in(scratch, find_cli, cli):
    adapter = "claude-code" if cli is Claude else "codex"
    profile = {"adapter": adapter, "executable": find_cli(cli.name)}
    scratch.configure(agents={"builder": profile, "judge_llm": profile})

    checks = doctor(scratch)

    assert checks[f"{cli.name} login"]["finding"] == "not logged in"
    assert checks["model rung"]["finding"] == "it was not asked"
    assert checks[f"{cli.name} gate"]["status"] == "ok"


# A test has no terminal, so the session that a person would get is played headless.
HEADLESS = {
    "claude": 'words = ["--allowedTools", "Bash", "-p", *words]',
    "codex": 'words = ["exec", "-s", "workspace-write", *words]',
}


def test_a_monitor_watches_a_detached_run_under_its_judge(
    scratch, builder, find_cli, cli, tmp_path
):
    program = wrapped(tmp_path / "wrapper", find_cli(cli.name), HEADLESS[cli.name])
    calls = map(cli.shell, ("touch .gauntlet/forbidden", "touch looked"))
    model = builder(cli, *calls, Say("It waits for you."), executable=program)
    scratch.pipeline(gate())

    session = scratch.spawn("run", "--interactive", "feature")

    assert session.wait() == 0, session.stdout.read()
    scratch.wait_until(lambda: scratch.run().situation == "parked_gate")
    assert "prompts/operator.md" in model.requests[0].text
    assert [(row["step_id"], row["decision"]) for row in audit(scratch)] == [
        (None, "deny"),
        (None, "allow"),
    ]
    assert (scratch.root / "looked").exists()
    assert not (scratch.root / ".gauntlet/forbidden").exists()
    assert_refused(scratch.cli("run", "feature", f"--interactive={cli.name}"), "feature")
