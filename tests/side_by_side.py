"""A plan whose phases can be built at once, and scripted builders for it."""

import json

import gauntlet
from helpers import BRANCH, DOCUMENTS, bash, commit, script, shell, task, trees
from reviewing import NOTHING_NEW

TESTS = shell("tests", "{{config.test_command}}")
STEPS = (task(), TESTS, commit())


def plan(**needs):
    """Each keyword is a phase's id, with the ids that it depends on."""
    phases = [
        {
            "id": name,
            "title": f"Part {name}",
            "goal": f"There is {name}.",
            "frs": ["FR-1"],
            "depends_on": list(before),
            "acceptance": [{"id": f"{name}-A1", "clause": f"{name} works."}],
        }
        for name, before in needs.items()
    ]
    sections = "".join(f"## {name}: Part\n\nBuild {name}.\n\n" for name in needs)
    return f"{sections}```gauntlet-phases\n{json.dumps(phases)}\n```\n"


def builds(number, command=None, **keys):
    """The builder's turn for the phase with this number. It writes a file named after it."""
    command = command or f"echo {number} > p{number}.txt"
    return {"step": f"work.{number - 1}", "tools": [bash(command)], **keys}


def set_up(scratch, text, *turns, steps=STEPS, tests="true", limit=3, **config):
    script(scratch, *turns, *map(builds, range(1, 7)), NOTHING_NEW)
    scratch.configure(test_command=tests, parallel_phases=limit, **config)
    scratch.write(f"{DOCUMENTS}/prd.md", "# Parts\n\nFR-1: It has parts.\n")
    scratch.write(f"{DOCUMENTS}/plan.md", text)
    scratch.pipeline(stages=[{"id": "phases", "foreach": "plan.phases", "steps": list(steps)}])


def meeting(folder, *labels):
    """A step that only ends once each of these phases has reached it."""
    waits = " && ".join(f"test -e {folder}/{int(label[1:]) - 1}" for label in labels)
    arrive = f"touch {folder}/${{GAUNTLET_STEP_ID#*.}}"
    wait = f"{arrive}; until {waits}; do sleep 0.05; done"
    return shell("meet", wait, timeout_s=60, repeat_on_merge=False)


def assert_no_child_is_left(scratch):
    assert gauntlet.Project(scratch.root).slugs() == ["feature"]
    assert scratch.git("branch", "--format=%(refname:short)").split() == [BRANCH, "main"]
    assert [path.name for path in trees().glob("*/*")] == ["feature"]
    assert "feature.P" not in scratch.git("worktree", "list")
