"""What the rules allow only where a sandbox confines the agent, such as inline code."""

from pathlib import Path

import pytest

WRITES = [
    "python -c \"open('a.txt', 'w').write('x')\"",
    "python -c \"import app; open('a.txt', app.MODE)\"",
    "python -c \"open(file='a.txt', mode='w')\"",
    "python -c \"from pathlib import Path; Path('a.txt').open('r+')\"",
    "python -c \"from pathlib import Path; Path('a.txt').write_text('x')\"",
    "python -c \"from shutil import copy; copy('a', 'b')\"",
    "python -c \"import zipfile; zipfile.ZipFile('a.zip', 'w')\"",
    "node -e \"require('fs').appendFileSync('a.txt', 'x')\"",
    "awk '{print > \"a.txt\"}' b.txt",
]


@pytest.fixture
def confined(bench):
    return bench.within(confined=True)


def test_inline_code_is_allowed_only_for_a_confined_agent(bench, confined, commands):
    rows = commands["allow if confined"]

    said = {row: (bench.says(row), confined.says(row)) for row in rows}

    assert said == dict.fromkeys(rows, ("ask", "allow"))


@pytest.mark.parametrize("command", WRITES)
def test_a_read_only_role_is_not_allowed_an_evident_write(confined, command):
    assert confined.says(command) == "allow"
    assert confined.within(access="read").says(command) == "ask"


def test_a_read_only_role_may_run_code_that_reads(confined):
    reviewer = confined.within(access="read")

    assert reviewer.says("python -c \"import app; app.parse(open('a', 'rb').read())\"") == "allow"
    assert reviewer.says("node -p \"require('./package.json').version\"") == "allow"


@pytest.mark.parametrize(
    "path", ["'docs/approved.md'", "os.path.join('docs', 'approved.md')", "'docs/' + name"]
)
def test_an_approved_document_is_guarded_among_the_projects_files(confined, path):
    guarded = confined.within(protected=(Path("/repo/docs/approved.md"),))
    command = f"python -c \"import os; open({path}, 'w')\""

    assert guarded.says(command) == "ask"
    assert guarded.says(command.replace("docs", "notes")) == "allow"


def test_a_confined_agents_temp_folder_is_known(bench, confined, monkeypatch):
    monkeypatch.delenv("TMPDIR", raising=False)

    assert bench.says("rm -rf $TMPDIR/build") == "ask"
    assert confined.says("rm -rf $TMPDIR/build") == "allow"
    assert confined.says("rm -rf $TMPDIR") == "deny"


def test_a_projects_rule_still_sees_code_on_standard_input(make_bench):
    policy = "version: 1\ndeny: [{name: no-billing, command_patterns: [billing]}]"
    confined = make_bench(policy).within(confined=True)

    assert confined.says("python <<E\nimport billing\nbilling.run()\nE") == "deny"


def test_code_with_very_many_strings_is_passed_on_and_not_denied(confined):
    strings = ", ".join(f"'{number}'" for number in range(10_000))

    assert confined.says(f"python <<'E'\nimport app\napp.run({strings})\nE") == "ask"
