import json
import signal
from pathlib import Path

import psutil
import pytest

from crashing import is_running
from helpers import assert_refused, bash, calls, drive, step_file
from reviewing import confirm, finding, outcome, play, review, triage

LENSES = ("correctness", "spec-coverage", "security")
PANEL = {"reviewer": None, "reviewers": [{"profile": "reviewer", "lens": lens} for lens in LENSES]}
DECLINE = triage("not_applicable", "reject")


def member(lens, *findings, **keys):
    return review(*findings, call=f"r1-review/*-{lens}", **keys)


def meeting(count):
    """A command that ends only once `count` of them have begun."""
    enough = f'test $(ls "$HOME" | grep -c here) -ge {count}'
    return bash(f'touch "$HOME/here-$$"; until {enough}; do sleep 0.02; done')


def report(scratch, name):
    return json.loads((scratch.run().folder / "artifacts" / name).read_text())


def test_the_members_work_at_the_same_time_each_through_its_lens(scratch):
    play(scratch, review(call="r1-review/*", tools=[meeting(3)]), timeout_s=20, **PANEL)

    drive(scratch, "run", "--no-judge", to="done")

    prompt = step_file(scratch, "cycle/r1-review/2-reviewer-security/prompt.md")
    assert ("Your lens: security" in prompt, prompt.count("Your lens")) == (True, 1)


def test_duplicates_are_merged_into_the_most_severe(scratch):
    play(
        scratch,
        member("correctness", finding("F1", "minor", "The file holds the wrong word.")),
        member(
            "spec-coverage",
            finding("F1", "major", "This file holds a wrong word!", location="a.txt"),
        ),
        member(
            "security",
            finding("F1", "minor", "The file holds the wrong word.", category="security"),
        ),
        DECLINE,
        **PANEL,
    )

    drive(scratch, "run", to="done")

    assert [
        (f["id"], f["severity"], f["sources"]) for f in report(scratch, "findings.json")["findings"]
    ] == [
        ("F1", "major", ["reviewer (correctness)", "reviewer (spec-coverage)"]),
        ("F2", "minor", ["reviewer (security)"]),
    ]


def test_a_chain_of_resemblances_swallows_no_finding(scratch):
    claims = ("one two three four", "two three four five", "three four five six")
    turns = [
        member(lens, finding("F1", "minor", claim))
        for lens, claim in zip(LENSES, claims, strict=True)
    ]
    play(scratch, *turns, DECLINE, **PANEL)

    drive(scratch, "run", to="done")

    assert [each["claim"] for each in report(scratch, "findings.json")["findings"]] == [
        claims[0],
        claims[2],
    ]


def test_an_outage_of_one_member_keeps_the_panel_whole_and_repeats_only_its_call(scratch):
    outage = {"call": "*-security", "times": 4, "error": "unavailable"}
    play(
        scratch,
        outage,
        member("security", finding()),
        review(call="r1-review/*"),
        confirm(F1="resolved"),
        **PANEL,
    )
    drive(scratch, "run", to="parked_provider_unavailable")
    before = len(calls(scratch))

    drive(scratch, "resume", to="done")

    assert [key for key in calls(scratch)[before:] if "review" in key] == [
        "r1-review/2-reviewer-security"
    ]
    assert outcome(scratch) == "1 finding in 1 round: 1 fixed"


def test_an_interrupt_ends_every_members_processes(scratch):
    wait = bash('echo $$ > "$HOME/pid-$$"; sleep 60')
    play(
        scratch,
        review(call="r1-review/*", tools=[wait], times=3),
        review(call="r1-review/*"),
        **PANEL,
    )
    driver = scratch.spawn("run", "feature", "--no-judge")
    scratch.wait_until(lambda: len(list(Path.home().glob("pid-*"))) == 3)
    members = psutil.Process(driver.pid).children(recursive=True)

    driver.send_signal(signal.SIGTERM)

    assert driver.wait() == 130
    assert not any(map(is_running, members))
    drive(scratch, "resume", to="done")


def test_triage_in_a_pool_gives_what_it_gives_in_sequence(scratch):
    findings = [finding(f"F{number}", "minor") for number in range(1, 9)]
    results = []
    for limit in (1, 4):
        play(scratch, review(*findings), triage("legitimate", "defer", call="*/F[258]"), DECLINE)
        scratch.configure(triage_concurrency=limit)
        drive(scratch, "run", to="done")
        results.append((scratch.run().folder / "artifacts/triage.json").read_bytes())
        scratch.cli("clean", "feature", "--force")

    assert results[0] == results[1]
    assert results[0].count(b'"defer"') == 3


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"reviewers": ["reviewer"]}, "exactly one of `reviewer` and `reviewers`"),
        (PANEL | {"reviewers": [{"profile": "reviewer", "lens": "securty"}]}, "lenses/security.md"),
        (PANEL | {"reviewers": ["reviewer"] * 4}, "<= 3"),
        ({"artifact": "prd.md", "verifier": "verifier"}, "only code can be run"),
    ],
)
def test_a_panel_that_cannot_sit_is_refused_at_load(scratch, keys, complaint):
    play(scratch, **keys)

    assert_refused(scratch.cli("validate"), complaint)
