"""A change cannot instruct its own reviewer through the files that agent CLIs load."""

import json

import pytest

from helpers import add_roles, cycle, drive, on_base, script
from real_agents import Claude, Codex


@pytest.mark.parametrize("cli", [Claude, Codex])
def test_a_reviewer_gets_the_instruction_files_of_the_base(scratch, model_server, find_cli, cli):
    names = ("AGENTS.md", "CLAUDE.md", ".claude/rules/style.md", "api/AGENTS.md", "web/AGENTS.md")
    on_base(scratch, {name: f"MARK_base {name}" for name in names})
    base = scratch.git("rev-parse", "HEAD").strip()
    on_base(scratch, {"api/a.py": "x = 1\n"} | dict.fromkeys(names, "MARK_change"))
    server = model_server([cli.structured({"findings": [], "open_questions": [], "summary": "."})])
    script(scratch)
    add_roles(scratch, reviewer=cli.profile(find_cli(cli.name), server))
    scratch.pipeline(cycle(review_base=base, branch_base=base, review_paths=["*.py"]))

    drive(scratch, "run", to="done")

    sent = json.dumps(server.requests[0].body)
    assert "MARK_change" not in sent
    assert [name for name in names if f"MARK_base {name}" not in sent] == ["web/AGENTS.md"]
