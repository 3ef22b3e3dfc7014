"""`doctor` without an agent CLI. The proof of the gate is in contract/test_onboarding.py."""

import json
import os
from pathlib import Path

import pytest

import gauntlet
from gauntlet.testing import Refuse, Say
from helpers import executable, script
from real_agents import api_profile

ALLOW = {"rationale": "Harmless.", "risk_category": "none", "decision": "allow"}


def examine(scratch, *flags):
    result = scratch.cli("doctor", "--json", *flags)
    report = json.loads(result.stdout)
    assert result.exit_code == int(not report["ok"])
    assert all(check["remedy"] for check in report["checks"] if check["status"] != "ok")
    return {check["subject"]: check for check in report["checks"]}


def blockers(checks):
    return {name: c["finding"] for name, c in checks.items() if c["status"] == "blocker"}


def with_judge(scratch, profile):
    script(scratch)
    agents = gauntlet.Project(scratch.root).config.core.agents | {"judge_llm": profile}
    scratch.configure(agents=agents, test_command="git --version")


def test_a_sound_project_is_ready_and_a_warning_blocks_nothing(scratch):
    script(scratch)
    scratch.configure(test_command="git --version")

    result = scratch.cli("doctor", "--writability")

    assert result.exit_code == 0
    assert "✓ pipeline standard" in result.stdout
    assert "! model rung: there is none" in result.stdout
    assert "it is scripted" in result.stdout


@pytest.mark.parametrize(
    ("keys", "subject", "finding"),
    [
        ({"tset_command": "x"}, "config", "tset_command: unknown key"),
        ({"base_branch": "trunk"}, "git", "no branch 'trunk'"),
        ({"test_command": "CI=1 no-such-runner -q"}, "tests", "no-such-runner is not on PATH"),
        ({"test_command": "python3 -m no_such_runner -q"}, "tests", "no module no_such_runner"),
        ({"test_command": ""}, "pipeline standard", "test_command"),
    ],
)
def test_what_would_stop_a_run_is_a_blocker(scratch, keys, subject, finding):
    script(scratch)
    scratch.configure(**{"test_command": "git --version"} | keys)

    ((name, found),) = blockers(examine(scratch)).items()

    assert name == subject
    assert finding in found


def test_a_missing_key_is_all_that_is_said_of_the_model(scratch):
    with_judge(scratch, {"adapter": "api", "model": "gpt-5-mini"})

    checks = examine(scratch)

    assert blockers(checks) == {"agent judge_llm": "gpt-5-mini needs OPENAI_API_KEY"}
    assert checks["model rung"]["finding"] == "it was not asked"


def test_the_model_rung_is_asked_with_its_real_schema_and_effort(scratch, model_server):
    model = model_server([Say(json.dumps(ALLOW))])
    with_judge(scratch, api_profile(model, effort="minimal"))

    assert "model rung" not in examine(scratch, "--skip=model-rung")
    assert examine(scratch)["model rung"]["status"] == "ok"

    (request,) = model.requests
    assert request.body["reasoning_effort"] == "minimal"
    assert list(request.body["response_format"]["json_schema"]["schema"]["properties"]) == [*ALLOW]


@pytest.mark.parametrize(
    ("answer", "remedy"),
    [
        (Refuse(400, "no such effort for dummy-openai-key"), "model, effort and login"),
        (Refuse(503), "provider's status"),
        (Say("Fine by me."), "JSON Schema"),
    ],
)
def test_a_model_rung_that_gives_no_verdict_is_a_blocker(scratch, model_server, answer, remedy):
    with_judge(scratch, api_profile(model_server([answer])))

    check = examine(scratch)["model rung"]

    assert (check["status"], remedy in check["remedy"]) == ("blocker", True)
    assert "dummy-openai-key" not in check["finding"]


def test_a_version_is_held_to_its_pin_and_codex_to_its_login_and_cache(scratch, tmp_path):
    text = '#!/bin/sh\n[ "$1" = --version ] && echo codex-cli 0.1.0\n'
    profile = {"adapter": "codex", "executable": executable(tmp_path / "stand-in", text)}
    scratch.configure(agents={"builder": profile})
    cache = Path.home() / ".codex/models_cache.json"
    gauntlet.write_text(cache, '{"client_version": "0.2.0"}')

    checks = examine(scratch, "--skip=gate")

    assert "0.1.0, and Gauntlet is tested with" in checks["codex"]["finding"]
    assert checks["codex login"]["status"] == "blocker"
    assert "another version, 0.2.0" in checks["codex-cache"]["finding"]
    scratch.write(".gauntlet/pins.yaml", "clis: {codex: {version: codex-cli 0.1.0}}")
    os.environ["CODEX_API_KEY"] = "dummy-codex-key"
    cache.write_text('{"client_ver')
    checks = examine(scratch, "--skip=gate")
    assert (checks["codex"]["status"], checks["codex login"]["status"]) == ("ok", "ok")
    assert "half written" in checks["codex-cache"]["finding"]


def test_a_plugin_adds_checks_and_a_broken_one_hides_no_other(scratch):
    class Plugin:
        @gauntlet.hookimpl
        def gauntlet_checks(self):
            return {"bad": lambda _: 1 / 0, "vpn": lambda _: [gauntlet.Check("ok", "vpn", "up")]}

    script(scratch)
    scratch.plugins["acme"] = Plugin()

    checks = examine(scratch)

    assert "--skip bad" in checks["bad"]["remedy"]
    assert checks["vpn"]["finding"] == "up"
