"""A branch that `gauntlet review` reviews again and again, with scripted agents."""

import json

from gauntlet import events
from helpers import on_base, script
from reviewing import FIX, confirm, finding, review, triage

SLUG = "review-topic"
LINES = [f"line {n}\n" for n in range(1, 41)]
BUG = finding("F1", "blocking", location="a.txt:20", reproduction="grep -q fix a.txt")
SMELL = finding("F2", "major", "The total ignores the discount of a coupon.", location="a.txt:30")


def start_a_branch(scratch):
    """`topic` edits the second half of a.txt, and adds b.txt."""
    scratch.write(".git/info/exclude", ".gauntlet/\n")
    on_base(scratch, {"a.txt": "".join(LINES[:15])})
    scratch.git("switch", "--create", "topic")
    scratch.write("b.txt", "the old work\n")
    edit(scratch, "a.txt", "".join(LINES))


def edit(scratch, name, text, *flags):
    scratch.write(name, text)
    scratch.git("add", "--all")
    scratch.git("commit", "--message", f"Edit {name}", *flags)


def reviewed(scratch, *findings, flags=("--no-fix",), turns=()):
    """Review with a reviewer who raises `findings`, and return the report."""
    deferring = triage(action="defer", call="*/F2")
    unresolved = confirm(call="r1-follow-up", F1="unresolved", F2="unresolved")
    script(scratch, *turns, review(*findings), deferring, triage(), unresolved, FIX)
    result = scratch.cli("review", "--format", "json", *flags)
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def statuses(report):
    return {each["id"]: each["status"] for each in report["findings"]}


def prompt(scratch):
    return (scratch.run(SLUG).step_folder("review-cycle") / "r1-review/prompt.md").read_text()


def agent_calls(scratch):
    return [e.key for e in scratch.run(SLUG).history() if isinstance(e, events.TurnStarted)]
