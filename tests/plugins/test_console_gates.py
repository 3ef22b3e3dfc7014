"""What a gate's page shows of findings, documents and checks, and what it sends."""

import re
from html import unescape

import pytest

from consoles import Console, in_order
from helpers import DOCUMENTS, bash, commit, cycle, drive, gate, on_base, script, shell, write
from hollow_work import KITS, PHASE, WITHOUT_PLUGINS, building, set_up_phase
from reviewing import NO_FIX, confirm, finding, play, review, triage

GATE = "/runs/feature/gate"
PLAN = """# Plan

| Risk | Answer |
|---|---|
| slow | wait |

```gauntlet-phases
- id: P1
  goal: Work.
```

The end.
"""


def link(page, words):
    return unescape(re.search(f'href="([^"]*)">{words}', page.body)[1])


def test_a_finding_follows_its_line_through_the_fix_and_shows_its_whole_story(scratch):
    proven = finding(location="a.txt:2", reproduction="grep -q new ?.txt")
    unproven = finding("F3", "minor", location="a.txt:3", reproduction="true")
    fixed = "top\nfirst\nnew\nlines\nthe suspect line!\nlast\n" + "the same\n" * 9
    fix = [bash("mv a.txt b.txt"), write("b.txt", fixed)]
    script(
        scratch,
        review(proven, finding("F2", "minor", location="gone.txt:3"), unproven),
        triage("not_applicable", "reject", call="*/F[23]"),
        triage(),
        {"call": "*-fix", "tools": fix, "reply": "F1: I added the word."},
        confirm(F1="resolved"),
    )
    first = r"(printf 'first\nthe suspect line\nlast\n'; yes 'the same' | head -9) > a.txt"
    scratch.pipeline(shell("make", f"{first}; echo x > 'né \\\"w.txt'"), commit(), cycle(), gate())
    drive(scratch, "run", to="parked_gate")
    console = Console(scratch)

    page = console.page(GATE)

    assert in_order(page.words, "not confined", "0 unresolved of 3 findings: 2 declined, 1 fixed")
    assert in_order(page.words, "no line on this page", "F2", "there is no such file", "b.txt new")
    story = ("Legitimate, fix now", "I added the word.", "See P1.1", "Resolved", "failed", "passed")
    assert in_order(page.words, "5 the suspect line! F1 Blocking Fixed Proven", *story, "6 last F3")
    assert in_order(page.body, "Not proven", '<b class="ask">passed</b>, so it proves nothing')
    assert 'né \\"w.txt' in page.words
    assert "+4 \N{MINUS SIGN}1" in console.page(link(page, "See P1.1")).words


def test_a_document_shows_what_its_review_changed_down_to_rows_and_lines_of_code(scratch):
    fixed = PLAN.replace("wait |", "wait |\n| late | hurry |").replace("Work.", "Work offline.")
    vague = finding(location="prd.md:9", claim="It is vague.")
    fix = {"call": "*-fix", "tools": [write(f"{DOCUMENTS}/prd.md", fixed)]}
    put_off = finding("F2", "major", location="prd.md:1")
    defer = triage(action="defer", call="*/F2")
    script(scratch, review(vague, put_off), defer, triage(), fix, confirm(F1="resolved"))
    scratch.write(f"{DOCUMENTS}/prd.md", PLAN)
    scratch.pipeline(cycle(artifact="prd.md"), gate(show=["prd.md"]))
    drive(scratch, "run", to="parked_gate")
    console = Console(scratch)

    page = console.page(GATE)

    assert in_order(page.words, "Deferred, and not fixed: F2", "1 unresolved of 2 findings")
    marked = re.findall(r'class="block( added)?">(?:<t[dh]>\s)?<[^>]*data-line="(\d+)"', page.body)
    assert [number for _, number in marked] == ["1", "3", "5", "6", "9", "10", "13"]
    assert [number for added, number in marked if added] == ["6", "10"]
    assert in_order(page.words, "P1 goal: Work. 10 goal : Work offline. F1", "13 The end.")
    assert "goal: Work offline." in console.page(link(page, "See PRD.1")).words
    history = console.page("/runs/feature/history")
    assert (
        "goal: Work offline." in console.page(link(history, "<code[^>]*>\\w+</code> PRD.1")).words
    )

    scratch.write(f"{DOCUMENTS}/prd.md", f"My own\n\npreface.\n\n{fixed}")
    edited = console.page(GATE)
    assert in_order(edited.words, "14 goal : Work offline. F1")
    assert console.submit(edited, "approve", text="Good.").status == 303
    scratch.wait_until(lambda: scratch.run().situation == "done")
    later = console.page(f"{GATE}/gate")
    assert in_order(later.words, "chose to approve", "Good.", "14 goal : Work offline. F1")
    assert later.actions == []


def test_a_waived_blocker_stays_unresolved_and_each_comment_is_a_thread(scratch):
    answers = "COMMENT-1: I added a line.\nCOMMENT-2: That line is gone."
    fix = {"call": "r2-fix", "tools": [write("a.txt", "top\nwrong\n")], "reply": answers}
    verdicts = confirm(**{"COMMENT-1": "resolved", "COMMENT-2": "resolved"})
    play(scratch, review(finding(reproduction="false")), fix, NO_FIX, verdicts, after=[gate()])
    drive(scratch, "run", to="parked_for_response")
    console = Console(scratch)
    page = console.page(GATE)
    assert page.actions == ["respond", "accept_artifacts", "abort"]
    assert in_order(page.words, "1 unresolved of 1 finding: 1 open", "wrong F1 Blocking Open")

    console.submit(page, "accept_artifacts", place="a.txt:1", quote="wrong", comment="It will do.")

    scratch.wait_until(lambda: scratch.run().situation == "parked_gate")
    page = console.page(GATE)
    assert in_order(page.words, "accept the work as it was at cycle", "a.txt:1 > wrong It will do.")
    for shown in (page, console.page("/runs/feature/evidence")):
        waived = "Waived, and not fixed: F1 , which is blocking and proven"
        assert in_order(shown.words, waived, "1 unresolved of 1 finding: 1 waived")

    places, texts = ["a.txt:1", "a.txt:7 (outdated)"], ["Add a <b>line</b>.", "And this?"]
    console.submit(page, "reject", place=places, quote=["wrong", "old"], comment=texts)

    scratch.wait_until(
        lambda: "sent back" in console.page(GATE).words and scratch.run().situation == "parked_gate"
    )
    words = console.page(GATE).words
    assert in_order(words, "What has changed since the work was sent back +1", "1 top")
    assert in_order(
        words, "no line on this page COMMENT-2 Fixed", "And this?", "That line is gone."
    )
    assert in_order(words, "2 wrong", "COMMENT-1 Fixed", "Add a <b>line</b>.", "I added a line.")


@pytest.mark.slow
def test_clauses_and_changed_tests_are_shown_at_the_gate_and_once_the_run_is_done(scratch):
    kit = KITS["pytest"]
    on_base(scratch, kit.base)
    scratch.configure(test_command=WITHOUT_PLUGINS)
    steps = [*PHASE[:4], {"id": "experiments", "type": "experiments"}, gate()]
    set_up_phase(scratch, building(*kit.hollow("emptied")), steps=steps)
    drive(scratch, "run", to="parked_gate")
    console = Console(scratch)
    at_the_gate = console.page(GATE)
    drive(scratch, "approve", to="done")

    for page in (at_the_gate, console.page("/runs/feature/evidence")):
        assert in_order(
            page.words, "Sandbox:", "1 of 1 clauses tested", "P1-A1", "Passed:", "Shown:"
        )
        assert in_order(page.words, "Old tests that were weakened : 1", "clauses tested")
        assert in_order(page.words, "weakened", "no longer asserts anything Before After")
        assert re.search(r'<td class="removed"><code>[^<]*add\(1, 2\) == 3', page.body)
