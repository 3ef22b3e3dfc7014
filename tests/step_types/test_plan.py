import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

import gauntlet
from helpers import DOCUMENTS, PLAN, drive, gate, shell, status

LINT = {"id": "lint", "type": "phase_lint"}
validate = gauntlet.Plugins().registry("gauntlet_validators")["plan_phases"]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("```gauntlet-phases", "```yaml", "plan.md: no ```gauntlet-phases block"),
        ("# Plan", "```gauntlet-phases\n[]\n```", "a second gauntlet-phases block"),
        ("title: Two", "title: Two: more", "plan.md:18: not valid YAML"),
        ("id: P2\n", "id: P1\n", "plan.md:17: [1].id: another phase is called P1"),
        ("id: P2\n", "id: two\n", "[1].id: must be P and a number"),
        ("  title: Two\n", "", "the key 'title' is missing"),
        ("[FR-2]", "[FR-2, FR-2]", "plan.md:20: [1].frs: holds FR-2 twice"),
        ("[FR-2]", "[two]", "write ids like FR-3"),
        ("  acceptance: [{id: P2-A1, clause: two.txt exists}]\n", "", "P2 has no `acceptance`"),
        ("## P1: One", "## P10: One", "P1 has no section"),
        ("## P1: One", "```\n## P1: One\n```", "P1 has no section"),
        ("[FR-2]", "[FR-2]\n  preconditions: [{command: make}]", "command: unknown key"),
        (
            "[FR-2]",
            "[FR-2]\n  depends_on: [P7]",
            "plan.md:21: [1].depends_on: P2 needs 'P7', and no",
        ),
        ("[FR-2]", "[FR-2]\n  depends_on: [P2]", "P2 needs itself; remove"),
        ("[FR-2]", "[FR-2]\n  depends_on: P1", "plan.md:21: [1].depends_on: "),
        ("[FR-1]", "[FR-1]\n  depends_on: [P2]", "in a circle: P1 -> P2 -> P1; remove one"),
    ],
)
def test_a_defect_is_named_with_its_line(old, new, complaint):
    with pytest.raises(gauntlet.GauntletError) as refusal:
        validate(PLAN.replace(old, new), "plan.md")

    assert complaint in str(refusal.value)


@given(
    st.integers(0, len(PLAN)), st.integers(0, 20), st.text("-:[]{}&*!|>'\"`#\n \tP1é\0", max_size=8)
)
def test_a_mangled_plan_is_read_or_refused_and_never_crashes(place, length, insertion):
    with suppress(gauntlet.GauntletError):
        assert validate(PLAN[:place] + insertion + PLAN[place + length :], "plan.md") is None


@pytest.mark.parametrize(
    "plan",
    [
        PLAN.replace("\n", "\r\n"),
        "\N{BYTE ORDER MARK}" + PLAN.removeprefix("# Plan\n\n"),
        PLAN.replace("gauntlet-phases", "Gauntlet-Phases ").replace("id: P1\n", "id: p1\n"),
        PLAN.replace("[FR-1]", "[FR-6.1a, FR-5.1.a]").replace("## P1: One", "### **P1** — One"),
        PLAN.replace("Make one.txt.", "Unlike FR-7, FR-8, FR-9 and FR-10, it is small."),
        PLAN.replace("phases\n", "phases\npreconditions: [{path: README.md}]\nphases:\n"),
    ],
    ids=["crlf", "bom", "letter case", "lettered ids", "ids in prose", "mapping"],
)
def test_a_plan_as_people_write_it_gives_the_same_phases(scratch, plan):
    scratch.write(f"{DOCUMENTS}/plan.md", plan.replace("title: Two", "title: Two\n  owner: me"))
    scratch.pipeline(
        LINT, shell("each", 'echo "$GAUNTLET_ITEM" >> "$HOME/items"', foreach="plan.phases")
    )

    drive(scratch, "run", to="done")

    items = map(json.loads, (Path.home() / "items").read_text().splitlines())
    assert [(item["id"], item.get("owner")) for item in items] == [("P1", None), ("P2", "me")]
    assert status(scratch)["warnings"] == []


@pytest.mark.parametrize(
    ("size_lint", "state"), [("warn", "done"), ("park", "parked_artifact_invalid")]
)
def test_an_oversized_phase_warns_or_parks(scratch, size_lint, state):
    scratch.write(f"{DOCUMENTS}/plan.md", PLAN.replace("[FR-1]", "[FR-1, FR-3, FR-4, FR-5]"))
    scratch.pipeline(LINT | {"size_lint": size_lint})

    assert "P1 covers 4 requirements" in drive(scratch, "run", to=state).stdout


def test_phases_may_be_added_but_one_that_has_begun_may_not_move(scratch):
    scratch.write(f"{DOCUMENTS}/plan.md", PLAN)
    scratch.pipeline(gate(foreach="plan.phases"))
    drive(scratch, "run", to="parked_gate")

    scratch.write(f"{DOCUMENTS}/plan.md", PLAN.replace("id: P1\n", "id: P7\n"))
    assert "has lost or moved P1" in drive(scratch, "resume", to="halted").stdout

    third = "- {id: P3, title: Three, goal: More.}\n```\n"
    scratch.write(f"{DOCUMENTS}/plan.md", PLAN.removesuffix("```\n") + third)
    drive(scratch, "resume", to="parked_gate")
    assert len(status(scratch)["steps"]) == 3


def test_a_plan_edited_at_its_gate_is_linted_again_before_anything_is_built(scratch):
    plan = scratch.write(f"{DOCUMENTS}/plan.md", PLAN)
    scratch.pipeline(LINT, gate(show=["plan.md"]), shell("build"))
    drive(scratch, "run", to="parked_gate")

    plan.write_text(PLAN.replace("## P2: Two", ""))
    assert "P2 has no section" in drive(scratch, "approve", to="parked_artifact_invalid").stdout

    plan.write_text(PLAN + "\nMended.\n")
    drive(scratch, "resume", to="parked_gate")
    plan.write_text(PLAN + "\nPolished.\n")
    drive(scratch, "approve", to="done")


def plan_with(*needs):
    """Return a plan with a phase for each of `needs`. None leaves `depends_on` out."""
    phases = [
        {"id": f"P{n}", "title": f"Part {n}", "goal": "It works.", "frs": [f"FR-{n}"]}
        | {"acceptance": [{"id": f"P{n}-A1", "clause": "It works."}]}
        | ({} if own is None else {"depends_on": own})
        for n, own in enumerate(needs, 1)
    ]
    headings = "".join(f"## {phase['id']}\n\n" for phase in phases)
    return f"{headings}```gauntlet-phases\n{json.dumps(phases, indent=1)}\n```\n"


@pytest.mark.parametrize(
    ("needs", "complaint"),
    [
        ((["P2"], []), "P1 needs P2, which comes later; move P2 above P1"),
        (([], ["P4"], None, ["P3"]), "in a circle: P2 -> P4 -> P3 -> P2;"),
    ],
)
def test_an_order_that_cannot_be_built_stops_a_run_with_or_without_lint(scratch, needs, complaint):
    scratch.write(f"{DOCUMENTS}/plan.md", plan_with(*needs))
    scratch.pipeline(shell("each", foreach="plan.phases"))

    with pytest.raises(gauntlet.GauntletError, match=complaint):
        validate(plan_with(*needs), "plan.md")
    assert complaint in drive(scratch, "run", to="halted").stdout


def test_the_gate_shows_the_graph_and_each_item_says_what_it_needs(scratch):
    scratch.write(f"{DOCUMENTS}/plan.md", plan_with(None, [], None, ["p1", "P3", "P1"]))
    each = shell("each", 'echo "$GAUNTLET_ITEM" >> "$HOME/items"', foreach="plan.phases")
    scratch.pipeline(LINT, gate(), each)

    shown = drive(scratch, "run", to="parked_gate").stdout
    drive(scratch, "approve", to="done")

    assert "P2: Part 2\n" in shown
    assert "P4: Part 4 (after P1, P3)\n" in shown
    assert "[P1 | P2] -> P3 -> P4\n" in shown
    items = map(json.loads, (Path.home() / "items").read_text().splitlines())
    assert [item["depends_on"] for item in items] == [[], [], ["P2"], ["P1", "P3"]]
