"""Short ways to write steps, scripts and expectations."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from jsonschema import Draft202012Validator
from markdown_it import MarkdownIt

SLUG = "feature"
DOCUMENTS = f".gauntlet/runs/{SLUG}"
BRANCH = f"gauntlet/{SLUG}"
ROLES = ("builder", "reviewer", "verifier", "triage", "escalation", "mechanic")
STATUS_SCHEMA = Draft202012Validator(
    json.loads((Path(__file__).parents[1] / "docs/status.schema.json").read_bytes())
)

PLAN = """\
# Plan

## P1: One

Make one.txt.

## P2: Two

Make two.txt.

```gauntlet-phases
- id: P1
  title: One
  goal: There is a first file.
  frs: [FR-1]
  acceptance: [{id: P1-A1, clause: one.txt exists}]
- id: P2
  title: Two
  goal: There is a second file.
  frs: [FR-2]
  acceptance: [{id: P2-A1, clause: two.txt exists}]
```
"""
ONE_PHASE_PLAN = """\
## P1: Add

```gauntlet-phases
- {id: P1, title: Add, goal: It adds., frs: [FR-1], acceptance: [{id: P1-A1, clause: It adds.}]}
```
"""


def shell(name, run="true", **keys):
    return {"id": name, "type": "shell", "run": run, **keys}


def task(name="work", **keys):
    return {"id": name, "type": "agent_task", "agent": "builder", "prompt_text": "Work.", **keys}


def gate(name="gate", **keys):
    return {"id": name, "type": "human_gate", **keys}


def commit(name="commit", **keys):
    return {"id": name, "type": "commit", **keys}


def cycle(name="cycle", **keys):
    roles = {"reviewer": "reviewer", "triager": "triage", "fixer": "builder"}
    subject = {"mode": "artifact" if "artifact" in keys else "code_review"}
    return {"id": name, "type": "review_cycle", **subject, **roles, **keys}


def script(scratch, *turns, **profile):
    """Have scripted agents play every role."""
    scratch.write(".gauntlet/script.yaml", turns)
    scripted = {"adapter": "scripted", "script": ".gauntlet/script.yaml", **profile}
    scratch.configure(agents=dict.fromkeys(ROLES, scripted), dependency_retry_base_s=0)


def bash(command):
    return {"tool": "Bash", "input": {"command": command}}


def write(path, content="text\n"):
    return {"tool": "Write", "input": {"file_path": path, "content": content}}


def drive(scratch, verb, *flags, to, exit_code=None):
    """Run a verb on the slug, and expect the run to end up in the state `to`."""
    result = scratch.cli(verb, SLUG, *flags)
    assert scratch.run().situation == to, result.stdout + result.stderr
    expected = int(to in ("failed", "halted")) if exit_code is None else exit_code
    assert result.exit_code == expected, result.stdout + result.stderr
    return result


def assert_refused(result, *fragments):
    """One clear line, and a non-zero exit."""
    assert result.exit_code == 1, result.stdout
    (line,) = result.stderr.splitlines()
    assert line.startswith("error: ")
    for fragment in fragments:
        assert fragment in line


def status(scratch):
    """Every status that a test looks at is held to the published schema."""
    report = json.loads(scratch.cli("status", SLUG, "--json").stdout)
    STATUS_SCHEMA.validate(report)
    return report


def subjects(scratch):
    """The run's commit subjects, oldest first, after the one that adds the PRD."""
    return scratch.git("log", "--reverse", "--format=%s", f"main..{BRANCH}").splitlines()[1:]


def on_branch(scratch, path):
    return scratch.git("show", f"{BRANCH}:{path}")


def step_file(scratch, name):
    return (scratch.run().folder / "steps" / name).read_text()


def journal(scratch, event=None):
    lines = (scratch.run().folder / "journal.jsonl").read_text().splitlines()
    return [row for row in map(json.loads, lines) if event in (None, row["event"])]


def calls(scratch):
    """The key of each agent turn so far."""
    return [row["key"] for row in journal(scratch, "TurnStarted")]


def audit(scratch):
    path = scratch.run().folder / "judge-audit.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def on_base(scratch, files, message="Work on the base"):
    """Commit these files, and no others, to the branch that is checked out."""
    for name, text in files.items():
        scratch.write(name, text)
    scratch.git("add", "--", *files)
    scratch.git("commit", "--message", message)


def trees():
    """Where the runs of a test have their trees: by repository, slug and run id."""
    return Path.home().resolve() / ".local/share/gauntlet/trees"


def examples(page, language):
    """The code blocks on a page of the manual."""
    tokens = MarkdownIt().parse((Path(__file__).parents[1] / "docs" / page).read_text())
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


def only_on_path(*names, **programs):
    """Leave the test's PATH with just these: by name as they are found now, or by their path."""
    folder = Path(tempfile.mkdtemp(dir=Path.home()))
    for name, path in ({name: shutil.which(name) for name in names} | programs).items():
        (folder / name).symlink_to(path)
    os.environ["PATH"] = str(folder)
    return folder


def executable(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return str(path)


def add_roles(scratch, **profiles):
    config = json.loads((scratch.root / ".gauntlet/config.yaml").read_text())
    scratch.configure(agents=config["agents"] | profiles)
