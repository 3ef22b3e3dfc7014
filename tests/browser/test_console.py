"""The console in a real browser."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

import side_by_side
from consoles import TOKEN, Console
from crashing import kill
from gauntlet_demo.sample import SLUG, make_sample
from helpers import DOCUMENTS, commit, drive, gate, shell

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)

HOLD = """    - {tool: Bash, input: {command: sh hold.sh first}}
    - {tool: Bash, input: {command: sh hold.sh second}}
"""


def log_in(page, console, path="/"):
    page.goto(console.url + path)
    page.get_by_label("Token").fill(TOKEN)
    press(page, "Log in")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click(timeout=60_000)


def decide(page, subject, button):
    expect(page.locator("#standing")).to_contain_text(f"{subject} awaits your approval")
    follow(page, "Review and decide")
    if button:
        press(page, button)


def become_the_demo(scratch):
    """Its builder stops twice in the first phase, until the test lets it go on."""
    shutil.rmtree(scratch.root)
    make_sample(scratch.root, None, watched=True)
    for name, old, new in (
        ("config.yaml", '"pause_s": 0.4', '"pause_s": 0'),
        (
            "script.yaml",
            "- step: implement.0\n  tools:\n",
            f"- step: implement.0\n  tools:\n{HOLD}",
        ),
    ):
        path = scratch.root / ".gauntlet" / name
        path.write_text(path.read_text().replace(old, new))
    scratch.write("hold.sh", 'until test -e "$HOME/$1"; do sleep 0.05; done; echo "after $1"\n')
    scratch.git("add", "--update")
    scratch.git("add", "hold.sh")
    scratch.git("commit", "--message", "Hold the builder")


def test_the_demo_is_taken_from_start_to_end_by_clicks(scratch, page):
    become_the_demo(scratch)
    console = Console(scratch)
    log_in(page, console)
    follow(page, "Start a run")
    page.get_by_label("Slug").first.fill(SLUG)
    press(page, "Start")
    decide(page, "prd.md", "Approve")
    decide(page, "plan.md", "Approve")

    page.locator('[id="step-implement.0"]').get_by_role("link", name="implement").click()
    transcript = page.locator(".transcript")
    page.get_by_text("Bash sh hold.sh first").click()
    (Path.home() / "first").touch()
    expect(transcript).to_contain_text("after first")
    expect(page.get_by_text("command: sh hold.sh first")).to_be_visible()

    kill(console.process)
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    assert scratch.run(SLUG).situation == "in_progress"
    Console(scratch, console.port)
    (Path.home() / "second").touch()
    expect(transcript).to_contain_text("The judge denied it")

    follow(page, SLUG)
    decide(page, "P1", None)
    expect(page.locator(".finding", has_text="F1")).to_contain_text("Proven")
    expect(page.locator("#acceptance")).to_contain_text("The shares add up to the bill.")
    page.locator('[data-path="bill.py"]').get_by_label("Comment on added line 6").click()
    page.keyboard.type("Name the number.")
    press(page, "Request changes")
    decide(page, "P1", None)
    expect(page.locator(".finding", has_text="Name the number.")).to_contain_text("I am scripted")
    expect(page.locator("#rework")).to_contain_text("TODO.md")
    press(page, "Approve")
    decide(page, "P2", "Approve")

    expect(page.locator("#standing h2")).to_have_text("Done")
    follow(page, "Revise…")
    page.locator('[data-path="bill.py"]').get_by_label("Comment on added line 6").click()
    page.keyboard.type("A second thought.")
    expect(page.locator("#decision")).to_contain_text("1 line comment goes with it")
    follow(page, "Timeline")
    page.get_by_text("Merge…").click()
    press(page, "Merge")
    expect(page.locator("#standing")).to_contain_text("It is merged into main")
    (rejection,) = (d for d in scratch.run(SLUG).state.decisions if d.kind == "reject")
    assert rejection.text == 'bill.py:6\n> raise ValueError("someone has to pay")\nName the number.'
    for tab in ("Changes", "Evidence", "Judge", "Cost and time", "History", "Runs"):
        follow(page, tab)
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, tab


def test_comments_outlast_a_refusal_a_reload_and_the_run_moving_on(scratch, page):
    prd = "# A feature\n\nFR-1: It works.\n\n| a |\n|---|\n| cell |\n\n```\nold\ncode\n```\n"
    scratch.write(f"{DOCUMENTS}/prd.md", prd)
    scratch.pipeline(*(gate(name, show=["prd.md"]) for name in ("one", "two", "three")))
    drive(scratch, "run", to="parked_gate")
    page.set_viewport_size({"width": 360, "height": 700})
    log_in(page, Console(scratch), "/runs/feature/gate")
    assert page.locator("#decision").bounding_box()["y"] < page.locator(".work").bounding_box()["y"]
    page.get_by_label("Your decision").fill("Notes.")
    page.get_by_label("Comment on line 1", exact=True).focus()
    for key in ("ArrowDown", "Enter", *"Why?", "Escape"):
        page.keyboard.press(key)
    for line, text in ((7, "Row."), (10, "Gone."), (11, "Code.")):
        page.get_by_label(f"Comment on line {line}").click()
        page.keyboard.type(text)

    scratch.write(f"{DOCUMENTS}/prd.md", prd.replace("old\n", ""))
    drive(scratch, "approve", to="parked_gate")

    expect(page.locator("#staleness")).to_contain_text("has changed")
    press(page, "Approve")
    expect(page.get_by_label("What you wrote")).to_have_value(re.compile("Why"))
    page.goto(page.url.replace("do/approve", "gate/one"))
    expect(page.get_by_label("have not sent")).to_have_value(re.compile(r"Notes[\s\S]*Code"))
    follow(page, "Gate")
    expect(page.get_by_label("Your comment on prd.md:7")).to_have_value("Row.")
    expect(page.get_by_label("prd.md:10, which is no longer here")).to_have_value("Gone.")
    expect(page.get_by_label("Your comment on prd.md:10", exact=True)).to_have_value("Code.")
    press(page, "Approve")
    decide(page, "prd.md", None)
    assert scratch.run().state.decisions[1].text.split("\n\n") == [
        "Notes.",
        "prd.md:3\n> FR-1: It works.\nWhy?",
        "prd.md:7\n> | cell |\nRow.",
        "prd.md:10\n> code\nCode.",
        "prd.md:10 (outdated)\n> old\nGone.",
    ]
    expect(page.get_by_label("Your decision")).to_have_value("")
    expect(page.locator(".comment")).to_have_count(0)


def test_each_phase_has_its_own_draft_which_outlasts_the_phase(scratch, page):
    steps = (*side_by_side.STEPS, gate())
    side_by_side.set_up(scratch, side_by_side.plan(P1=[], P2=[]), steps=steps)
    drive(scratch, "run", to="parked_gate")
    console = Console(scratch)
    page.set_viewport_size({"width": 320, "height": 700})
    log_in(page, console)
    expect(page.locator("#board h2")).to_have_text(["Needs you 2", "Waits for a phase 1"])
    page.goto(f"{console.url}/runs/feature")
    assert page.locator(".timeline h2", has_text="P1").bounding_box()["height"] < 80
    follow(page, "feature.P2: awaits approval")
    page.get_by_label("Your decision").fill("Of P2.")
    page.goto(f"{console.url}/runs/feature.P1/gate")
    expect(page.get_by_label("Your decision")).to_have_value("")
    page.get_by_label("Your decision").fill("Of P1.")
    page.get_by_label("Comment on added line 1").click()
    page.keyboard.type("Why one?")

    drive(scratch, "approve", "--gate=P1", to="parked_gate")

    expect(page.get_by_role("link", name="Look again")).to_have_attribute(
        "href", "/runs/feature/gate/gate.0"
    )
    press(page, "Approve")
    expect(page.get_by_role("alert")).to_contain_text("P1 has joined feature")
    page.goto(f"{console.url}/runs/feature.P1/gate/gate.0")
    expect(page.get_by_label("have not sent")).to_have_value("Of P1.\n\np1.txt:1\n> 1\nWhy one?")
    follow(page, "Gate")
    expect(page.get_by_label("Your decision")).to_have_value("Of P2.\n\nOf P1.")
    expect(page.get_by_label("p1.txt:1, which is no longer here")).to_have_value("Why one?")


def test_a_form_in_use_outlasts_its_action_and_one_that_returns_has_its_draft(scratch, page):
    scratch.pipeline(shell("make", "touch a"), commit(), gate())
    drive(scratch, "run", to="parked_gate")
    log_in(page, Console(scratch), "/runs/feature")
    page.get_by_text("Tell the agents…").click()
    message = page.locator("#do-tell textarea")
    message.fill("Half a thought")

    drive(scratch, "abort", to="aborted")

    expect(page.locator("#standing h2")).to_have_text("Aborted")
    expect(message).to_be_focused()
    page.reload()
    expect(message).to_have_count(0)
    scratch.cli("clean", "feature", "--force")
    drive(scratch, "run", "--run-id=run-9", to="parked_gate")
    expect(message).to_have_value("Half a thought")


def test_a_long_diff_is_fetched_as_it_is_scrolled_to(scratch, page):
    scratch.pipeline(shell("make", "seq -f 'n%g' 3000 > long.txt"), commit(), gate())
    drive(scratch, "run", to="parked_gate")
    log_in(page, Console(scratch), "/runs/feature/gate")
    expect(page.get_by_text("n1", exact=True)).to_be_visible()
    expect(page.get_by_text("n3000")).to_have_count(0)

    # The end moves away as each part arrives.
    last_line = page.get_by_label("Comment on added line 3000")
    scratch.wait_until(lambda: page.keyboard.press("End") or last_line.count())

    last_line.click()
    expect(page.get_by_label("Your comment on long.txt:3000")).to_be_focused()
    page.keyboard.type("Too many.")
    page.goto(page.url)
    expect(page.get_by_label("Your decision")).to_have_value("")
    page.get_by_label("Your decision").fill("No.")
    page.get_by_text("Reject for good…").click()
    press(page, "Reject for good")
    page.wait_for_url("**/runs/feature")
    assert scratch.run().state.decisions[0].text == "No.\n\nlong.txt:3000\n> n3000\nToo many."


def test_the_list_keeps_up_and_tells_of_a_gate_and_the_theme_is_remembered(scratch, page):
    scratch.pipeline(gate())
    log_in(page, Console(scratch))
    press(page, "Switch between light and dark")
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")

    drive(scratch, "run", to="parked_gate")

    expect(page.locator("#board")).to_contain_text("Awaits approval")
    expect(page.locator(".toast")).to_contain_text("feature: gate reached")
    expect(page).to_have_title("(1) Runs · Gauntlet")
