"""A preset's model, skill and MCP server reach each real CLI."""

import re
import sys
from pathlib import Path

import pytest

import mcp_server
from evaluating import POLITE, cite, counts, evaluate, kept, write_case
from gauntlet.testing import Call, Say

pytestmark = pytest.mark.slow

SKILL = "---\nname: greeting\ndescription: How we greet people.\n---\nAlways say Good day.\n"
MODELS = {"claude": "claude-haiku-4-5", "codex": "gpt-5.4"}


@pytest.mark.parametrize("mode", ["off", "auto"])
def test_a_case_with_a_skill_and_a_server(scratch, builder, cli, mode):
    def answer(request):
        if "## The criterion" in request.text:
            citations = [cite(), cite("E4", "the port is 4711", "trace")]
            verdict = {"passed": True, "reasoning": "So.", "citations": citations}
            return cli.structured(verdict | {"missing": None, "cause": None, "observations": []})
        if "How we greet people." not in request.text:
            return Say("I have no skill.")
        load = Call("Skill", {"skill": "project:greeting"})
        if cli.name == "codex":
            load = cli.shell("cat " + re.search(r"file: (\S+/greeting/SKILL.md)", request.text)[1])
        said = "Good day" if "Always say Good day." in request.text else "Oi"
        greet = cli.shell(f"echo {said} > hello.txt")
        steps = [load, cli.mcp("docs", "lookup"), greet, Say("Done.")]
        return steps[request.tool_results]

    model = builder(cli, answer)
    scratch.configure(sandbox={"mode": mode})
    scratch.write(".gauntlet/evals/greeting/SKILL.md", SKILL)
    scratch.write(".gauntlet/evals/server.py", Path(mcp_server.__file__).read_text())
    equipped = {
        "id": "equipped",
        "model": MODELS[cli.name],
        "skills": [".gauntlet/evals/greeting"],
        "mcp_servers": {"docs": {"command": sys.executable, "args": [".gauntlet/evals/server.py"]}},
    }
    write_case(scratch, POLITE, judge="builder", presets=[{"id": "bare"}, equipped])

    evaluate(scratch)

    assert counts(scratch) == {"bare": (1, 1, 0), "equipped": (1, 1, 1)}
    assert "the port is 4711" in kept(scratch, "trace.jsonl", "equipped-1")
    assert MODELS[cli.name] in {request.body["model"] for request in model.requests}
