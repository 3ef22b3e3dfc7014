"""`auto_when_clean` passes a gate only on fresh and complete evidence."""

import json

import pytest

from helpers import DOCUMENTS, PLAN, bash, commit, cycle, drive, gate, script, shell, task, write
from reviewing import FIX, confirm, finding, review, triage

REPORT = '<testsuite><testcase name="works"/></testsuite>'
REPORTING = f"echo '{REPORT}' > ${{GAUNTLET_JUNIT_REPORT:-/dev/null}}"
MAP = {"phase": "P1", "clauses": [{"id": "P1-A1", "evidence": [{"id": "works"}]}]}
STEPS = {
    "work": task(),
    "commit": commit(),
    "cycle": cycle(verifier="verifier"),
    "accept": {"id": "accept", "type": "acceptance_gate"},
    "tests": shell("tests", "{{config.test_command}}"),
    "gate": gate(policy="auto_when_clean"),
}
FIXED = (review(finding()), confirm(F1="resolved"))


def phase(scratch, *turns, order=STEPS, command=REPORTING, **replaced):
    building = [
        write("a.txt"),
        write(f"{DOCUMENTS}/artifacts/acceptance-map.json", json.dumps(MAP)),
    ]
    script(
        scratch,
        *turns,
        {"step": "work", "tools": building},
        triage(),
        FIX,
        review(call="*", tools=[bash("ls")]),
    )
    scratch.write(f"{DOCUMENTS}/plan.md", PLAN.partition("- id: P2")[0] + "```\n")
    scratch.configure(test_command=command)
    steps = [(STEPS | replaced)[name] for name in order]
    scratch.pipeline(stages=[{"id": "phases", "foreach": "plan.phases", "steps": steps}])


@pytest.mark.parametrize("turns", [(), FIXED], ids=["no findings", "all fixed"])
def test_clean_evidence_passes_the_gate_and_is_recorded(scratch, turns):
    phase(scratch, *turns)

    drive(scratch, "run", to="done")

    (record,) = json.loads((scratch.run().folder / "manifest.json").read_text())["auto_approvals"]
    assert [line.partition("[")[0] for line in record["evidence"]] == ["cycle", "accept", "tests"]
    assert "approved automatically" in (scratch.root / DOCUMENTS / "PR.md").read_text()


@pytest.mark.parametrize(
    ("turns", "keys", "reason"),
    [
        ((), {"command": "true"}, "accept[0]: not verified"),
        ((review(call="r1-verify"),), {}, "there are open questions"),
        ((), {"cycle": cycle()}, "no verifier has exercised the work"),
        ((), {"tests": shell("tests", "true")}, "no step has given evidence of tests"),
        ((), {"gate": gate(policy="auto_when_clean", show=["plan.md"])}, "only a person approves"),
        (
            FIXED,
            {"order": ["work", "commit", "tests", "cycle", "accept", "gate"]},
            "changed since tests[0] ran",
        ),
        (
            (review(finding(), call="r1-verify"), confirm(F1="resolved")),
            {},
            "the verifier raised F1",
        ),
        ((review(finding(severity="major")), confirm(F1="unresolved")), {}, "F1 is open"),
        ((review(finding()), confirm(F1="resolved", new=[finding("N", "major")])), {}, "N is open"),
        ((review(finding(severity="major")), triage(action="defer")), {}, "F1 is deferred"),
        ((confirm(call="r1-confirm", F1="unresolved"), *FIXED), {}, "it took 2 rounds"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_doubt_leaves_the_gate_to_a_person_and_is_named(scratch, turns, keys, reason):
    phase(scratch, *turns, **keys)

    result = drive(scratch, "run", to="parked_gate")

    assert reason in result.stdout.partition("It was not passed automatically:")[2]


def test_a_gate_shows_the_diff_stat_the_findings_the_evidence_and_the_spend(scratch):
    costly = review(
        finding(reproduction="grep -q fix a.txt"), usage={"input_tokens": 900, "cost_usd": 2}
    )
    phase(scratch, costly, confirm(F1="resolved"), gate=gate())

    shown = drive(scratch, "run", to="parked_gate").stdout.partition("Waiting for you")[2]

    for part in ("a.txt | 2 ++", "F1 fixed (blocking, a.txt:1, proven", "P1-A1: works", "$2.00"):
        assert part in shown


def test_after_a_rejection_no_gate_passes_by_itself(scratch):
    phase(scratch, {"step": "first"})
    stages = json.loads((scratch.root / ".gauntlet/pipelines/standard.yaml").read_text())["stages"]
    scratch.pipeline(stages=[{"id": "before", "steps": [task("first"), gate("early")]}, *stages])
    drive(scratch, "run", to="parked_gate")
    drive(scratch, "reject", "--notes", "Again.", to="parked_gate")

    assert (
        "you have rejected work in this run" in drive(scratch, "approve", to="parked_gate").stdout
    )
