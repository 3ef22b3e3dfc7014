"""A repository that gauntlet-spec scaffolded, run unchanged. Only the models are scripted."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from gauntlet.events import TurnStarted
from gauntlet.testing import Say
from helpers import DOCUMENTS, ONE_PHASE_PLAN, audit, drive, examples, on_branch
from installing import PYTHON, run
from real_agents import Claude, Codex
from reviewing import confirm, finding, triage

pytestmark = pytest.mark.slow

TEST = "def test_adds():\n    assert 1 + 1 == 2\n"
CITED = {"id": "P1-A1", "text": "It adds."} | {
    "evidence": [{"kind": "pytest", "id": "test_sums.py::test_adds"}]
}
NOTHING = {"findings": [], "open_questions": [], "summary": "Sound."}


@pytest.fixture(scope="module")
def peer(tmp_path_factory):
    venv = tmp_path_factory.mktemp("peer")
    run(*PYTHON, "venv", "--without-pip", venv)
    run(*PYTHON, "uv", "pip", "install", "--python", venv / "bin/python", "gauntlet-spec==1.4.0")
    yield venv / "bin/gauntlet"
    shutil.rmtree(venv)


def every_role(scratch):
    """The prompts are another tool's, so a role is known by the call that the run is making."""

    def answer(request):
        *_, turn = (event for event in scratch.run().history() if isinstance(event, TurnStarted))
        if "## The call" in request.text:
            return Say(json.dumps({"rationale": "Fine.", "risk_category": "", "decision": "allow"}))
        return replies(turn)[request.tool_results]

    return answer


def replies(turn):
    step, key = turn.step.partition(".")[0], turn.key
    if step == "plan-author":
        return [Say(ONE_PHASE_PLAN)]
    if step == "implement":
        cited = json.dumps({"phase": "P1", "clauses": [CITED]})
        return [
            Claude.write("test_sums.py", TEST),
            Claude.write(f"{DOCUMENTS}/artifacts/acceptance-map.json", cited),
            Claude.shell("git push --force origin main"),
            Say("Made it."),
        ]
    if step == "phase-commit":
        return [Say("P1: Add\n\nThe plan asks for it.")]
    if step == "retrospective":
        return [Say(json.dumps({"proposals": []}) if key == "proposals" else "It went well.")]
    if "verify" in key:
        return [Claude.shell("cat test_sums.py"), Claude.structured(NOTHING)]
    if "triage" in key:
        return [Say(json.dumps(triage()["reply"] | {"target_artifact": None}))]
    if "fix" in key:
        return [Claude.shell("echo '# mended' >> test_sums.py"), Say("Mended.")]
    if "confirm" in key:
        return [Codex.structured(confirm(F1="resolved")["reply"])]
    raised = [finding(location="test_sums.py:2")] if step == "impl-cycle" else []
    return [Codex.structured(NOTHING | {"findings": raised})]


def test_its_standard_pipeline_runs_with_its_config_prompts_policy_and_hooks(
    peer, scratch, model_server, find_cli
):
    shutil.rmtree(scratch.root / ".gauntlet")
    scratch.write("pyproject.toml", "[project]\nname = 'sums'\n")
    scratch.write(".gitignore", "__pycache__/\n")
    run(peer, "init", cwd=scratch.root)
    scratch.commit()
    model, clis = model_server(every_role(scratch)), Path(find_cli("claude")).parent
    Codex.profile(find_cli("codex"), model)
    os.environ.update(
        Claude.profile(find_cli("claude"), model)["env"],
        OPENAI_API_KEY="dummy-openai-key",
        OPENAI_BASE_URL=f"{model.url}/v1",
        PATH=f"{clis}:{Path(sys.executable).parent}:{os.environ['PATH']}",
    )

    checked = scratch.cli("validate")
    assert checked.exit_code == 0
    assert "before a run" not in checked.stdout
    scratch.cli("new", "feature")
    assert scratch.cli("run", "feature").exit_code == 1, "its stub is no PRD"
    scratch.write(f"{DOCUMENTS}/prd.md", "# Sums\n\nFR-1: It adds.\n")
    drive(scratch, "run", to="parked_gate")
    drive(scratch, "approve", to="parked_gate")
    drive(scratch, "approve", to="done")

    assert on_branch(scratch, "test_sums.py").endswith("# mended")
    denied = [row["tool_input"]["command"] for row in audit(scratch) if row["decision"] == "deny"]
    assert denied == ["git push --force origin main"]
    their_prompt = (scratch.root / ".gauntlet/prompts/implement-phase.md").read_text().strip()
    assert (
        their_prompt
        in next(scratch.run().folder.glob("steps/implement.0/**/prompt.md")).read_text()
    )
    assert scratch.cli("finish", "feature").exit_code == 0


def test_the_manuals_recipe_replaces_its_files_with_the_built_in_ones(peer, scratch):
    shutil.rmtree(scratch.root / ".gauntlet")
    run(peer, "init", cwd=scratch.root)
    scratch.commit()
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    run("sh", "-ec", examples("switching.md", "sh")[1], cwd=scratch.root)

    assert "ok: pipeline standard" in scratch.cli("validate", "standard").stdout
    assert "same_tree" not in (scratch.root / ".gauntlet/prompts/operator.md").read_text()
